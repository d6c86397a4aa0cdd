package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// rolloutChore begins the marks of rollouts' writes.
const rolloutChore = "rollout"

const (
	soundPlan = `{"tool":"write","arguments":{"mark":%q},"tag":"East","waitForSitesSeconds":600,
		"stages":[1,"100%%"],"concurrency":2,"maxFailures":"100%%","soakSeconds":1,
		"check":{"tool":"read","arguments":{"mark":"check"},"expect":"text != ''"}}`
	// doomedPlan fails at the first site that it changes.
	doomedPlan = `{"tool":"write","arguments":{"mark":%q},"tag":"East","waitForSitesSeconds":600,
		"stages":["100%%"],"concurrency":1,"maxFailures":0,
		"check":{"tool":"read","arguments":{"mark":"check"},"expect":"text == ''"}}`
)

// rollOut starts a rollout on a node, where it competes with the others for the sites, and follows it on any.
func (tr *trial) rollOut(ctx context.Context, node *rig.Hub, mark string) error {
	owner, err := tr.hire(ctx, mark, "Operators", node, tr.hub)
	if err != nil {
		return err
	}
	defer owner.dismiss()
	page, err := tr.followRollout(ctx, owner, soundPlan, mark)
	if err != nil {
		return err
	}
	isPending := func(row jobRow) bool { return row.Fate == events.FatePending }
	tr.report(promises{
		"a rollout goes on to its end": page.State != events.JobDone,
		"every site is accounted for":  len(page.Rows) != page.Total || slices.ContainsFunc(page.Rows, isPending),
	}, "%s: %+v", mark, page)
	return nil
}

// haltRollout starts a rollout that must halt, and then cancels it.
func (tr *trial) haltRollout(ctx context.Context, name string) error {
	time.Sleep(2 * openingForFaults)
	mark := rolloutChore + "-" + name
	owner, err := tr.hire(ctx, mark, "Operators", tr.hub, tr.hub)
	if err != nil {
		return err
	}
	defer owner.dismiss()
	tr.checkLater(func(ran testimony) {
		changed := 0
		for _, v := range tr.victims {
			changed += ran.runs[deed{v.Label, mark}]
		}
		tr.report(promises{"nothing starts once failures pass the limit": changed > 1}, "%s changed %d sites", mark, changed)
	})
	page, err := tr.followRollout(ctx, owner, doomedPlan, mark)
	if err != nil {
		return err
	}
	if page.State != events.JobHalted {
		return fmt.Errorf("%s did not halt: %+v", mark, page) // every site may have refused it
	}
	return failure(owner.assistants[0].Try(ctx, "cancel_job", fmt.Sprintf(`{"jobId":%q}`, page.ID)))
}

// followRollout has its owner's first assistant start a rollout, and the second wait until it has stopped running.
func (tr *trial) followRollout(ctx context.Context, owner *hire, plan, mark string) (jobPage, error) {
	starter, follower := owner.assistants[0], owner.assistants[1]
	starter.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
		return rawjson.Value(`{"action":"accept","content":{"confirm":true}}`), nil
	}
	started, err := askAboutJob(ctx, starter, "start_rollout", fmt.Sprintf(plan, mark))
	if err != nil {
		return jobPage{}, err
	}
	if started.State == events.JobWaiting {
		return jobPage{}, fmt.Errorf("the confirmation was lost: %s", started.Note)
	}
	page, err := awaitJob(ctx, follower, fmt.Sprintf(`{"jobId":%q,"waitSeconds":20,"value":"fate","limit":20}`, started.ID))
	if err != nil {
		return jobPage{}, err
	}
	page.ID = started.ID
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, row := range page.Rows {
		tr.fates[deed{row.Site, mark}] = row.Fate
	}
	return page, nil
}

func (tr *trial) checkFates(ran testimony) {
	for write, runs := range ran.runs { // also of the rollouts whose start was never answered
		isRollout := strings.HasPrefix(write.mark, rolloutChore)
		tr.report(promises{"a rollout runs at most once at a site": isRollout && runs > 1}, "%v ran %d times", write, runs)
	}
	for write, fate := range tr.fates {
		tr.count("rollout's fate: " + string(fate))
		rival := ran.overtaken[write]
		tr.report(promises{
			"a fate that is known is true":           fate != events.FateUnknown && (fate == events.FateRan) != (ran.runs[write] > 0),
			"a site that comes back is not given up": fate == events.FateSkipped,
			"two rollouts never write at once":       fate == events.FateRan && tr.fates[rival] == events.FateRan,
		}, "%v ran %d times, overtaken by %v, and its fate is %q", write, ran.runs[write], rival, fate)
	}
}
