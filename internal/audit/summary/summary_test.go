package summary

import (
	"strings"
	"testing"

	"sitehub/events"
)

func TestEveryTypeHasALine(t *testing.T) {
	for _, name := range events.Types() {
		event := events.Event{Header: events.Header{Type: name, Version: 1}, Body: []byte("{}")}
		body, err := event.Decode()
		if err != nil {
			t.Fatal(err)
		}
		if line, isCredential := Of(body), credentials[name] != ""; (line == "") != isCredential {
			t.Errorf("%s: the line for its body is %q, and it is a credential's: %t", name, line, isCredential)
		}
	}
}

func TestLines(t *testing.T) {
	entry := events.ToolsetEntry{Definition: "d"}
	counts := map[events.Outcome]int{events.Refused: 1, events.Done: 2}
	for want, body := range map[string]events.Body{
		"resumed":                       events.SitePaused{Resumed: true},
		"cancel the call to set at lab": events.OperatorActed{Action: "cancel call", Tool: "set", Site: events.Ref{Name: "lab"}},
		"restart the actor of site lab, with 1 in flight":   events.OperatorActed{Actor: "site lab", InFlight: []string{"id"}},
		"ran, by the site's receipt":                        events.CallFinished{Outcome: events.Refused, Code: events.OperationRefused, Fate: "ran"},
		"cancelled across East, 2 done":                     events.CallFinished{Cancelled: true, Request: events.Request{Tag: "East"}, Counts: counts},
		"set requestTimeoutSeconds 60, readCapBytes 0,":     events.SettingsChanged{Settings: events.Settings{RequestTimeoutSeconds: 60}},
		"add person ana (no role, auditor, disabled)":       events.PersonAdded{Person: events.Ref{Name: "ana"}, Profile: events.Profile{Console: events.Auditor}},
		"done in 1.5ms across East, 2 done, 1 refused":      events.CallFinished{Outcome: events.Done, Microseconds: 1500, Request: events.Request{Tag: "East"}, Counts: counts},
		"refused, operation_refused, may have run: lost":    events.CallFinished{Outcome: events.Refused, Code: events.OperationRefused, MayHaveRun: true, Reason: "lost"},
		"job is done after 3 sites, 2 done, 1 refused":      events.JobEnded{State: events.JobDone, JobTally: events.JobTally{Finished: 3, Counts: counts}},
		"the site adds a, removes b, changes c, and 4 more": events.ToolsChanged{More: 4, Changes: []events.ToolChange{{Tool: "a", To: entry}, {Tool: "b", From: entry}, {Tool: "c", From: entry, To: entry}}},
	} {
		if got := Of(body); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
