package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/prune"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// openingForFaults is a pause between two steps of a chore.
const openingForFaults = 500 * time.Millisecond

func (tr *trial) anySite() string { return tr.victims[rand.N(len(tr.victims))].Label }

// approver returns the chore that has a call approved once, and repeats it on every node, twice.
func (tr *trial) approver() func(context.Context, string) error {
	lea := tr.hub.Token("lea", events.AdminAccess)
	return func(ctx context.Context, mark string) error {
		asker, err := tr.hire(ctx, mark, "Operators", tr.nodes...)
		if err != nil {
			return err
		}
		defer asker.dismiss()
		wipe := deed{tr.anySite(), mark}
		approvals := 0
		var answers atomic.Int64
		tr.checkLater(func(ran testimony) {
			tr.report(promises{
				"a call runs once for each approval": ran.runs[wipe] > approvals,
				"an answer is the call's own":        int(answers.Load()) > ran.runs[wipe],
			}, "%v had %d approvals, %d runs and %d answers", wipe, approvals, ran.runs[wipe], answers.Load())
		})

		asked, err := asker.assistants[0].Try(ctx, "wipe", wipe.arguments())
		if asked.Approval.ID == "" {
			return errors.Join(errors.New("no approval was asked for"), failure(asked, err))
		}
		approvals++ // even if the answer is lost
		if _, err := tr.request(ctx, lea, http.MethodPost, "/approvals/"+asked.Approval.ID+"/approve", "{}"); err != nil {
			return err
		}
		for range 2 {
			time.Sleep(openingForFaults)
			asker.atOnce(func(_ int, assistant *rig.Assistant) {
				if failure(assistant.Try(ctx, "wipe", wipe.arguments())) == nil {
					answers.Add(1)
				}
			})
		}
		if answers.Load() == 0 {
			return errors.New("no repeat was answered")
		}
		return nil
	}
}

// revoker returns the chore that revokes a token, a person or a grant in turn, and then calls on every node.
func (tr *trial) revoker() func(context.Context, string) error {
	const grant = "/roles/Temps/grants/East"
	turn := 0
	return func(ctx context.Context, mark string) error {
		if _, err := tr.administer(ctx, http.MethodPut, grant, ""); err != nil {
			return err
		}
		temp, err := tr.hire(ctx, mark, "Temps", tr.nodes...)
		if err != nil {
			return err
		}
		defer temp.dismiss()
		site := tr.anySite()
		if err := tr.call(ctx, temp.assistants[0], attempt{deed: deed{site, mark}, tool: "write"}); err != nil {
			return err
		}
		time.Sleep(2 * openingForFaults)

		turn++
		switch turn % 3 {
		case 0:
			_, err = tr.administer(ctx, http.MethodDelete, "/tokens/"+temp.token.ID, "")
		case 1:
			_, err = tr.administer(ctx, http.MethodPatch, "/people/"+mark, `{"enabled":false}`)
		case 2:
			_, err = tr.administer(ctx, http.MethodDelete, grant, "")
		}
		if err != nil {
			return err
		}
		temp.atOnce(func(number int, assistant *rig.Assistant) {
			late := attempt{deed: deed{site, fmt.Sprint(mark, "-", number)}, tool: "write", revoked: true}
			_ = tr.call(ctx, assistant, late) // checkCalls judges it
		})
		return nil
	}
}

// pruner returns the chore that archives the older half of the trial so far.
func (tr *trial) pruner() func(context.Context, string) error {
	began := time.Now()
	return func(ctx context.Context, _ string) error {
		time.Sleep(4 * openingForFaults)
		order := admin.PruneRequest{Before: began.Add(time.Since(began) / 2), Archive: tr.archive}
		progress, err := tr.administer(ctx, http.MethodPost, "/prune", string(rawjson.Encode(order)))
		if err != nil {
			return err
		}
		progress = bytes.TrimSpace(progress)
		last := progress[bytes.LastIndexByte(progress, '\n')+1:]
		status, err := rawjson.Decode[prune.Status](last)
		if err == nil && (status.Running || status.Failure != "" || status.Events == 0) {
			return fmt.Errorf("the pruning ended with %s", last)
		}
		return err
	}
}

// A jobPage is what get_job says of a job or a rollout.
type jobPage struct {
	ID     string          `json:"jobId"`
	State  events.JobState `json:"state"`
	Total  int             `json:"total"`
	Note   string          `json:"note"`
	Groups []struct {
		Outcome events.Outcome `json:"outcome"`
		Sites   []string       `json:"sites"`
		Result  rawjson.Value  `json:"result"`
	} `json:"groups"`
	Rows []jobRow `json:"rows"`
}

type jobRow struct {
	Site string      `json:"site"`
	Fate events.Fate `json:"value"`
}

func askAboutJob(ctx context.Context, assistant *rig.Assistant, tool, arguments string) (jobPage, error) {
	result, err := assistant.Try(ctx, tool, arguments)
	if err := failure(result, err); err != nil {
		return jobPage{}, err
	}
	return rawjson.Decode[jobPage](result.StructuredContent)
}

// awaitJob repeats get_job, through any fault, until the job or rollout is no longer running.
func awaitJob(ctx context.Context, assistant *rig.Assistant, arguments string) (jobPage, error) {
	for {
		page, err := askAboutJob(ctx, assistant, "get_job", arguments)
		if err == nil && page.State != events.JobRunning {
			return page, nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return page, fmt.Errorf("%s never ended: %w", arguments, errors.Join(err, ctx.Err()))
		}
	}
}

// runJob reads at every site.
func (tr *trial) runJob(ctx context.Context, mark string) error {
	time.Sleep(openingForFaults)
	owner, err := tr.hire(ctx, mark, "Operators", tr.hub)
	if err != nil {
		return err
	}
	defer owner.dismiss()
	const order = `{"tool":"read","arguments":{"mark":%q},"tag":"East","concurrency":1,"waitForSitesSeconds":600}`
	started, err := askAboutJob(ctx, owner.assistants[0], "start_job", fmt.Sprintf(order, mark))
	if err != nil {
		return err
	}
	page, err := awaitJob(ctx, owner.assistants[0], fmt.Sprintf(`{"jobId":%q,"waitSeconds":20}`, started.ID))
	if err != nil {
		return err
	}
	tr.checkLater(func(ran testimony) {
		var sites []string
		for _, group := range page.Groups {
			sites = append(sites, group.Sites...)
			for _, site := range group.Sites {
				isOwn := ran.runs[deed{site, mark}] > 0 && bytes.Contains(group.Result, []byte(`"`+site+" "+mark+`"`))
				tr.report(promises{"an answer is the call's own": group.Outcome == events.Done && !isOwn}, "%s: %+v", mark, page)
			}
		}
		slices.Sort(sites)
		tr.report(promises{
			"a job goes on to its end": page.State != events.JobDone,
			"each site appears once":   len(sites) != started.Total || len(slices.Compact(sites)) != started.Total,
		}, "%s: %+v", mark, page)
	})
	return nil
}
