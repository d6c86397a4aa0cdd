package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/webhook"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
	"sitehub/test/rig"
)

// promises says of each whether it is broken.
type promises map[string]bool

func (tr *trial) report(checked promises, format string, details ...any) {
	tr.t.Helper()
	for promise, broken := range checked {
		if broken {
			tr.t.Errorf("broken: %s.\n%s", promise, fmt.Sprintf(format, details...))
		}
	}
}

// checkLater has a check made once the load has stopped.
func (tr *trial) checkLater(check func(testimony)) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.checks = append(tr.checks, check)
}

// checkPromises holds what users were told, and what the log says, against what the servers ran.
func (tr *trial) checkPromises() {
	rig.Eventually(tr.t, "every doubt is settled", func() bool { return tr.hub.Metrics()["sitehub_calls_in_doubt"] == 0 })
	const lastWord = "LastWord"
	rig.API[admin.Changes](tr.hub, http.MethodPost, "/tags", admin.TagView{Name: lastWord})
	tr.siem.Await(lastWord)
	log, stories := tr.readSettledLog()
	witnesses := map[string]witness{}
	for _, v := range tr.victims {
		witnesses[v.Label] = v.witness
	}
	ran := hear(tr.t, witnesses)

	tr.checkCalls(stories, ran)
	for _, check := range tr.checks {
		check(ran)
	}
	tr.checkFates(ran)
	tr.checkApprovals(log)
	tr.checkWebhook(log)
	for _, event := range log {
		tr.report(promises{"the log loses nothing": event.Type == "LossDetected"}, "%s", event.Body)
		if event.Type == "RunLost" || strings.HasSuffix(event.Type, "TakenOver") {
			tr.count("event: " + event.Type)
		}
	}
	tr.hub.Stop()
	rig.Contains(tr.t, rig.Must(tr.t, tr.hub.Replay("verify", "--archive", tr.archive)), "no event is missing")
}

// readSettledLog returns the whole log, and its calls by their ids, once no write is pending.
func (tr *trial) readSettledLog() (log []rig.Event, stories map[string]projections.Story) {
	for giveUp := time.Now().Add(rig.Patience); ; time.Sleep(time.Second) {
		log = tr.hub.Events("--archive", tr.archive)
		stories = tr.foldCalls(log)
		var pending []projections.Story
		for _, story := range stories {
			if fate, _ := story.Fate(); story.Started != nil && fate == projections.Pending {
				pending = append(pending, story)
			}
		}
		if len(pending) == 0 || time.Now().After(giveUp) {
			tr.report(promises{"every write is accounted for": len(pending) > 0}, "%s", rawjson.Encode(pending))
			return log, stories
		}
	}
}

func (tr *trial) foldCalls(log []rig.Event) map[string]projections.Story {
	stories := map[string]projections.Story{}
	for _, printed := range log {
		if !strings.HasPrefix(printed.Stream, events.CallCategory) {
			continue
		}
		id := rig.Decode[events.Call](tr.t, printed.Body).ID
		story := stories[id]
		if story.Started != nil && printed.Stream != events.CallStream(id) {
			continue // get_call reads only the call's own stream
		}
		if err := story.Apply(&events.Event{Header: printed.Header, Body: printed.Body}); err != nil {
			tr.t.Fatal(err)
		}
		stories[id] = story
	}
	return stories
}

func (tr *trial) checkCalls(stories map[string]projections.Story, testimony testimony) {
	byMark := map[string]projections.Story{}
	for _, story := range stories {
		arguments, _ := rawjson.ParseObject([]byte(story.Request().Arguments)) // counted refusals have none
		byMark[arguments.Text("mark")] = story
	}
	ana := tr.hub.Assistant("ana")
	doubts := 0
	for _, a := range tr.attempts {
		story, runs := byMark[a.mark], testimony.runs[a.deed]
		fate, _ := story.Fate()
		ran, write := runs > 0, a.tool == "write"
		answered := failure(a.result, a.err) == nil
		inDoubt := story.Started != nil && (a.err != nil || a.result.MayHaveRun)
		// A call that reaches its site late is cut short there. One that is lost between nodes may outlast the site's memory.
		couldTell := a.site == tr.victims[0].Label && a.took < answerTime-time.Second && len(tr.nodes) == 1
		tr.report(promises{
			"a call runs at most once":              runs > 1,
			"an answer is the call's own":           answered && (!ran || a.result.Text() != a.site+" "+a.mark),
			"an outcome is durable before it shows": answered && (story.Finished == nil || story.Finished.Outcome != events.Done),
			"a write is durable before it is sent":  write && ran && story.Started == nil,
			"'Nothing was sent' is certain":         ran && strings.Contains(a.result.Text(), "Nothing was sent"),
			"a write that ran is not plain refused": write && ran && a.result.IsError && !a.result.MayHaveRun,
			"nothing starts after a revocation":     a.revoked && (ran || story.Started != nil),
			"'ran' is true":                         fate == string(statement.Ran) && !ran,
			"'did not run' is true":                 write && fate == string(statement.DidNotRun) && ran,
			"a sound site can always tell":          write && fate == string(statement.Unknown) && couldTell,
			"get_call agrees with the log":          inDoubt && story.Call.Person.Name == "ana" && !agrees(ana, story.Call.ID, fate),
		}, "%s %v ran %d times; the assistant had %q (%v); the log says %s: %s",
			a.tool, a.deed, runs, a.result.Text(), a.err, fate, rawjson.Encode(story))
		if inDoubt {
			doubts++
			tr.count("doubt: " + fate + " at " + a.site)
		}
	}
	if doubts == 0 {
		tr.t.Error("no fault caught a write in flight, so the run shows nothing")
	}
}

// agrees reports whether get_call gives a fate, or says that the call may have been pruned.
func agrees(assistant *rig.Assistant, callID, fate string) bool {
	state := stateOf(assistant, callID)
	return state == fate || strings.Contains(state, "prunes old calls")
}

// stateOf returns what get_call says of a call: its state, or the refusal.
func stateOf(assistant *rig.Assistant, callID string) string {
	result := assistant.Call("get_call", fmt.Sprintf(`{"callId":%q}`, callID))
	if result.IsError {
		return result.Text()
	}
	answer, _ := rawjson.ParseObject(result.StructuredContent) // if it is no object, it has no state
	return answer.Text("state")
}

func (tr *trial) checkApprovals(log []rig.Event) {
	spent := map[string]bool{}
	for _, event := range log {
		switch event.Type {
		case "ApprovalUsed":
			id := rig.Decode[events.ApprovalUsed](tr.t, event.Body).Approval.ID
			tr.report(promises{"an approval is used once": spent[id]}, "%s", event.Body)
			spent[id] = true
		case "ApprovalReturned":
			delete(spent, rig.Decode[events.ApprovalReturned](tr.t, event.Body).Approval.ID)
		}
	}
}

// checkWebhook compares the events that the receiver took, less repeats, with the log since the webhook was added.
func (tr *trial) checkWebhook(log []rig.Event) {
	places := map[string]int{}
	for place, event := range log {
		places[event.ID] = place
	}
	next := 1 + slices.IndexFunc(log, func(event rig.Event) bool { return event.Type == "WebhookAdded" })
	for _, delivery := range tr.siem.Taken() {
		for _, line := range rig.Decode[webhook.Notice](tr.t, []byte(delivery.Body)).Data.Events {
			event := rig.Decode[events.Header](tr.t, line)
			place, logged := places[event.ID]
			switch {
			case next == len(log) && !logged:
				return // it came after the log was read
			case !logged || place > next:
				tr.t.Errorf("broken: a webhook gets every event, in order.\n%+v came in place of %+v", event, log[next].Header)
				return
			case place == next:
				next++
			}
		}
	}
}
