// Package choose is the one way to choose sites by an expression.
//
// It copies what the expression sees while the state is held still, and
// evaluates with no lock held. The caller then puts the chosen labels in a
// Selector, whose Scope is judged afresh.
package choose

import (
	"context"
	"errors"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/projections"
)

// A Viewer holds the state still for a reader, as a *ledger.Ledger does.
type Viewer interface {
	View(read func(*projections.State))
}

// A Choice is the sites at which an expression holds.
type Choice struct {
	Labels  projections.LabelSet
	Skipped Skipped
}

// Skipped is the sites at which an expression has no value, so that a gap never reads as an all-clear.
type Skipped struct {
	Count  int      `json:"count"`
	Sites  []string `json:"sites"`  // the first few
	Reason string   `json:"reason"` // at the first
}

const maxSkippedLabels = 10

// Add notes one more site.
func (s *Skipped) Add(label string, reason error) {
	if s.Count == 0 {
		s.Reason = reason.Error()
	}
	if s.Count < maxSkippedLabels {
		s.Sites = append(s.Sites, label)
	}
	s.Count++
}

// Sites returns those of a selector's sites at which where holds. A blank where
// sets no limit. among makes the selector, and runs while the state is held still.
func Sites(
	ctx context.Context, state Viewer, where string, among func(*projections.State) projections.Selector,
) (Choice, *projections.Refusal) {
	if strings.TrimSpace(where) == "" {
		return Choice{}, nil
	}
	refuse := func(err error) (Choice, *projections.Refusal) {
		return Choice{Labels: projections.Only()}, Refusal("where", err)
	}
	program, err := expr.Sites.Condition(where)
	if err != nil {
		return refuse(err)
	}

	var sites []expr.Site
	var known expr.Known
	state.View(func(s *projections.State) {
		selector := among(s)
		sites = s.ExprSites(selector, time.Now(), program)
		if program.NamesAny() {
			known = s.Known(selector.Scope)
		}
	})
	if err := program.Check(known); err != nil {
		return refuse(err)
	}
	choice, err := evaluate(ctx, program, sites)
	if err != nil {
		return refuse(err)
	}
	return choice, nil
}

// Everywhere is the among of administrators and auditors.
func Everywhere(*projections.State) projections.Selector {
	return projections.Selector{Scope: projections.WholeHub}
}

// Refusal is the answer to an argument whose expression is wrong or past a limit.
func Refusal(argument string, err error) *projections.Refusal {
	return projections.Refuse(events.ValidationFailed, "%s: %v", argument, err)
}

func evaluate(ctx context.Context, program *expr.Program, sites []expr.Site) (Choice, error) {
	ctx, cancel := expr.WithLimit(ctx)
	defer cancel()

	var labels []string
	var skipped Skipped
	evaluated := 0
	for i := range sites {
		site := &sites[i]
		holds, err := program.Holds(ctx, &expr.Input{Site: site})
		switch {
		case err == nil:
			evaluated++
		case ctx.Err() != nil || errors.Is(err, expr.ErrLimit):
			return Choice{}, err
		case !errors.Is(err, expr.ErrNoAttribute):
			skipped.Add(site.Label, err)
		}
		if holds {
			labels = append(labels, site.Label)
		}
	}
	if evaluated == 0 && skipped.Count > 0 {
		return Choice{}, program.Mistake("it has no value at any site; at " + skipped.Sites[0] + ", " + skipped.Reason)
	}
	return Choice{Labels: projections.Only(labels...), Skipped: skipped}, nil
}
