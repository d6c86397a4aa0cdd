package console

import (
	"context"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"sitehub/actors"
	"sitehub/test/rig"
)

// begin makes a call in the background.
func begin(t *testing.T, assistant *rig.Assistant, tool, arguments string) <-chan rig.Result {
	ended := make(chan rig.Result, 1)
	go func() {
		result, _ := assistant.Try(t.Context(), tool, arguments) // a test fails on the empty result
		ended <- result
	}()
	return ended
}

// awaitActor returns the first actor, on any node, of which something holds.
func awaitActor(hub *rig.Hub, what string, holds func(actors.Description) bool) (found actors.Description) {
	hub.T.Helper()
	rig.Eventually(hub.T, what, func() bool {
		for _, tree := range rig.API[[]actors.Tree](hub, http.MethodGet, "/actors", struct{}{}) {
			for _, found = range tree.Actors {
				if holds(found) {
					return true
				}
			}
		}
		return false
	})
	return found
}

func awaitCalling(hub *rig.Hub, label string) actors.Description {
	hub.T.Helper()
	return awaitActor(hub, label+" has a call", func(d actors.Description) bool { return d.Name == label && d.State == "calling" })
}

// shows waits until a page has every part.
func (v visitor) shows(page string, parts ...string) (text string) {
	v.t.Helper()
	for _, part := range parts {
		rig.Eventually(v.t, page+" shows "+part, func() bool {
			text = html.UnescapeString(v.get(page))
			return strings.Contains(text, part)
		})
	}
	return text
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.1500s", part, text[max(0, strings.Index(text, part)-700):])
		}
	}
}

// fitsAPhone also leaves pictures of the page in the folder SITEHUB_TEST_SCREENSHOTS, if that is set.
func (b *tab) fitsAPhone(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		name  string
		width int64
	}{{"phone", 390}, {"desktop", 1280}} {
		b.do(chromedp.EmulateViewport(screen.width, 900))
		if spill := eval[int](b, `document.documentElement.scrollWidth - innerWidth`); spill > 0 {
			b.t.Errorf("%s is %d pixels too wide for a %s", name, spill, screen.name)
		}
		if dir := os.Getenv("SITEHUB_TEST_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err != nil {
				b.t.Fatal(err)
			}
			rig.WriteFile(b.t, filepath.Join(dir, name+"-"+screen.name+".png"), string(picture))
		}
	}
}

func TestTheAuditViewTellsWhatHappened(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	release := make(chan struct{})
	slowWrite := rig.SwarmTool{Name: "set", Writes: true, Run: func(ctx context.Context, _ rig.ToolCall) string {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "ok"
	}}
	swarm := hub.Swarm(6, rig.Status, waits, slowWrite)
	ana, v := hub.Assistant("ana"), visit(t, hub, "admin")

	// A restart loses the answer to a write, which runs all the same.
	ended := begin(t, ana, "set", `{"site": "site-00005"}`)
	hub.Do("actors", "restart", awaitCalling(hub, "site-00005").ID)
	write := (<-ended).CallID
	close(release)
	swarm.AwaitConnected()
	v.shows("audit/calls/"+strings.ToUpper(write), `"badge good">ran<`, "receipt says: ran", "restart the actor of site site-00005")
	v.shows("audit?site=site-00005&type=OperatorActed", "with 1 in flight")
	v.shows("audit?call="+strings.ToUpper(write), "CallSettled", "OperatorActed")
	v.shows("sites/site-00005", `"badge warn">ran<`)
	rig.Contains(t, rig.Must(t, hub.Replay("call", write)), "restart the actor of site site-00005")

	// A cancel names the site and the call.
	ended = begin(t, ana, "wait", `{"site": "site-00004"}`)
	read := awaitCalling(hub, "site-00004").Site.Calls[0].ID
	hub.Do("actors", "cancel", strings.ToUpper(read))
	<-ended
	v.shows("audit?site=site-00004", "cancel the call to wait at site-00004, made by ana")
	v.shows("audit/calls/"+read, "cancel the call to wait")

	// A cancelled tag call is not done, and keeps the sites that were in flight.
	ended = begin(t, ana, "wait", `{"tag": "East"}`)
	for _, site := range swarm.Sites[:actors.TagWorkers] {
		awaitCalling(hub, site.Label)
	}
	tagCall := awaitActor(hub, "the tag call runs", func(d actors.Description) bool { return d.Crew != nil }).Crew.Call
	hub.Do("actors", "cancel", tagCall)
	told := (<-ended).Text()
	rig.Contains(t, told, "cancelled by an operator", "2 were not reached", "site-00000, site-00001, site-00002, site-00003", "Do not repeat")
	lacks(t, told, "siteCursor")
	v.shows("audit/calls/"+tagCall, ">cancelled<", ">site-00000</a>", ">site-00003</a>", "cancel the call to wait")
	rig.Contains(t, rig.Must(t, hub.Replay("call", tagCall)), "State       cancelled", "cancelled across East")
	v.shows("audit?site=site-00002&type=OperatorActed", "cancel the call to wait, made by ana, with 4 in flight")
	lacks(t, v.get("audit?site=site-00005&type=OperatorActed"), "cancel the call to wait")

	// So does a cancelled job.
	waiting := startJob(ana, "wait", "East")
	awaitCalling(hub, "site-00005")
	hub.Do("jobs", "cancel", waiting)
	v.shows("audit?site=site-00005&type=OperatorActed", "cancel the job of wait, made by ana")

	// A job's page is the job's, whichever row opens it.
	job := startJob(ana, "status", "East")
	ana.Call("get_job", `{"waitSeconds": 30, "jobId": "`+job+`"}`)
	for _, link := range between(v.get("audit?call="+job+"&site=&tool=start_job"), `href="/console/audit/calls/`, `"`) {
		lacks(t, v.shows("audit/calls/"+html.UnescapeString(link), "<h1>status across East", "6 of 6", ">site-00005</a>"), "<h1>start_job")
	}

	hub.Do("actors", "pause", "site-00000", "1h")
	hub.Do("actors", "resume", "site-00000")
	if page := v.get("audit?type=SitePaused"); strings.Count(page, "paused until") != 1 || !strings.Contains(page, "resumed: ") {
		t.Error("a pause and a resume should read as one of each")
	}

	writes := v.shows("audit?class=write&since=yesterday", "CallStarted", "CallFinished", "CallSettled", ">write</span>")
	lacks(t, writes, ">read</span>", "SiteJoined")
	lacks(t, rig.Must(t, hub.Replay("events", "--writes")), "status", "SiteJoined")
	stamp := url.QueryEscape(between(between(writes, "<td><time ", "</td>")[0], ">", "<")[0])
	v.shows("audit?since="+stamp+"&until="+stamp, `<tr id="event-`)

	v.get("audit/checkpoint") // so that there is a seal
	lacks(t, v.get("audit/events.csv"), "Sealed")
	rig.Contains(t, v.get("audit/events.csv?type=Sealed"), "seal the first")
	root, err := os.ReadFile(filepath.Join(hub.Dir, "keys", "root.pub"))
	if got := v.get("audit/root.pub"); err != nil || got != string(root) {
		t.Errorf("the root key is %q, and root.pub %q (%v)", got, root, err)
	}

	b := newTab(t, hub)
	b.do(hub.ClickSignInLink("admin")...)
	b.open("audit?since=yesterday&tool=set")
	b.sees("#records", "write", "the site's receipt: ran")
	b.fitsAPhone("audit")
	b.press("#records", "set")
	b.sees("#heading", "set", "ran", "receipt")
	b.fitsAPhone("write")
	b.press("#heading", "Audit")
	b.await(`location.search === "?since=yesterday&tool=set"`)
	b.open("audit/calls/" + tagCall)
	b.sees("#heading", "wait across East", "cancelled")
	b.fitsAPhone("cancelled")
	b.open("actors?q=tag")
	b.await(`document.querySelector('[id^="timeline-"]')?.toggleAttribute("open", true)`)
	b.sees(".supervisor", "ana", "site-00003", "failed")
	b.fitsAPhone("timeline")
}
