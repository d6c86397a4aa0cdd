package console

import (
	"html"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/site/siteconfig"
	"sitehub/test/rig"
)

func TestAJoinLineWorksAsItIsPasted(t *testing.T) {
	t.Parallel()
	const odd = `-O'Neil $(id) [*] a=b`
	hub := rig.NewHub(t)
	hub.Do("role", "add", "--", odd)
	v := visit(t, hub, "admin")
	rig.Contains(t, v.get("sites"), `name="hubRole" value="Operators"`)
	rig.Contains(t, v.get("invitations"), `name="hubRole" value="Operators"`)

	// The shell runs in the folder that holds the program.
	folder := t.TempDir()
	if err := os.Symlink(rig.Command(t, "site").Path, filepath.Join(folder, "site")); err != nil {
		t.Fatal(err)
	}
	paste := func(line string) (string, error) {
		shell := exec.CommandContext(t.Context(), "sh", "-c", "./"+line)
		shell.Dir = folder
		said, err := shell.CombinedOutput()
		return string(said), err
	}
	lineOf := func(action string, fields ...string) string {
		return html.UnescapeString(between(v.post(http.StatusOK, action, fields...), `id="secret">`, "<")[0])
	}
	join := func(line, dir string) *siteconfig.Config {
		t.Helper()
		if said, err := paste(line); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, said)
		}
		text, _ := os.ReadFile(filepath.Join(folder, dir, siteconfig.FileName))
		config, err := siteconfig.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		return config
	}

	join(lineOf("sites", "label", "lab", "tags", "East"), "site-lab")
	(&rig.Site{Hub: hub, Label: "lab", Dir: filepath.Join(folder, "site-lab")}).Start()
	rig.Eventually(t, "the site is ready", func() bool { return strings.Contains(v.get("sites/lab"), ">Ready<") })
	if again := lineOf("invitations", "label", "lab"); strings.Contains(again, "--role") {
		t.Errorf("a second line adds to the site's own Role Map: %s", again)
	}

	config := join(lineOf("sites", "label", "odd", "hubRole", odd, "siteRole", "operator"), "site-odd")
	role, _ := config.RoleFor(odd)
	if _, matchesAnother := config.RoleFor(strings.Replace(odd, "[*]", "*", 1)); role.Name != "operator" || matchesAnother {
		t.Errorf("the Role Map is %v", config.HubSignIn.RoleMap)
	}

	shared := lineOf("invitations", "tag", "East", "uses", "5")
	if said, err := paste(shared); err == nil || !strings.Contains(said, "add --label") {
		t.Errorf("without a label the shared line gives %v: %s", err, said)
	}
	roleMap := join(shared+" --label shop", "site-data").HubSignIn.RoleMap
	if !slices.Equal(roleMap, []siteconfig.RoleMapEntry{{HubRole: "Operators", SiteRole: "viewer"}}) {
		t.Errorf("the Role Map is %v", roleMap)
	}

	said, _ := paste(strings.Replace(shared, "site-data", "site", 1) + " --label other")
	rig.Contains(t, said, "is a file, not a folder")
	said, _ = paste(strings.Replace(shared, "site-data", "other", 1) + " --label other --role operators=admin")
	rig.Contains(t, said, "never applies")
}
