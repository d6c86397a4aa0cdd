package audit_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/stores"
	"sitehub/internal/site/connector"
	"sitehub/test/rig"
)

// expected is what a release said of its own fixture.
type expected struct {
	Token    string  `json:"token"` // ana's, as is the password
	Password string  `json:"password"`
	Sites    listing `json:"sites"`
	// Unsettled is a write whose receipt is still in the site's journal.
	Unsettled string `json:"unsettled"`
}

// serve starts a hub on a data folder.
func serve(t *testing.T, dir string) *rig.Hub {
	address := rig.FreeAddress(t)
	hub := &rig.Hub{T: t, Dir: dir, URL: "http://" + address}
	hub.Process = rig.Start(t, hub.Command("serve", "--listen", address))
	hub.Await("the hub is ready")
	return hub
}

func TestWhatEarlierReleasesMadeStillOpens(t *testing.T) {
	t.Parallel()
	found, err := filepath.Glob(filepath.Join("testdata", "*", "expected.json"))
	if err != nil || len(found) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range found {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { open(t, copyDir(t, filepath.Dir(path))) })
	}
}

func open(t *testing.T, dir string) {
	want, data := rig.Decode[expected](t, []byte(read(t, dir, "expected.json"))), filepath.Join(dir, "hub")
	checkMembersAreKept(t, readLog(t, stores.In(data, "")))

	hub := serve(t, data)
	ana := hub.Connect(want.Token, false)
	if got := listSites(ana); !listsAllOf(got, want.Sites) {
		t.Errorf("the hub lists %+v\nand used to list %+v", got, want.Sites)
	}
	response, err := rig.Visitor().PostForm(hub.URL+"/signin", url.Values{"name": {"ana"}, "password": {want.Password}})
	check(t, err)
	if check(t, response.Body.Close()); response.StatusCode != http.StatusSeeOther {
		t.Errorf("signing in with the password: %s", response.Status)
	}

	site := &rig.Site{Hub: hub, Label: "east-lab", Dir: filepath.Join(dir, "site")}
	verify := []string{"verify", "--key", rootKey(hub), "--checkpoint", save(t, "checkpoints", rig.Must(t, site.Command("checkpoint")))}
	identity, err := connector.LoadIdentity(site.Dir)
	check(t, err)
	rig.WriteFile(t, filepath.Join(site.Dir, "identity.json"), strings.Replace(read(t, site.Dir, "identity.json"), identity.Hub, hub.URL, 1))
	site.Start()
	rig.Eventually(t, "the journal's receipt is logged", func() bool {
		return strings.Contains(ana.Call("get_call", fmt.Sprintf(`{"callId":%q}`, want.Unsettled)).Text(), `"state":"ran"`)
	})
	mustCall(t, ana, "restart_controller", `{"site":"east-lab"}`)
	hub.Stop()
	expect(t, rig.Try(t, hub.Replay(verify...)), 0, "0 not yet sealed", "Declared gap")

	bundle := filepath.Join(dir, "audit.jsonl")
	expect(t, replay(t, append(verify, "--file", bundle)...), 0, "0 not yet sealed", "Declared gap")
	replayed := replay(t, "sites", "--person", "ana", "--json", "--file", bundle).Stdout
	if got := rig.Decode[listing](t, []byte(replayed)); !listsAllOf(got, want.Sites) {
		t.Errorf("the bundle lists %+v\nand the hub used to list %+v", got, want.Sites)
	}
	hub.Do("restore", filepath.Join(dir, "backup.zip"), "--data", t.TempDir())
}

// listsAllOf compares two listings, less what the older release did not list.
func listsAllOf(newer, older listing) bool {
	newer.Sites = slices.Clone(newer.Sites)
	for i := range newer.Sites {
		newer.Sites[i].OfflineSince = time.Time{}
	}
	return reflect.DeepEqual(newer, older)
}

// checkMembersAreKept finds a member that has been renamed or dropped, which decoding alone would pass over.
func checkMembersAreKept(t *testing.T, log []events.Event) {
	for _, event := range log {
		body, err := event.Decode()
		check(t, err)
		again := events.Encode(rig.Decode[audit.About](t, event.Body).By, body)
		if again.Version == event.Version && !within(rig.Decode[any](t, event.Body), rig.Decode[any](t, again.Body)) {
			t.Errorf("%s version %d was stored as\n%s\nand is now read as\n%s", event.Type, event.Version, event.Body, again.Body)
		}
	}
}

// within reports whether a JSON value says all that an older one did.
func within(older, newer any) bool {
	was, wasObject := older.(map[string]any)
	is, isObject := newer.(map[string]any)
	if !wasObject || !isObject {
		return reflect.DeepEqual(older, newer)
	}
	for name, value := range was {
		if !within(value, is[name]) {
			return false
		}
	}
	return true
}
