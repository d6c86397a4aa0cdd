package field

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/site/connector"
	"sitehub/test/rig"
)

func TestJoinNamesEachMistakeAndKeepsTheInvitation(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply("sites: [{label: lab, tags: [East]}]")
	site := &rig.Site{Hub: hub, Label: "lab", Dir: filepath.Join(t.TempDir(), "new", "lab")}
	invitation, forTag := hub.Do("invite", "lab"), hub.Do("invite", "--tag", "East", "--uses", "2")
	_, fingerprint, _ := strings.Cut(invitation, ".")
	website := httptest.NewServer(http.NotFoundHandler())
	defer website.Close()
	moved := httptest.NewServer(http.RedirectHandler(hub.URL, http.StatusPermanentRedirect))
	defer moved.Close()
	broken := rig.WriteFile(t, filepath.Join(t.TempDir(), "broken.yaml"), rig.SampleServer+"hubSignIn: {rolemapp: []}")
	join := func(flags ...string) rig.Output { // a flag overrides its variable
		return rig.Try(t, withEnv(site.Command(append([]string{"join"}, flags...)...), "SITE_HUB="+hub.URL, "SITE_INVITE="+invitation))
	}

	for _, c := range []struct {
		flags  []string
		status int
		says   string
	}{
		{[]string{"--invite", invitation[:60]}, 1, "not a whole invitation"},
		{[]string{"--invite", "shi_" + rand.Text() + "." + fingerprint}, 1, "this hub did not issue the invitation"},
		{[]string{"--invite", forTag}, 1, "add --label"},
		{[]string{"--invite", forTag, "--label", "no good"}, 1, "label"},
		{[]string{"--label", "annex"}, 1, "the invitation is for the site lab"},
		{[]string{"--hub", "hub.invalid"}, 1, "must look like https://"},
		{[]string{"--hub", "http://" + rig.FreeAddress(t)}, 1, "cannot reach the hub"},
		{[]string{"--hub", website.URL}, 1, "is it a Sitehub hub?"},
		{[]string{"--hub", moved.URL}, 1, "it redirects to " + hub.URL},
		{[]string{"--ca-file", broken}, 1, "holds no certificate"},
		{[]string{"--config", broken}, 1, `line 2: unknown key "rolemapp"`},
		{[]string{"--server-url", "localhost:3000"}, 1, "must start with http://"},
		{[]string{"--role", "Operators"}, 2, "HUBROLE=SITEROLE"},
		{[]string{"--role", "Operators=root"}, 2, "the roles are viewer, operator, admin"},
		{[]string{"--server-url", website.URL, "--", "server"}, 2, "only one of"},
	} {
		if out := join(c.flags...); out.Status != c.status || !strings.Contains(out.Stderr, c.says) || out.Stdout != "" {
			t.Errorf("%v: %+v", c.flags, out)
		}
	}
	rig.Contains(t, rig.Try(t, site.Command("run")).Stderr, "run `site join` first")

	for range 2 { // repeating a join is harmless
		if out := join("--invite", " "+invitation+"\r\n", "--hub", hub.URL+"/", "--role", "Operators=operator"); out.Status != 0 {
			t.Fatalf("%+v", out)
		}
	}
	settings, _ := os.ReadFile(filepath.Join(site.Dir, "site.yaml"))
	rig.Contains(t, string(settings), "# Who may call.", "roleMap:\n    - {hubRole: Operators, siteRole: operator}\n  # Hub users")
	if key, err := os.Stat(filepath.Join(site.Dir, "site.key")); err != nil || key.Mode().Perm() != 0o600 {
		t.Errorf("the key: %v, %v", key, err)
	}
	rig.Contains(t, join("--dir", t.TempDir()).Stderr, "used up")
	site.Start()
	rig.Contains(t, hub.Assistant("ana").Call("identify_session", atLab).Text(), `"siteRole":"operator"`)
}

func TestNewJoinReplacesTheKeyAndClosesTheOldTunnel(t *testing.T) {
	t.Parallel()
	old, ana := lab(t, rig.SampleServer+rig.MapOperators)
	server := rig.NewScripted(t, rig.Older)
	server.Tool("status", rig.Reads, rig.Says("new machine"))
	site := &rig.Site{Hub: old.Hub, Label: "lab", Dir: t.TempDir()}
	site.Edit(server.Settings())
	rig.Must(t, site.Command("join", "--hub", old.Hub.URL, "--invite", old.Hub.Do("invite", "lab")))
	old.Await("join again with a new invitation")
	site.Start()
	rig.Eventually(t, "the new machine takes calls", func() bool { return ana.Call("status", atLab).Text() == "new machine" })
	rig.Contains(t, rig.Try(t, old.Command("check")).Stdout, "FAIL hub", "does not know this site's key")
	old.Await("site: the hub does not know this site's key")
	rig.Eventually(t, "the connector that is shut out ends", old.Exited)
}

func TestClonedSiteTakesNoCallsUntilOneIsGone(t *testing.T) {
	t.Parallel()
	site, ana := lab(t, rig.SampleServer+rig.MapOperators)
	clone := &rig.Site{Hub: site.Hub, Label: "lab", Dir: t.TempDir()}
	if err := os.CopyFS(clone.Dir, os.DirFS(site.Dir)); err != nil {
		t.Fatal(err)
	}
	clone.Start()
	rig.Eventually(t, "the hub sees the clone", func() bool { return site.View().Cloned })
	refused(t, ana.Call("get_zone_status", atLab), events.OperationRefused, "Nothing was sent")
	conflicts := len(site.Hub.Events("--type", "CloneDetected"))
	if conflicts == 0 {
		t.Error("the conflict is not logged")
	}
	clone.Kill()
	rig.Eventually(t, "calls work again", func() bool { return !ana.Call("get_zone_status", atLab).IsError })

	site.Kill()
	site.Start()
	if site.View().Cloned || len(site.Hub.Events("--type", "CloneDetected")) != conflicts {
		t.Error("a restart was taken for a clone")
	}
}

func TestCheckListsToolsAndWarnsBesideARunningConnector(t *testing.T) {
	t.Parallel()
	site, ana := lab(t, rig.SampleServer+rig.MapOperators+"tools: {adminOnly: [restart_*, rebot]}")
	out := regexp.MustCompile(` +`).ReplaceAllString(rig.Must(t, site.Command("check")), " ")
	rig.Contains(t, out, "ok settings", "it knows this site as lab", "ok server main", "get_object main read, whole", "set_zone_state main write, confirm",
		"restart_controller main write, adminOnly", "list_users main read, localOnly it is only for use at the site", "send_report (connector) write",
		`warn the pattern "rebot" in site.yaml matches no tool`)
	if ana.Call("get_zone_status", atLab).IsError || strings.Count(site.Log(), "connected to the hub") != 1 {
		t.Error("the check disturbed the connector")
	}
	site.Stop()

	site.Edit("servers: {main: {command: [site, sample, --seed=" + filepath.Dir(site.Dir) + "]}, gone: {command: [/no/such/program]}}")
	site.Hub.Stop()
	failed := rig.Try(t, site.Command("check", "--json"))
	checkup := rig.Decode[connector.Checkup](t, []byte(failed.Stdout))
	if failed.Status != 1 || len(checkup.Servers) != 2 || checkup.Servers[0].Healthy || !checkup.Servers[1].Healthy {
		t.Errorf("%+v", failed)
	}
	rig.Contains(t, checkup.HubProblem, "cannot reach the hub")
	rig.Contains(t, strings.Join(checkup.Warnings, "\n"), "the Role Map is empty", "holds the site's own folder")

	site.Edit("servers: {main: {command: [site, sample], env: {KEY: '${SITEHUB_TEST_UNSET}'}}}")
	rig.Contains(t, rig.Try(t, site.Command("check")).Stderr, "the environment has no ${SITEHUB_TEST_UNSET}")
}
