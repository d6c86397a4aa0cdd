package main

import (
	"fmt"
	"slices"
	"strconv"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/audit/summary"
	"sitehub/internal/cli"
	"sitehub/projections"
)

// printRollout gives a rollout's plan and who agreed to it, and accounts for every site.
func printRollout(r *projections.Rollout, records []audit.Record) error {
	request := r.Plan.Request
	if request.ArgumentsCut {
		request.Arguments += fmt.Sprintf(" … (cut; %d bytes in all)", request.ArgumentsBytes)
	}
	asked := []summary.Fact{
		{Name: "Rollout", Value: r.ID},
		{Name: "Person", Value: r.Person.Name + " as " + request.Role},
		{Name: "Tool", Value: r.Tool},
		{Name: "Arguments", Value: request.Arguments},
		{Name: "Across", Value: r.Plan.Selection.String() + " (" + projections.CountSites(len(r.Sites)) + ")"},
	}
	state := []summary.Fact{{Name: "State", Value: string(r.State())}, {Name: "Why", Value: r.Why()}}
	for _, fact := range slices.Concat(asked, summary.Limits(r.Plan), summary.Consent(r), state) {
		cli.Printf("%-11s %s\n", fact.Name, cli.Safe(fact.Value))
	}
	cli.Println()

	receipts := receiptsIn(records)
	err := cli.Table(cli.Format{}, r.Sites, "SITE\tSTAGE\tFATE\tRECEIPT\tCALL\tREASON", func(site *projections.RolloutSite) []string {
		stage := ""
		if site.Stage > 0 {
			stage = strconv.Itoa(site.Stage)
		}
		return []string{site.Label, stage, summary.Fate(site.Fate, site.Outcome, site.Check), receipts[site.Call], site.Call, site.Reason}
	})
	cli.Println()
	return err
}

// receiptsIn returns the fate that a site has signed, by call. One that came late says more than the rollout knew.
func receiptsIn(records []audit.Record) map[string]string {
	fates := map[string]string{}
	for _, r := range records {
		switch body, _ := r.Decode(); e := body.(type) {
		case events.CallFinished:
			if e.Receipt != "" {
				fates[e.ID] = e.Fate
			}
		case events.CallSettled:
			if e.Receipt != "" {
				fates[e.ID] = e.Fate
			}
		}
	}
	return fates
}
