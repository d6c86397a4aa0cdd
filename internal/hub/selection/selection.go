// Package selection turns the arguments that choose sites into the sites, for whatever runs at many.
package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/query"
	"sitehub/projections"
)

// A Selection is the sites of a person that meet every member that is given.
type Selection struct {
	Tag       string            `json:"tag,omitzero"`
	Where     string            `json:"where,omitzero"`
	Sites     []string          `json:"sites,omitzero"`
	SitesFrom *events.SitesFrom `json:"sitesFrom,omitzero"`

	acrossHub bool
}

// Chosen is what a Selection came to. Whoever lists the sites judges the grant afresh.
type Chosen struct {
	Tag    string // as given, or All sites
	Labels projections.LabelSet
	Logged events.Selection
	Notes  []string // on sites that were left out for want of a value
}

// maxLoggedSites keeps an event small. Each site's own call is logged too.
const maxLoggedSites = 20

// Resolve finds the sites. It evaluates expressions, so hold no lock. An error is a failure of the store.
func (s Selection) Resolve(
	ctx context.Context, l *ledger.Ledger, jobs *jobstore.Store, personID string,
) (Chosen, *projections.Refusal, error) {
	s.Tag = strings.TrimSpace(s.Tag)
	s.Where = strings.TrimSpace(s.Where)
	if s.Tag == "" && s.Where == "" && s.Sites == nil && s.SitesFrom == nil {
		return Chosen{}, projections.Unsent(events.ValidationFailed,
			`tag is required, unless where, sites or sitesFrom chooses the sites; "All sites" is every one.`), nil
	}
	chosen := Chosen{Tag: cmp.Or(s.Tag, projections.AllSites), Logged: events.Selection{Where: s.Where}}
	refusal := ledger.Get(l, func(state *projections.State) *projections.Refusal { return s.takeNames(state, personID, &chosen) })
	if refusal != nil {
		return Chosen{}, refusal, nil
	}
	if s.SitesFrom != nil {
		refusal, err := s.takeFromJob(ctx, jobs, personID, &chosen)
		if refusal != nil || err != nil {
			return Chosen{}, refusal, err
		}
	}
	choice, refusal := choose.Sites(ctx, l, s.Where, func(state *projections.State) projections.Selector {
		return projections.Selector{Scope: s.scope(state, personID), Tag: chosen.Logged.Tag, Labels: chosen.Labels}
	})
	if refusal != nil {
		return Chosen{}, refusal, nil
	}
	chosen.Labels = chosen.Labels.And(choice.Labels)
	chosen.noteSkipped("where", choice.Skipped)
	return chosen, nil, nil
}

func (s Selection) takeNames(state *projections.State, personID string, chosen *Chosen) *projections.Refusal {
	if s.Tag != "" {
		spelled, exists := state.Tag(s.Tag)
		chosen.Logged.Tag = spelled
		if !exists {
			chosen.Logged.Tag = s.Tag // it takes no site, and the plan refuses it
		}
	}
	if s.Sites == nil {
		return nil
	}
	if len(s.Sites) == 0 {
		return projections.Unsent(events.ValidationFailed, "sites is empty; name at least one, or leave it out.")
	}
	if refusal := s.checkLabels(state, personID); refusal != nil {
		return refusal
	}
	chosen.Labels = projections.Only(s.Sites...)
	for site := range state.Select(projections.Selector{Scope: s.scope(state, personID), Labels: chosen.Labels}) {
		if len(chosen.Logged.Sites) < maxLoggedSites {
			chosen.Logged.Sites = append(chosen.Logged.Sites, site.Name)
		} else {
			chosen.Logged.MoreSites++
		}
	}
	return nil
}

func (s Selection) takeFromJob(ctx context.Context, jobs *jobstore.Store, personID string, chosen *Chosen) (*projections.Refusal, error) {
	within := func(refusal *projections.Refusal) *projections.Refusal {
		refusal.Message = "sitesFrom: " + refusal.Message
		return refusal
	}
	gone := within(projections.Unsent(events.NotFound, "None of your jobs has this jobId, or it has expired; list_jobs gives your jobs."))
	q, refusal := query.Compile(query.Request{Filter: s.SitesFrom.Filter, Value: "outcome", Limit: 1})
	if refusal != nil {
		return within(refusal), nil
	}
	id := projections.Key(s.SitesFrom.JobID)
	answers, state, err := readOwn(ctx, jobs, id, personID)
	if errors.Is(err, jobstore.ErrGone) {
		return gone, nil
	} else if err != nil {
		return nil, err
	}
	result, refusal := answers.Query(ctx, q, query.Reader{PersonID: personID})
	if refusal != nil {
		return within(refusal), nil
	}

	labels := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		labels[i] = row.Site
	}
	chosen.Labels = chosen.Labels.And(projections.Only(labels...))
	chosen.Logged.SitesFrom = &events.SitesFrom{JobID: id, Filter: q.Filter}
	chosen.noteSkipped("The filter of sitesFrom", result.Skipped)
	if unfinished := len(answers.Sites) - result.Finished; unfinished > 0 {
		chosen.Notes = append(chosen.Notes, fmt.Sprintf("The job of sitesFrom is %s, and %d of its sites were left out for want of an outcome.",
			state, unfinished))
	}
	return nil, nil
}

// readOwn returns the answers and state of one of a person's jobs or rollouts. Another person's is ErrGone.
func readOwn(ctx context.Context, jobs *jobstore.Store, id, personID string) (jobstore.Answers, events.JobState, error) {
	rollout, err := jobs.FindRollout(id)
	if err != nil {
		return jobstore.Answers{}, "", err
	}
	if rollout != nil && rollout.Person.ID == personID {
		answers, err := jobs.ReadRollout(ctx, rollout)
		return answers, rollout.State(), err
	}
	job, _, err := jobs.Find(id)
	if err != nil || job.Person.ID != personID {
		return jobstore.Answers{}, "", cmp.Or(err, jobstore.ErrGone)
	}
	answers, err := jobs.Read(ctx, job)
	return answers, job.State(time.Now()), err
}

func (c *Chosen) noteSkipped(what string, skipped choose.Skipped) {
	if skipped.Count == 0 {
		return
	}
	labels := strings.Join(skipped.Sites, ", ")
	if skipped.Count > len(skipped.Sites) {
		labels += "…"
	}
	c.Notes = append(c.Notes, fmt.Sprintf("%s has no value at %d of the sites (%s), which were left out: %s.",
		what, skipped.Count, labels, strings.TrimSuffix(skipped.Reason, ".")))
}
