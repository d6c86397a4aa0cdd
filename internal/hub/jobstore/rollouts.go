package jobstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// RolloutInputs are what a rollout sends. The log has only their masked form.
type RolloutInputs struct {
	Arguments      rawjson.Value `json:"arguments"`
	CheckArguments rawjson.Value `json:"checkArguments,omitzero"`
	Meta           rawjson.Value `json:"meta,omitzero"`
	// Approved has the Definitions of the rollout's approval, if it has one. They are stored in parts, with the sites.
	Approved map[string]string `json:"-"`
}

// KeepRolloutInputs begins a rollout's record, which is a job's with the inputs for its arguments.
func (s *Store) KeepRolloutInputs(rollout *projections.Rollout, inputs RolloutInputs) error {
	record := projections.JobRecord{Arguments: rawjson.Encode(inputs), Sites: sitesOf(rollout), Approved: inputs.Approved}
	return s.begin(rollout.Job(), record)
}

func sitesOf(rollout *projections.Rollout) []projections.JobSite {
	sites := make([]projections.JobSite, len(rollout.Sites))
	for index, site := range rollout.Sites {
		sites[index] = projections.JobSite{ID: site.ID, Label: site.Label}
	}
	return sites
}

// OpenRollout returns a rollout's inputs, and a Writer for its answers. A site's later answer takes the place of an earlier one.
func (s *Store) OpenRollout(ctx context.Context, rollout *projections.Rollout) (RolloutInputs, *Writer, error) {
	record, writer, err := s.Open(ctx, rollout.Job())
	if err != nil {
		return RolloutInputs{}, nil, err
	}
	writer.limit = projections.MaxRolloutAnswerBytes
	inputs, err := rawjson.Decode[RolloutInputs](record.Arguments)
	inputs.Approved = record.Approved
	return inputs, writer, err
}

// FindRollout returns a rollout as the log has it now, or nil.
func (s *Store) FindRollout(id string) (rollout *projections.Rollout, err error) {
	err = s.ledger.CatchUp()
	s.ledger.View(func(state *projections.State) { rollout = state.Rollouts.Find(id) })
	return rollout, err
}

// ReadRollout returns the fate of each of a rollout's sites, pending ones too, with what the site answered if that is still kept.
func (s *Store) ReadRollout(ctx context.Context, rollout *projections.Rollout) (Answers, error) {
	answerAt, stored, err := s.rolloutAnswers(ctx, rollout)
	if err != nil {
		return Answers{}, err
	}
	type likeness struct {
		result        events.RolloutResult
		stage, answer int
	}
	record := projections.JobRecord{Sites: sitesOf(rollout)}
	indexes := map[likeness]int{}
	for _, site := range rollout.Sites {
		answer, kept := answerAt[site.Site]
		if !kept || site.Fate == events.FatePending {
			answer = 0
		}
		result := events.RolloutResult{Fate: site.Fate, Outcome: site.Outcome, Check: site.Check, Reason: site.Reason}
		like := likeness{result, site.Stage, answer}
		if _, known := indexes[like]; !known {
			indexes[like] = len(record.Answers)
			record.Answers = append(record.Answers, withFate(stored[answer], result, site.Stage))
		}
		record.Visits = append(record.Visits, projections.SiteAnswer{Site: site.Site, Answer: indexes[like]})
	}
	return Answers{JobRecord: record, running: rollout.End == nil, ledger: s.ledger}, nil
}

// rolloutAnswers returns the answers that are kept, after an empty one, and the index of each site's.
func (s *Store) rolloutAnswers(ctx context.Context, rollout *projections.Rollout) (map[int]int, []projections.JobAnswer, error) {
	none := []projections.JobAnswer{{}}
	job := rollout.Job()
	if !time.Now().Before(job.Expires) {
		return nil, none, nil
	}
	record, err := s.cache.find(job, s.stream(job)).read(ctx, nil)
	if errors.Is(err, ErrGone) {
		return nil, none, nil
	} else if err != nil {
		return nil, nil, err
	}
	answerAt := make(map[int]int, len(record.Visits))
	for _, given := range record.Visits {
		answerAt[given.Site] = given.Answer + len(none)
	}
	return answerAt, slices.Concat(none, record.Answers), nil
}

// withFate leaves the stage out of the digest, so that sites which came to the same thing are one group.
func withFate(stored projections.JobAnswer, result events.RolloutResult, stage int) projections.JobAnswer {
	answer := projections.JobAnswer{Digest: stored.Digest, Outcome: result.Outcome, Fate: result.Fate, Check: result.Check}
	if result.Reason != "" {
		answer.Message = strings.ToUpper(result.Reason[:1]) + result.Reason[1:] + "."
	}
	answer.Digest = sha256.Sum256(rawjson.Encode(answer))
	answer.Result = stored.Result
	answer.Detail = stored.Detail
	answer.Stage = stage
	return answer
}
