package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

type groupedJob struct {
	JobID  string `json:"jobId"`
	Groups []struct {
		Sites []string `json:"sites"`
	} `json:"groups"`
}

func TestAJobFindsFilesThatDifferAndARolloutMendsThem(t *testing.T) {
	t.Parallel()
	rig.NodePackages(t)
	const right = "vat = 21\n"
	hub := rig.NewHub(t)
	files := map[string]string{}
	var sites []*rig.Site
	for label, text := range map[string]string{"annex": right, "barn": "vat = 19\n", "cellar": "vat = 12\n"} {
		files[label] = rig.WriteFile(t, filepath.Join(t.TempDir(), "till.conf"), text)
		server := rawjson.Encode(npmProgram(t, "server-filesystem", filepath.Dir(files[label])))
		sites = append(sites, hub.NewSite(label, fmt.Sprintf("servers: {main: {command: %s}}\n%s", server, rig.AcceptRollouts)))
	}
	for _, site := range sites {
		awaitServer(t, site)
	}
	token := hub.Token("ana", events.ReadWrite)
	ana := hub.Connect(token, false)
	ask := func() groupedJob {
		return rig.Structured[groupedJob](ana, "start_job", `{"tool":"read_text_file","arguments":{"path":"till.conf"},"tag":"East","waitSeconds":60}`)
	}

	before := ask()
	if len(before.Groups) != 3 {
		t.Fatalf("the first job has the groups %+v", before.Groups)
	}
	mend := hub.Command("rollout", "start", "write_file", `{"path":"till.conf","content":"vat = 21\n"}`, "--token", token, "--json",
		"--sites-from", before.JobID, "--sites-from-filter", `text != "vat = 21\n"`,
		"--check", "read_text_file", "--check-arguments", `{"path":"till.conf"}`, "--expect", `text == "vat = 21\n"`)
	mend.Stdin = strings.NewReader("y\n")
	rollout := rig.Decode[groupedJob](t, []byte(rig.Must(t, mend)))

	if after := ask().Groups; len(after) != 1 || !slices.Equal(after[0].Sites, []string{"annex", "barn", "cellar"}) {
		t.Errorf("the second job has the groups %+v", after)
	}
	for label, file := range files {
		if text, err := os.ReadFile(file); string(text) != right {
			t.Errorf("%s has %q (%v)", label, text, err)
		}
	}
	account := strings.Join(strings.Fields(rig.Must(t, hub.Replay("call", rollout.JobID))), " ")
	rig.Contains(t, account, "Tool write_file", "Confirmed by ana", "barn 1 ran, done, check passed ran ", "cellar 2 ran, done, check passed ran ")
	if strings.Contains(account, "annex") {
		t.Errorf("the rollout took in a site whose file was right: %s", account)
	}
	hub.Do("checkpoint")
	rig.Contains(t, rig.Must(t, hub.Replay("verify")), "2 also bear out the logged tool, and 2 of those the arguments")
}
