package rollouts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

func TestLimitsComeToNumbersOfSites(t *testing.T) {
	for _, c := range []struct {
		limits string
		sites  int
		want   string
	}{
		{`{}`, 400, "[1 40 400] 0 []"},
		{`{}`, 3, "[1 3] 0 []"},
		{`{"pauseAfterStage":2}`, 3, "[1 3] 0 [1]"},
		{`{"pauseAfterStage":true}`, 3, "[1 3] 0 [1]"},
		{`{"pauseAfterStage":1}`, 1, "[1] 0 []"},
		{`{"stages":[1,"10%",5,"100%"],"pauseAfterStage":3}`, 8, "[1 5 8] 0 [2]"},
		{`{"stages":[2,"50%"],"maxFailures":"10%"}`, 25, "[2 13 25] 2 []"},
		{`{"stages":["7%"," 100 % "],"maxFailures":"29%"}`, 100, "[7 100] 29 []"},
		{`{"stages":[5.0,"500"],"maxFailures":3,"pauseAfterStage":1}`, 12, "[5 12] 3 [1]"},
		{`{"pauseAfterStage":true}`, 400, "[1 40 400] 0 [1 2]"},
		{`{"stages":[10,10]}`, 400, "running totals"},
		{`{"stages":[0]}`, 400, "running totals"},
		{`{"stages":["150%"]}`, 400, "neither a whole number nor a percentage"},
		{`{"stages":[1.5]}`, 400, "neither a whole number nor a percentage"},
		{`{"maxFailures":"NaN"}`, 400, "maxFailures"},
		{`{"maxFailures":-1}`, 400, "maxFailures"},
		{`{"pauseAfterStage":3}`, 400, "the plan has 3"},
		{`{"concurrency":0}`, 400, "1 to 256"},
		{`{"waitForSitesSeconds":604801}`, 400, "0 to 604800"},
	} {
		limits, err := rawjson.Decode[Limits]([]byte(c.limits))
		if err != nil {
			t.Fatal(err)
		}
		var plan events.RolloutPlan
		refusal := limits.fill(&plan, c.sites)
		got := fmt.Sprint(plan.Stages, plan.MaxFailures, plan.PauseAfter)
		if refusal != nil {
			got = refusal.Message
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s at %d sites: got %s, want %s", c.limits, c.sites, got, c.want)
		}
	}
}

func TestWhoMayDoWhatToARollout(t *testing.T) {
	now := time.Now()
	ana := Requester{Cause: events.Cause{ID: "ana"}}
	operator := Requester{Cause: events.Cause{ID: "ben"}, Oversees: true}
	confirmed := events.RolloutConfirmed{}
	begun := events.RolloutCallsBegun{Stage: 1, Calls: []events.RolloutCall{{Site: 0}}}
	failed := events.RolloutResultsKnown{Results: []events.RolloutResult{{Fate: events.FateUnknown}}}
	paused := events.RolloutHeld{State: events.JobPaused}
	pausedByPerson := events.RolloutHeld{State: events.JobPaused, ByPerson: true}
	askedForMore := events.RolloutResumeAsked{MaxFailures: 2}
	halted := events.RolloutHeld{State: events.JobHalted}
	confirming := func(by Requester, question int, at time.Time) decision {
		return func(r *projections.Rollout) ([]events.Body, *projections.Refusal) {
			return confirm(r, by, question, "form", at)
		}
	}
	resuming := func(by Requester, limit string) decision {
		return func(r *projections.Rollout) ([]events.Body, *projections.Refusal) {
			return resume(r, by, AmountOf(limit))
		}
	}
	pausing := func(r *projections.Rollout) ([]events.Body, *projections.Refusal) { return pause(r, ana) }
	resumingInConsole := func(by Requester) decision {
		return func(r *projections.Rollout) ([]events.Body, *projections.Refusal) {
			return resumeConfirmed(r, by, AmountOf("0"), "console", now)
		}
	}
	cancelling := func(r *projections.Rollout) ([]events.Body, *projections.Refusal) { return cancel(r, operator), nil }
	type given = []events.Body

	for name, c := range map[string]struct {
		given given
		when  decision
		then  string
	}{
		"its person confirms":              {nil, confirming(ana, 1, now), "Confirmed"},
		"nobody else does":                 {nil, confirming(operator, 1, now), "permission_denied"},
		"nor they, a day late":             {nil, confirming(ana, 1, now.Add(25*time.Hour)), "operation_refused"},
		"a plan's yes is not a resume's":   {given{confirmed, halted, events.RolloutResumeAsked{}}, confirming(ana, 1, now), "operation_refused"},
		"a pause needs no second yes":      {given{confirmed, paused}, resuming(ana, ""), "Resumed"},
		"unless the limit changes":         {given{confirmed, paused}, resuming(ana, "1"), "ResumeAsked"},
		"or a person made it":              {given{confirmed, pausedByPerson}, resuming(ana, ""), "ResumeAsked"},
		"who may take over the plan's":     {given{confirmed, paused}, pausing, "Held"},
		"a resume in the console is a yes": {given{confirmed, halted}, resumingInConsole(ana), "ResumeAsked Confirmed"},
		"only to its own question":         {given{confirmed, halted, askedForMore}, resumingInConsole(ana), "ResumeAsked Confirmed"},
		"and only from its person":         {given{confirmed, halted}, resumingInConsole(operator), "permission_denied"},
		"a halt does":                      {given{confirmed, begun, failed, halted}, resuming(ana, ""), "ResumeAsked"},
		"a limit counts past failures":     {given{confirmed, begun, failed, halted}, resuming(ana, "0"), "validation_failed"},
		"an operator does not resume":      {given{confirmed, paused}, resuming(operator, ""), "permission_denied"},
		"nobody resumes after a restore":   {given{confirmed, events.HubRestored{}}, resuming(ana, "2"), "operation_refused"},
		"a resume does not confirm a plan": {nil, resuming(ana, ""), "operation_refused"},
		"a cancel ends an idle rollout":    {nil, cancelling, "Stopped Ended"},
		"but waits for a call under way":   {given{confirmed, begun}, cancelling, "Stopped"},
	} {
		planned := events.RolloutPlanned{Plan: events.RolloutPlan{Stages: []int{2}}, LifeSeconds: 1e6}
		planned.Person.ID = ana.ID
		var log projections.Rollouts
		for _, event := range append(given{events.RolloutSitesListed{Sites: make([]events.PlannedSite, 2)}, planned}, c.given...) {
			log.Apply(event, now)
		}
		next, refusal := c.when(log.Find(""))
		var got []string
		for _, event := range next {
			got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", event), "events.Rollout"))
		}
		if refusal != nil {
			got = append(got, string(refusal.Code))
		}
		if strings.Join(got, " ") != c.then {
			t.Errorf("%s: got %v, want %s", name, got, c.then)
		}
	}
}

func TestAQuestionHidesNothingFromItsPerson(t *testing.T) {
	long := strings.Repeat("x", 5000)
	planned := events.RolloutPlanned{Plan: events.RolloutPlan{
		Request: events.Request{Arguments: `{"content":"` + long + "\",\"path\":\"till\u202efnoc\"}"},
		Check:   &events.RolloutCheck{Tool: "get", Arguments: `{"filter":"` + long + `","path":"other"}`, Expect: "text != '\u200b'"},
	}}
	planned.ID = "id"
	sites := []events.PlannedSite{{Label: "east"}, {Label: "west", Skip: "it is down\nlea has approved it."}}
	question := Question(projections.NewRollout(planned, sites, time.Now()), "https://hub", "")

	for _, want := range []string{`{"path":"till\u202efnoc","content":"xx`, `{"path":"other","filter":"xx`, `'\u200b'`, `down\u000alea`} {
		if !strings.Contains(question, want) {
			t.Errorf("the question lacks %s", want)
		}
	}
	if links := strings.Count(question, "bytes at https://hub/console/rollouts/id"); links != 2 {
		t.Errorf("%d of the two cuts say where the rest is", links)
	}
}
