package field

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

// A configMap is a read-only file behind a link that is swapped, as Kubernetes mounts one.
type configMap struct {
	t        *testing.T
	dir      string
	versions int
}

func (m *configMap) path() string { return filepath.Join(m.dir, "site.yaml") }

// set returns the hash of the new file.
func (m *configMap) set(settings string) string {
	m.t.Helper()
	m.versions++
	version := fmt.Sprint("..", m.versions)
	file := rig.WriteFile(m.t, filepath.Join(m.dir, version, "site.yaml"), settings)
	must(m.t, os.Chmod(file, 0o400))
	must(m.t, os.Symlink(version, filepath.Join(m.dir, "..data_tmp")))
	must(m.t, os.Rename(filepath.Join(m.dir, "..data_tmp"), filepath.Join(m.dir, "..data")))
	if m.versions == 1 {
		must(m.t, os.Symlink("..data/site.yaml", m.path()))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(settings)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, out rig.Output, status int, says ...string) {
	t.Helper()
	if out.Status != status {
		t.Errorf("want exit status %d: %+v", status, out)
	}
	rig.Contains(t, out.Stdout+out.Stderr, says...)
}

func TestASiteStartsFromOneFileAndExplainsItself(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply("sites: [{label: lab, tags: [East]}]")
	var hubIsUp atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hubIsUp.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxyTo(hub).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	const good = rig.SampleServer + rig.MapOperators
	settings := &configMap{t: t, dir: t.TempDir()}
	first := settings.set(good)
	invitation := hub.Do("invite", "--tag", "East", "--registered-only", "--uses", "5")
	inviteFile := rig.WriteFile(t, filepath.Join(t.TempDir(), "invitation"), "\ufeff"+invitation+"\r\n")
	site := &rig.Site{Hub: hub, Label: "lab", Dir: filepath.Join(t.TempDir(), "state")}
	run := func(hubURL, label string) []string {
		return []string{"run", "--hub", hubURL, "--config", settings.path(), "--invite-file", inviteFile, "--label", label}
	}

	fails(t, rig.Try(t, site.Command(run(hub.URL, "lba")...)), 1, `only for registered sites of the tag East, and "lba" is not one`)
	fails(t, rig.Try(t, withEnv(site.Command(run(hub.URL, "lab")...), "SITE_LABEL_FROM_HOSTNAME=true")), 2, "only one of --label and")
	variables := []string{"SITE_HUB=" + front.URL, "SITE_SETTINGS=" + settings.path(), "SITE_INVITE_FILE=" + inviteFile, "SITE_LABEL=lab"}
	site.Process = rig.Start(t, withEnv(site.Command("run"), variables...))
	site.Await("cannot join the hub yet")
	hubIsUp.Store(true)
	site.AwaitConnected()
	if got := site.View().Condition; got.SettingsHash != first || !strings.Contains(got.Platform, "/") {
		t.Errorf("the site reports %+v", got)
	}
	rig.Contains(t, rig.Must(t, site.Command("check")), first, "ok   disk")

	const broken = good + "limits: {callsPerMinute: hunter2}\n"
	const mistake = `line 3: callsPerMinute must be a whole number, not "…"`
	settings.set(broken)
	rig.Eventually(t, "the hub knows of the error", func() bool { return site.View().Condition.SettingsError == mistake })
	rig.Contains(t, hub.Do("site", "show", "lab"), first, mistake, "needs attention")
	where := `site.settingsError != "" && !site.diskFull && site.platform != "" && site.settingsHash == "` + first + `"`
	rig.Contains(t, hub.Do("site", "list", "--where", where), "lab")
	rig.Contains(t, hub.Do("site", "versions", "--json"), `"sites": 1`)

	site.Stop()
	fails(t, rig.Try(t, site.Command("run")), 1, "hunter2")
	rig.Eventually(t, "the hub knows why it is gone", func() bool { return strings.HasSuffix(site.View().LastClose, mistake) })
	if trail := rig.Must(t, hub.Replay("events", "--format", "jsonl")); strings.Contains(trail, "hunter2") {
		t.Error("the hub has logged a value of the broken file")
	}

	must(t, os.Remove(inviteFile))
	settings.set(good)
	site.Process = rig.Start(t, site.Command(run(front.URL, "lab")...))
	site.AwaitConnected()
	second := settings.set(good + "tools: {localOnly: [get_zone_status]}\n")
	rig.Eventually(t, "the swapped file is in use", func() bool {
		condition := site.View().Condition
		return condition.SettingsHash == second && condition.SettingsError == ""
	})
	if joins := hub.Events("--type", "SiteJoined"); len(joins) != 1 {
		t.Errorf("the site joined %d times", len(joins))
	}
}

func TestATemplateIsCheckedWithoutAJoin(t *testing.T) {
	t.Parallel()
	check := func(settings string) rig.Output {
		file := rig.WriteFile(t, filepath.Join(t.TempDir(), "shops.yaml"), settings)
		return rig.Try(t, rig.Command(t, "site", "check", "--config", file, "--offline"))
	}
	const two = "servers:\n  a: {command: [/no/such/program]}\n  b: {command: [b, '${SITEHUB_TEST_UNSET}'], inheritEnv: false}\n"
	fails(t, check(two+rig.MapOperators), 0, "shops.yaml is valid", "warn line 3: the environment has no", "`inheritEnv: false` for a\n")
	fails(t, check(two+"hubSignIn:\n  roleMap:\n    - {hubRole: a, siteRole: root}"), 1, "FAIL", "line 6: roleMap entry 1")
	fails(t, check("servers: {a: {command: ['${input:key}']}}"), 1, "FAIL", "asks an editor's user")
}

func TestOnlyAChangedServerRestartsAndOnlyAfterItsCalls(t *testing.T) {
	t.Parallel()
	changed := rig.NewScripted(t, rig.Older)
	steady := rig.NewScripted(t, rig.Older)
	slow := newGate(changed, "slow", rig.Writes)
	changed.Tool("starts", rig.Reads, func(*rig.ScriptedCall) string { return rig.Text(fmt.Sprint(changed.Starts.Load())) })
	steady.Tool("status", rig.Reads, rig.Says("steady"))
	servers := func(changedKeys, steadyKeys string) string {
		return fmt.Sprintf("servers:\n  changed: {%s%s}\n  steady: {%s%s}\n", changedKeys, changed.Entry(), steadyKeys, steady.Entry())
	}
	site, ana := lab(t, servers("", "")+rig.MapOperators)

	running := begin(t, ana, "slow", atLab)
	receive(t, slow.entered, "the slow call")
	edit(t, site, servers("inheritEnv: false, ", "tools: {whole: [other]}, ")+rig.MapOperators)
	waiting := begin(t, ana, "starts", atLab)
	answers(t, ana.Call("status", atLab), "steady")
	if changed.Starts.Load() != 1 {
		t.Error("the server was restarted under its call")
	}
	close(slow.open)
	answers(t, running(), "through")
	answers(t, waiting(), "2")

	// One server's missing variable must not hold up the rest of an edit.
	edit(t, site, servers("", "dir: '${SITEHUB_TEST_UNSET}', ")+rig.MapOperators+"tools: {adminOnly: [slow]}")
	refused(t, ana.Call("slow", atLab), events.PermissionDenied)
	answers(t, ana.Call("status", atLab), "steady")
	rig.Eventually(t, "the hub knows of the variable", func() bool {
		return site.View().Condition.SettingsError == "line 3: the environment has no ${SITEHUB_TEST_UNSET}"
	})
	if steady.Starts.Load() != 1 {
		t.Errorf("the unchanged server was started %d times", steady.Starts.Load())
	}
}
