package summary

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// A Fact is one named line of an account.
type Fact struct{ Name, Value string }

// Limits spells out how fast a rollout goes and when it stops.
func Limits(plan events.RolloutPlan) []Fact {
	facts := []Fact{
		{"Stages", "running totals of " + numbers(plan.Stages)},
		{"At once", projections.CountSites(plan.Concurrency)},
		{"Halts", "at the first failure"},
	}
	if plan.MaxFailures > 0 {
		facts[2].Value = fmt.Sprint("when failures pass ", plan.MaxFailures)
	}
	if check := plan.Check; check != nil {
		expect := strings.Join(strings.Fields(check.Expect), " ")
		facts = append(facts, Fact{"Check", fmt.Sprintf("%s %s must give %s", check.Tool, check.Arguments, expect)})
	}
	if plan.Request.TimeoutSeconds > 0 {
		facts = append(facts, Fact{"Each site", "has " + duration(plan.Request.TimeoutSeconds)})
	}
	if plan.SoakSeconds > 0 {
		facts = append(facts, Fact{"Soaks", duration(plan.SoakSeconds) + " after a stage"})
	}
	if len(plan.PauseAfter) > 0 {
		facts = append(facts, Fact{"Pauses", "after stage " + numbers(plan.PauseAfter)})
	}
	if plan.WaitForSitesSeconds > 0 {
		facts = append(facts, Fact{"Waits", duration(plan.WaitForSitesSeconds) + " for offline sites"})
	}
	return facts
}

// Consent says who agreed to a rollout, and when.
func Consent(r *projections.Rollout) (facts []Fact) {
	if approval := r.Approval; approval != nil {
		facts = append(facts, Fact{"Approved", fmt.Sprintf("by %s as %s (approval %s)", approval.Approver.Name, approval.Role, approval.ID)})
	}
	if len(r.Confirmations) == 0 && r.Question != nil {
		return append(facts, Fact{"Confirmed", "not yet"})
	}
	if len(r.Confirmations) == 0 {
		return append(facts, Fact{"Confirmed", "by nobody, so nothing was sent"})
	}
	name := "Confirmed"
	for _, yes := range r.Confirmations {
		facts = append(facts, Fact{name, fmt.Sprintf("by %s at %s (%s)", r.Person.Name, yes.Time.UTC().Format(time.RFC3339), yes.Via)})
		name = "Resumed"
	}
	return facts
}

// Fate words what became of a rollout at a site.
func Fate(fate events.Fate, outcome events.Outcome, check events.CheckResult) string {
	words := string(fate)
	if fate == events.FateRan && outcome != "" {
		words += ", " + string(outcome)
	}
	if check != "" {
		words += ", check " + string(check)
	}
	return words
}

func numbers(all []int) string {
	texts := make([]string, len(all))
	for i, number := range all {
		texts[i] = strconv.Itoa(number)
	}
	return strings.Join(texts, ", ")
}

func duration(seconds int) string { return (time.Duration(seconds) * time.Second).String() }
