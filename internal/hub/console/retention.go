package console

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/prune"
	"sitehub/projections"
)

// declarationRows is how many of the latest declarations the page lists.
const declarationRows = 20

type retentionView struct {
	events.Settings
	MayChange    bool
	Impossible   error // why this store cannot be pruned
	Latest       prune.Status
	Declarations []declaredPruning
}

type declaredPruning struct {
	events.Pruned
	Time time.Time
}

func (c *Console) retention(v visit) (view retentionView, err error) {
	view = retentionView{
		Settings:  ledger.Get(c.ledger, func(s *projections.State) events.Settings { return s.Settings }),
		MayChange: v.May(administrators...),
	}
	if _, ok := c.ledger.Store.(events.Pruner); !ok {
		view.Impossible = events.ErrCannotPrune
		return view, nil
	}
	if view.Latest, err = c.Admin.Prunings.Latest(v.Context()); err != nil {
		return view, err
	}
	for event, err := range c.ledger.Store.Read(v.Context(), events.Query{Categories: []string{events.Prunings}, Backward: true}) {
		if err != nil || len(view.Declarations) == declarationRows {
			return view, err
		}
		body, _ := event.Decode() // verifying reports one that cannot be read
		pruned, _ := body.(events.Pruned)
		view.Declarations = append(view.Declarations, declaredPruning{pruned, event.Time})
	}
	return view, nil
}

func (c *Console) changeRetention(v visit) (outcome, error) {
	days, err := v.changedNumber("retentionDays")
	if err != nil {
		return outcome{}, err
	}
	overwrites := func(s *projections.State) []string {
		return v.overwrites(map[string]string{"retentionDays": strconv.Itoa(s.Settings.RetentionDays), "archive": s.Settings.Archive})
	}
	settings := manage.Settings{RetentionDays: days, Archive: v.optional("archive")}
	result, err := c.change(v, manage.Apply(manage.Fleet{Settings: &settings}), "", overwrites)
	if result.Detail != "" {
		result.Detail = "Saved the settings." // the event lists them all, changed or not
	}
	return result, err
}

func (c *Console) pruneNow(v visit) (outcome, error) {
	before, err := v.moment("before")
	if err != nil {
		return outcome{}, err
	}
	asked := admin.PruneRequest{Before: before.First, Archive: v.field("archive")}
	if asked.Archive == events.NoArchive {
		// The question quotes what was typed: a time worked out from "90d" would differ when the answer came.
		if err := v.askFirst(fmt.Sprintf("This discards for good the record of calls from before %s.", fieldValue(v.field("before")))); err != nil {
			return outcome{}, err
		}
	}
	if _, err := c.Admin.StartPruning(context.WithoutCancel(v.Context()), asked, v.Cause()); err != nil {
		return outcome{}, err
	}
	return outcome{Title: "Pruning has begun", Detail: "It goes on if you leave this page."}, nil
}
