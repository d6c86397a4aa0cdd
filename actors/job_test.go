package actors

import (
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/schedule"
	"sitehub/projections"
)

func TestTheStateOverrulesAJobThatMayNotGoOn(t *testing.T) {
	type logged struct {
		stream string
		body   events.Body
	}
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	ana := events.Ref{ID: "ana", Name: "ana"}
	call := events.Call{ID: "j", Person: ana}
	stream := events.JobStream(call.ID)
	stateAfter := func(tokenLife time.Duration, later ...logged) *projections.State {
		state := projections.NewState()
		history := []logged{
			{events.Nodes, events.RunStarted{Run: "here"}},
			{events.Directory, events.PersonAdded{Person: ana, Profile: events.Profile{Enabled: true}}},
			{events.Credentials, events.TokenIssued{Token: "t", Person: ana, Access: events.ReadOnly, Expires: began.Add(tokenLife)}},
			{stream, events.JobStarted{Call: call, Token: "t", Run: "here", LifeSeconds: 3600}},
		}
		for _, l := range append(history, later...) {
			event := events.Encode(events.ByHub("here"), l.body)
			event.Stream = l.stream
			event.Time = began
			if err := state.Apply(&event); err != nil {
				t.Fatal(err)
			}
		}
		return state
	}
	stopped := func(reason string) schedule.End { return schedule.End{State: events.JobStopped, Reason: reason} }
	const day = 24 * time.Hour

	answered := schedule.Answered{Site: 1}
	for name, test := range map[string]struct {
		later logged
		want  schedule.Event
	}{
		"another node stops":     {logged{events.Nodes, events.RunStopped{Run: "there"}}, answered},
		"this node's run ends":   {logged{events.Nodes, events.RunStopped{Run: "here"}}, schedule.Leave{}},
		"it is cancelled":        {logged{stream, events.JobEnded{Call: call, State: events.JobCancelled}}, schedule.Leave{}},
		"it is taken over":       {logged{stream, events.JobResumed{Call: call, Run: "there"}}, schedule.Leave{}},
		"its token is revoked":   {logged{events.Credentials, events.TokenRevoked{Token: "t"}}, stopped("the token has been revoked")},
		"its person is disabled": {logged{events.Directory, events.PersonChanged{Person: ana}}, stopped("the token's person is disabled at the Hub")},
	} {
		state := stateAfter(day, test.later)
		if got := overrule(answered, state, call.ID, "here", began); got != test.want {
			t.Errorf("when %s, the schedule gets %#v", name, got)
		}
		if got := overrule(schedule.Leave{}, state, call.ID, "here", began); got != (schedule.Leave{}) {
			t.Errorf("when %s, the job cannot be left: %#v", name, got)
		}
	}

	// Nothing polls, so a job's alarm has to be set for the very moment at which time ends it.
	for tokenLife, want := range map[time.Duration]schedule.End{
		day:         {State: events.JobExpired},
		time.Minute: stopped("the token expired on 2026-01-01T00:01:00Z"),
	} {
		state := stateAfter(tokenLife)
		job, _ := state.Job(call.ID)
		lapses := state.JobLapses(job)
		before := overrule(answered, state, call.ID, "here", lapses.Add(-1))
		at := overrule(answered, state, call.ID, "here", lapses)
		if before != answered || at != want {
			t.Errorf("with a token for %v, the schedule gets %#v until %v and then %#v", tokenLife, before, lapses, at)
		}
	}
}
