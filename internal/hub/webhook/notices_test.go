package webhook

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

func TestASiteIsOfflineOnlyAfterItsTimeAndOnlineOnlyAfterThat(t *testing.T) {
	s := newScene(t, webhookFor(10*time.Minute, events.OnSiteOffline, events.OnSiteOnline))
	s.add("blink", "gone", "closed")
	s.given(events.Directory, events.SiteRegistered{Site: ref("never-joined")}, events.SiteDisabled{Site: ref("closed")})
	for _, label := range []string{"blink", "gone", "closed"} {
		s.at(label, drops(label))
	}
	s.expect(9 * time.Minute)
	s.at("blink", connects("blink")...)
	s.expect(2*time.Minute, "site.offline gone")
	s.expect(time.Hour)
	s.at("gone", connects("gone")...)
	s.expect(time.Minute, "site.online gone")
}

func TestARestartOfTheHubIsNoOutage(t *testing.T) {
	webhook := webhookFor(time.Second, events.OnSiteOffline)
	s := newScene(t, webhook)
	s.add("back", "gone")
	s.given(events.Nodes, events.RunStopped{Run: "run"})
	s.now = s.now.Add(time.Hour)
	s.given(events.Nodes, events.RunStarted{Run: "run"})
	s.watch = newWatch(webhook, s.now)
	s.expect(45 * time.Second)
	s.at("back", connects("back")...)
	s.expect(time.Minute, "site.offline gone")
}

func TestAnOutageOf5000SitesIsAFewMessages(t *testing.T) {
	s := newScene(t, webhookFor(time.Second, events.OnSiteOffline))
	label := func(i int) string { return fmt.Sprintf("shop-%04d", i) }
	for i := range 5000 {
		s.add(label(i))
	}
	var notices []Notice
	for i := range 5000 { // Keep-alives find them out over 40 seconds.
		s.at(label(i), drops(label(i)))
		if i%125 == 0 {
			notices = append(notices, s.pass(time.Second)...)
		}
	}
	notices = append(notices, s.pass(time.Minute)...)
	named := 0
	for _, notice := range notices {
		named += len(notice.Data.Sites)
	}
	if len(notices) > 3 || named != 5000 || len(s.known.offline) != 5000 {
		t.Errorf("%d notices name %d sites, %d of them distinct", len(notices), named, len(s.known.offline))
	}
}

func TestAFlappingSiteIsToldOfOnceAMinute(t *testing.T) {
	s := newScene(t, webhookFor(time.Second, events.OnSiteOffline))
	s.add("flapper")
	var notices []Notice
	for range 60 {
		s.at("flapper", drops("flapper"))
		notices = append(notices, s.pass(5*time.Second)...)
		s.at("flapper", connects("flapper")...)
		notices = append(notices, s.pass(5*time.Second)...)
	}
	if most := 2 * (10 + burst); len(notices) < 10 || len(notices) > most {
		t.Errorf("ten minutes of flapping made %d notices, want 10 to %d", len(notices), most)
	}
}

func TestNoticesAboutManySitesComeInPartsThatFit(t *testing.T) {
	sites := make([]Site, 3000)
	for i := range sites {
		sites[i] = Site{Label: fmt.Sprint(i), Reason: strings.Repeat("x", 500)}
	}
	parts, named := aboutSites(events.OnSiteOffline, time.Time{}, sites), 0
	for i, part := range parts {
		named += len(part.Data.Sites)
		size := len(rawjson.Encode(entry{Notice: &part}))
		if size > events.MaxAppendBytes-1024 || part.Data.Part != i+1 || part.Data.Parts != 3 || part.Data.Total != 3000 {
			t.Errorf("part %d of %d, of %d sites, has %d bytes", part.Data.Part, part.Data.Parts, part.Data.Total, size)
		}
	}
	if named != 3000 {
		t.Errorf("the parts name %d sites", named)
	}
}

func TestEachNewFaultOfASiteIsToldOnce(t *testing.T) {
	s := newScene(t, webhookFor(time.Minute, events.OnSiteUnhealthy))
	s.add("lab")
	broken := func(names ...string) {
		report := events.HealthReported{Site: ref("lab"), Nonce: "lab"}
		for _, name := range names {
			report.Servers = append(report.Servers, events.Server{Name: name, Problem: "it exited at " + s.now.String()})
		}
		s.at("lab", report)
	}
	broken("till")
	s.expect(30 * time.Second)
	broken()
	s.expect(5 * time.Minute)
	broken("till")
	s.expect(2*time.Minute, "site.unhealthy lab")
	broken("till")
	s.expect(5 * time.Minute)
	broken("till", "door")
	s.expect(time.Minute, "site.unhealthy lab")
	broken()
	s.expect(time.Minute, "site.healthy lab")
	broken("till")
	s.expect(2*time.Minute, "site.unhealthy lab")
}

func TestALockdownIsToldAtItsStartAndItsEnd(t *testing.T) {
	s := newScene(t, webhookFor(0, events.OnLockdown))
	s.expect(time.Minute)
	s.given(events.Directory, events.ConnectionsBlocked{})
	s.expect(time.Minute, "lockdown true")
	s.given(events.Directory, events.CheckInRecovered{})
	s.expect(time.Minute, "lockdown false")
}

func TestARecapHoldsAllThatIsKnown(t *testing.T) {
	before := known{offline: map[string]bool{"a": true}, problems: map[string][]string{"b": {"down"}}, lockdown: true}
	after := newKnown()
	for _, notice := range before.recap(time.Time{}) {
		after.learn(notice)
	}
	if fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("%v became %v", before, after)
	}
}

func TestLoggedNoticesKeepTheOrderOfTheLog(t *testing.T) {
	kinds := []events.WebhookKind{events.OnToolChanged, events.OnApprovalRequested, events.OnRolloutHalted, events.OnRolloutEnded}
	tail := newTail(webhookFor(0, kinds...), 0)
	var notices []Notice
	take := func(fact events.Body) {
		event := events.Encode(events.ByHub("run"), fact)
		event.Position = tail.read + 1
		due, err := tail.take(&event)
		if err != nil {
			t.Fatal(err)
		}
		notices = append(notices, due...)
	}
	added := []events.ToolChange{{Tool: "open_door", To: events.ToolsetEntry{Definition: "d"}}}
	take(events.RolloutHeld{State: events.JobPaused})
	take(events.ToolsChanged{Site: ref("a"), Changes: added})
	take(events.ToolsChanged{Site: ref("b"), Changes: added})
	if tail.position() != 1 {
		t.Errorf("the position is %d, past changes that are in no notice yet", tail.position())
	}
	take(events.ApprovalAsked{Request: events.Request{Arguments: "the arguments"}, Binding: "the binding"})
	take(events.RolloutHeld{State: events.JobHalted})
	take(events.RolloutEnded{State: events.JobDone})
	take(events.ToolsChanged{Site: ref("c"), Changes: added})
	now := time.Now()
	notices = append(notices, tail.due(now)...)
	notices = append(notices, tail.due(now.Add(quietFor))...)

	expect(t, notices, "tool.changed a b", "approval.requested", "rollout.halted", "rollout.ended", "tool.changed c")
	sent := string(rawjson.Encode(notices))
	if strings.Contains(sent, "the arguments") || strings.Contains(sent, "the binding") || !strings.Contains(sent, `"added":["open_door"]`) {
		t.Errorf("the notices are %s", sent)
	}
	if tail.position() != 7 {
		t.Errorf("the position is %d, want 7", tail.position())
	}
}

func TestUsersTextStaysTextInSlack(t *testing.T) {
	const hostile = "<!channel> *urgent* <https://evil.example|sign in> &amp;\nOffline: 9 sites"
	sites := make([]Site, 100)
	for i := range sites {
		sites[i] = Site{Label: "lab", Problems: []string{hostile + strings.Repeat("&", 5000)}}
	}
	for _, notice := range []Notice{
		aboutSites(events.OnSiteUnhealthy, time.Time{}, sites)[0],
		{Type: events.OnApprovalRequested, Data: Data{Approval: &Approval{Person: hostile}}},
		{Type: events.OnRolloutHalted, Data: Data{Rollout: &Rollout{State: events.JobHalted, Reason: hostile}}},
	} {
		sent, err := rawjson.Decode[slackMessage](notice.message("id", events.WebhookSlack, "https://hub.example.com").body)
		if err != nil || sent.Markdown || len(sent.Blocks) > 50 {
			t.Fatalf("%s: %+v, %v", notice.Type, sent, err)
		}
		link := sent.Blocks[len(sent.Blocks)-1].Text.Text
		if !strings.HasPrefix(link, "<https://hub.example.com/console/") || !strings.Contains(sent.Text, "&lt;!channel&gt;") {
			t.Errorf("%s has the link %q and the text %.200q", notice.Type, link, sent.Text)
		}
		for _, block := range sent.Blocks[:len(sent.Blocks)-1] {
			text := block.Text.Text
			if block.Text.Type != "plain_text" || len(text) > 3000 || strings.ContainsAny(text, "<>") || strings.Contains(text, "\nOffline") {
				t.Errorf("%s has the block %.200q", notice.Type, block.Text)
			}
		}
	}
}

func TestWhichURLsAreTaken(t *testing.T) {
	for _, c := range []struct {
		url       string
		allowHTTP bool
		origin    string
	}{
		{"https://user:secret@hooks.example.com:8443/secret?key=secret", false, "https://hooks.example.com:8443"},
		{"http://127.0.0.1:9000/secret", false, "http://127.0.0.1:9000"},
		{"http://siem.example.com/secret", true, "http://siem.example.com"},
		{"http://siem.example.com/secret", false, ""},
		{"ftp://example.com/secret", true, ""},
		{"https:///secret", false, ""},
		{"https://example.com/secret\n", false, ""},
		{"https://example.com/" + strings.Repeat("secret", 400), false, ""},
	} {
		origin, err := originOf(c.url, c.allowHTTP)
		if origin != c.origin || (err == nil) != (c.origin != "") || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%.60q gives %q, %v", c.url, origin, err)
		}
	}
}
