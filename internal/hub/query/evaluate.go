package query

import (
	"context"
	"errors"
	"fmt"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/hub/choose"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const (
	maxKeyBytes = 256
	// maxValueBytes bounds the values of one query, since each site's may be as large as its answer.
	maxValueBytes = projections.MaxJobBytes
)

// A finding is what the expressions make of a site's answer. Sites share one where they can.
type finding struct {
	answer *projections.JobAnswer
	passes bool          // the filter
	value  rawjson.Value // nil if the query has no value
	rank   expr.Value    // the same, if the query orders or sums
	key    rawjson.Value // of by

	failed  *expression // the one that has no value here, if any
	failure error       // set without failed, it is errNotDone
}

// errNotDone makes a site a gap when no expression is there to judge it. Its row or group is still shown.
var errNotDone = errors.New("the site's outcome is not done")

// An evaluation is one query's pass over one record.
type evaluation struct {
	*Query
	valueBytes int
	worked     map[*expression]bool // at an answer that is done
}

// evaluate returns the findings by the index of their site, with nil for a site that is unfinished or not held.
// It takes the distinct answers in turn, so each is decoded once and only one is in memory.
func (e *evaluation) evaluate(ctx context.Context, record *projections.JobRecord, view View) ([]*finding, *projections.Refusal) {
	ctx, cancel := expr.WithLimit(ctx)
	defer cancel()

	sitesOf := make([][]int, len(record.Answers))
	for _, given := range record.Visits {
		if view.Held[given.Site] {
			sitesOf[given.Answer] = append(sitesOf[given.Answer], given.Site)
		}
	}
	findings := make([]*finding, len(record.Sites))
	for index, sites := range sitesOf {
		answer := &record.Answers[index]
		input := expr.Input{Answer: &expr.Answer{
			Outcome: string(answer.Outcome), Result: answer.Result,
			Fate: string(answer.Fate), Stage: answer.Stage, Check: string(answer.Check),
		}}
		var found *finding
		for _, site := range sites {
			if view.Sites != nil {
				input.Site = &view.Sites[site]
			}
			if found == nil || view.Sites != nil {
				found = e.find(ctx, answer, &input)
			}
			if found.failed != nil && (ctx.Err() != nil || errors.Is(found.failure, expr.ErrLimit)) {
				return nil, choose.Refusal(found.failed.argument, found.failure)
			}
			findings[site] = found
		}
	}
	return findings, nil
}

func (e *evaluation) find(ctx context.Context, answer *projections.JobAnswer, input *expr.Input) *finding {
	found := &finding{answer: answer, passes: true}
	if answer.Outcome != events.Done && len(e.expressions()) == 0 {
		found.failure = errNotDone
	}
	for _, step := range []struct {
		expression *expression
		run        func(context.Context, *expr.Input, *finding) error
	}{{e.filter, e.findMatch}, {e.value, e.findValue}, {e.by, e.findKey}} {
		if step.expression == nil || !found.passes {
			continue
		}
		if err := step.run(ctx, input, found); err != nil {
			return &finding{answer: answer, failed: step.expression, failure: err}
		}
		if answer.Outcome == events.Done {
			e.worked[step.expression] = true
		}
	}
	return found
}

func (e *evaluation) findMatch(ctx context.Context, input *expr.Input, found *finding) (err error) {
	found.passes, err = e.filter.Holds(ctx, input)
	if errors.Is(err, expr.ErrNoAttribute) {
		return nil // a site that merely lacks the attribute does not match
	}
	return err
}

func (e *evaluation) findValue(ctx context.Context, input *expr.Input, found *finding) error {
	value, err := e.value.Eval(ctx, input)
	if err != nil {
		return err
	}
	if e.GivesStats() && value.Number() == nil {
		return fmt.Errorf("it gives %s, and stats needs a number; double() reads one in text, and by groups by anything", value.Kind())
	}
	if e.Order != "" && !value.HasOrder() {
		return fmt.Errorf("it gives %s, which has no order", value.Kind())
	}
	if e.GivesStats() || e.Order != "" {
		found.rank = value
	}
	found.value, err = value.JSON()
	e.valueBytes += len(found.value)
	if e.valueBytes > maxValueBytes {
		return fmt.Errorf("%w: its values are larger than %d MiB in all", expr.ErrLimit, maxValueBytes>>20)
	}
	return err
}

func (e *evaluation) findKey(ctx context.Context, input *expr.Input, found *finding) error {
	key, err := e.by.Eval(ctx, input)
	if errors.Is(err, expr.ErrNoAttribute) {
		found.key = rawjson.Value("null") // the site still counts towards the whole
		return nil
	}
	if err != nil {
		return err
	}
	found.key, err = key.JSON()
	if len(found.key) > maxKeyBytes+len(`""`) {
		return fmt.Errorf("it gives more than %d bytes", maxKeyBytes)
	}
	return err
}
