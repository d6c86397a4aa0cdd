package audit_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/events/index"
	"sitehub/internal/audit"
	"sitehub/internal/hub/stores"
	"sitehub/internal/testkit/biglog"
	"sitehub/test/rig"
)

// awaitIndex waits until a hub has indexed all the whole blocks of its log.
func awaitIndex(t testing.TB, at stores.Location) {
	store, err := at.OpenReadOnly(t.Context())
	check(t, err)
	defer store.Close()
	rig.Eventually(t, "the hub has indexed its log", func() bool {
		extent, err := store.(index.Store).Extent(t.Context())
		return err == nil && extent.Indexed+index.BlockEvents > extent.Newest
	})
}

func fetch(t testing.TB, client *http.Client, address, token string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	check(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}

func TestSearchAndStream(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	made := biglog.Write(t, dir, "", biglog.Shape{Events: 2100, EventsPerDay: 700, Sites: 20, People: 3})
	bundle := save(t, "audit.jsonl", replay(t, "export", "--data", dir).Stdout)
	hub := serve(t, dir)
	awaitIndex(t, stores.In(dir, ""))
	hub.Apply("people: [{name: ida, console: auditor}]")
	token := hub.Token("ida", events.AdminAccess)
	throughHub := func(args ...string) []string { return append(args, "--url", hub.URL, "--token", token) }

	t.Run("the index, the API and a scan of a bundle agree", func(t *testing.T) {
		day := made.First.Add(24 * time.Hour).Format(time.DateOnly)
		for _, question := range [][]string{
			{"events", "--site", biglog.Site(3), "--since", day, "--until", day, "--json"},
			{"events", "--person", biglog.Person(1), "--writes", "--format", "csv"},
			{"call", made.Jobs[0]},
			{"who", "--site", biglog.Site(3)},
		} {
			want := replay(t, append(question, "--file", bundle)...).Stdout
			if strings.Count(want, "\n") < 3 {
				t.Fatalf("%v finds too little to compare:\n%s", question, want)
			}
			for _, flags := range [][]string{{"--data", dir}, throughHub()} {
				if got := replay(t, slices.Concat(question, flags)...); got.Stdout != want {
					t.Errorf("%v %s differs from the bundle's:\n%.2000s%s", question, flags[0], got.Stdout, got.Stderr)
				}
			}
		}
		expect(t, replay(t, throughHub("verify", "--key", rootKey(hub))...), 0, "verifies", "the bodies of credentials")
	})

	t.Run("a link to an old job leads to its record", func(t *testing.T) {
		browser := hub.SignedIn("ida")
		browser.CheckRedirect = nil
		_, page := fetch(t, browser, hub.URL+"/console/jobs/"+made.Jobs[0], "")
		rig.Contains(t, page, "Its answers have expired", "At each site", biglog.Site(0), biglog.Site(19))
	})

	t.Run("the API says what is wrong with a request", func(t *testing.T) {
		for query, want := range map[string]int{
			"limit=1":                          http.StatusOK,
			"sight=east":                       http.StatusBadRequest,
			"after=7":                          http.StatusBadRequest,
			"after=seals~1~1~0123456789abcdef": http.StatusGone,
		} {
			if status, body := fetch(t, http.DefaultClient, hub.URL+audit.FeedPath+"?"+query, token); status != want {
				t.Errorf("%s: HTTP %d, want %d: %s", query, status, want, body)
			}
		}
	})

	t.Run("an assistant lists its person's calls", func(t *testing.T) { listsOwnCalls(t, hub, bundle) })

	t.Run("a shipper goes on where it stopped, and outlasts the hub", func(t *testing.T) {
		ship := []string{"events", "--type", "TagCreated", "--json", "--cursor-file", filepath.Join(t.TempDir(), "cursor")}
		hub.Do("tag", "add", "First")
		expect(t, replay(t, append(ship, "--data", dir)...), 0, "First")
		hub.Do("tag", "add", "Second")
		following := rig.Start(t, rig.Command(t, "replay", throughHub(append(ship, "--follow")...)...))
		following.Await("Second")
		hub.Stop()
		following.Await("Waiting for the hub")
		hub.Process = rig.Start(t, hub.Command("serve", "--listen", strings.TrimPrefix(hub.URL, "http://")))
		hub.Await("the hub is ready")
		hub.Do("tag", "add", "Third")
		following.Await("Third")
		following.Stop()
		if got := strings.Count(following.Log()+replay(t, throughHub(ship...)...).Stdout, "TagCreated"); got != 2 {
			t.Errorf("%d events were shipped, want 2:\n%s", got, following.Log())
		}
		hub.Stop()
	})

	t.Run("verify vouches for the index", func(t *testing.T) {
		expect(t, replay(t, "verify", "--data", dir), 0, "Index        2000 events")
		hidden := evidence{dir: dir}.altered(t, `DELETE FROM index_shards WHERE through = 2000`)
		expect(t, replay(t, append([]string{"verify"}, hidden...)...), 1, "its search index hides it")
	})
}

type siteCalls struct {
	Calls []struct {
		CallID    string            `json:"callId"`
		Site      string            `json:"site"`
		Arguments map[string]string `json:"arguments"`
		Outcome   string            `json:"outcome"`
		Fate      string            `json:"fate"`
	} `json:"calls"`
	NextCursor string `json:"nextCursor"`
}

func listsOwnCalls(t *testing.T, hub *rig.Hub, bundle string) {
	person := biglog.Person(1)
	assistant := hub.Assistant(person)
	list := func(arguments string) siteCalls {
		return rig.Structured[siteCalls](assistant, "list_site_calls", arguments)
	}

	var got, want []string
	for line := range strings.Lines(replay(t, "events", "--file", bundle, "--person", person, "--type", "CallStarted", "--json").Stdout) {
		want = append(want, rig.Decode[events.CallStarted](t, rig.Decode[rig.Event](t, []byte(line)).Body).ID)
	}
	slices.Reverse(want)
	pages := 0
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page := list(fmt.Sprintf(`{"writesOnly":true,"cursor":%q}`, cursor))
		for _, call := range page.Calls {
			got = append(got, call.CallID)
			if call.Fate != "ran" || call.Outcome != "done" || call.Arguments["site"] != call.Site {
				t.Errorf("a write is listed as %+v", call)
			}
		}
		cursor = page.NextCursor
	}
	if pages < 2 || !slices.Equal(got, want) {
		t.Errorf("%d pages list %d writes, want the %d in the log, newest first", pages, len(got), len(want))
	}
	stolen := fmt.Sprintf(`{"cursor":%q}`, list(`{}`).NextCursor)
	for _, arguments := range []string{stolen, `{"outcome":"ran"}`, `{"since":"01/03/2026"}`, `{"since":"1h","until":"2h"}`} {
		if got := hub.Assistant(biglog.Person(2)).Call("list_site_calls", arguments); got.Code != events.ValidationFailed {
			t.Errorf("%s gives %s", arguments, got.Text())
		}
	}
	if found := list(`{"outcome":"error"}`).Calls; len(found) > 0 {
		t.Errorf("no call failed, but it lists %+v", found)
	}

	// A site where the person has lost the grant is as good as none.
	hub.Apply(fmt.Sprintf("tags: [Kept]\nsites: [{label: %s, tags: [Kept]}]", biglog.Site(0)))
	hub.Do("grant", "Operators", "Kept")
	hub.Do("revoke", "Operators", "All sites")
	left := list(`{}`).Calls
	for _, call := range left {
		if call.Site != biglog.Site(0) {
			t.Errorf("it lists a call to %s", call.Site)
		}
	}
	if bySite := list(fmt.Sprintf(`{"site":%q}`, biglog.Site(0))).Calls; len(left) == 0 || len(bySite) != len(left) {
		t.Errorf("it lists %d calls, and %d for the one site that is left", len(left), len(bySite))
	}
	for _, label := range []string{biglog.Site(1), "nowhere"} {
		refusal := assistant.Call("list_site_calls", fmt.Sprintf(`{"site":%q}`, label))
		rig.Contains(t, refusal.Text(), "not_found: No site has the label '"+label+"'")
	}
}
