// Package choose is the one way to choose sites by an expression.
//
// It copies what the expression sees while the state is held still, and
// evaluates with no lock held. The caller then puts the chosen labels in a
// Selector, whose Scope is judged afresh.
package choose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// Join adds other sites.
func (s *Skipped) Join(other Skipped) {
	s.Count += other.Count
	s.Sites = append(s.Sites, other.Sites[:min(len(other.Sites), maxSkippedLabels-len(s.Sites))]...)
	s.Reason = cmp.Or(s.Reason, other.Reason)
}

// String says the same in a sentence, for people.
func (s Skipped) String() string {
	labels := strings.Join(s.Sites, ", ")
	if s.Count > len(s.Sites) {
		labels += ", …"
	}
	return fmt.Sprintf("The expression has no value at %d of the sites, which are left out (%s): %s.", s.Count, labels, s.Reason)
}

// Among makes the selector of the sites to choose from. It runs while the state is held still.
type Among = func(*projections.State) projections.Selector

// Everywhere is the Among of administrators and auditors.
func Everywhere(*projections.State) projections.Selector {
	return projections.Selector{Scope: projections.WholeHub}
}

// Sites returns those of some sites at which where holds. A blank where sets no limit.
func Sites(ctx context.Context, state Viewer, where string, among Among) (Choice, *projections.Refusal) {
	if strings.TrimSpace(where) == "" {
		return Choice{}, nil
	}
	none := Choice{Labels: projections.Only()}
	program, err := expr.Sites.Condition(where)
	if err != nil {
		return none, Refusal("where", err)
	}
	var labels []string
	_, skipped, err := evaluate(ctx, state, program, among, func(ctx context.Context, site *expr.Site) error {
		holds, err := program.Holds(ctx, &expr.Input{Site: site})
		if holds {
			labels = append(labels, site.Label)
		}
		return err
	})
	if err != nil {
		return none, Refusal("where", err)
	}
	return Choice{Labels: projections.Only(labels...), Skipped: skipped}, nil
}

// Refusal is the answer to an argument whose expression is wrong or past a limit.
func Refusal(argument string, err error) *projections.Refusal {
	return projections.Refuse(events.ValidationFailed, "%s: %v", argument, err)
}

// evaluate has visit run a program at each site. It counts the sites that
// lack an attribute which the program needs, and skips those with any other error.
func evaluate(
	ctx context.Context, state Viewer, program *expr.Program, among Among, visit func(context.Context, *expr.Site) error,
) (lacking int, skipped Skipped, err error) {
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
		return 0, Skipped{}, err
	}

	ctx, cancel := expr.WithLimit(ctx)
	defer cancel()
	for i := range sites {
		switch err := visit(ctx, &sites[i]); {
		case err == nil:
		case ctx.Err() != nil || errors.Is(err, expr.ErrLimit):
			return 0, Skipped{}, err
		case errors.Is(err, expr.ErrNoAttribute):
			lacking++
		default:
			skipped.Add(sites[i].Label, err)
		}
	}
	if skipped.Count > 0 && skipped.Count+lacking == len(sites) {
		return 0, Skipped{}, program.Mistake("it has no value at any site; at " + skipped.Sites[0] + ", " + skipped.Reason)
	}
	return lacking, skipped, nil
}
