package actors

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

const (
	// recoveryWindow is longer than any call can go without an event: a question
	// for the longest Request Timeout, after a step of the longest call.
	recoveryWindow = statement.LongestCall + 11*time.Minute
	// maxPause is the most that a pause in the log counts toward it, because every node may have been down.
	maxPause = 10 * time.Second
)

// RecoverCalls finds the writes that were in flight when runs were lost, and
// puts each in doubt.
func (d *Doubts) RecoverCalls(ctx context.Context, lostRuns []string) error {
	calls, err := openCalls(ctx, d.config.Ledger.Store, lostRuns)
	if err != nil {
		return err
	}
	for _, call := range calls {
		if err := d.recoverCall(ctx, call, lostRuns); err != nil {
			return err
		}
	}
	return nil
}

// openCalls returns the calls whose last event may leave their fate open. It looks
// back from the end of the log, no further than the window or the start of the runs.
func openCalls(ctx context.Context, store events.Store, runs []string) (calls []string, _ error) {
	runs = slices.Clone(runs)
	var later time.Time
	var searched time.Duration
	seen := map[string]bool{} // streams whose first event is still to come
	// Seals come every few seconds, so they end the search even where writes are rare.
	recent := events.Query{Categories: []string{events.CallCategory, events.Seals, events.Nodes}, Backward: true}
	for event, err := range store.Read(ctx, recent) {
		if err != nil {
			return nil, err
		}
		if !later.IsZero() {
			searched += min(max(later.Sub(event.Time), -maxPause), maxPause)
		}
		if event.Stream == events.Nodes {
			body, _ := event.Decode() // one that this release does not know is no RunStarted
			started, _ := body.(events.RunStarted)
			runs = slices.DeleteFunc(runs, func(run string) bool { return run == started.Run })
		}
		later = event.Time
		if searched > recoveryWindow || len(runs) == 0 {
			break
		}
		call, isCall := strings.CutPrefix(event.Stream, events.CallStream(""))
		if isCall && !seen[event.Stream] && !closesCall(&event) {
			calls = append(calls, call)
		}
		seen[event.Stream] = true
		if event.Revision == 1 {
			delete(seen, event.Stream)
		}
	}
	return calls, nil
}

// closesCall reports whether an event leaves no doubt about its call.
func closesCall(event *events.Event) bool {
	body, _ := event.Decode() // one that cannot be read closes nothing
	switch e := body.(type) {
	case events.CallSettled:
		return true
	case events.CallFinished:
		return !e.MayHaveRun
	}
	return false
}

func (d *Doubts) recoverCall(ctx context.Context, call string, lostRuns []string) error {
	story, err := d.config.Ledger.Story(ctx, call)
	if fate, _ := story.Fate(); err != nil || fate != projections.Pending || story.Started == nil || !slices.Contains(lostRuns, story.Started.Run) {
		return err
	}
	if story.Finished == nil {
		err = d.config.Ledger.Log.Append(events.CallStream(call), story.Revision, events.Encode(events.ByHub(d.config.Run), events.CallFinished{
			Call: story.Call, Outcome: events.Failed, Code: events.OperationRefused, MayHaveRun: true,
			Reason: "The Hub node was lost before the answer came.",
		}))
	}
	if errors.Is(err, events.ErrConflict) {
		return d.recoverCall(ctx, call, lostRuns)
	} else if err != nil {
		return err
	}
	started := story.Started
	return d.logDoubt(ctx, story.Call.Site, events.Doubt{Call: call, Nonce: started.Nonce, Journal: started.Journal, SentAt: started.SentAt})
}
