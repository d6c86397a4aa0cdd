package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/atomicfile"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

const (
	// rollCallWait is how long a run has to show that it is alive before a newcomer takes its place.
	rollCallWait = 6 * time.Second
	rollCallPoll = 50 * time.Millisecond
)

// callRoll asks through the log whether any of these runs is alive, and returns the first that answers.
// The log is the one way to reach a hub that has no node address, and every store can carry the question.
func callRoll(ctx context.Context, l *ledger.Ledger, by events.Cause, runs []string, wait time.Duration) (*events.RunAnswered, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	seen := ledger.Get(l, func(s *projections.State) int64 { return s.Revision(events.Nodes) })
	if err := l.Record(events.Nodes, by, events.RollCalled{Runs: runs, Host: hostname()}); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(wait)
	for {
		overdue := time.Now().After(deadline)
		answers, err := readNodes[events.RunAnswered](ctx, l.Store, &seen)
		if err != nil {
			return nil, err
		}
		for _, answer := range answers {
			if slices.Contains(runs, answer.Run) {
				return &answer, nil
			}
		}
		if overdue {
			return nil, nil
		}
		time.Sleep(rollCallPoll)
	}
}

// readNodes returns the events of one type in the nodes stream after the revision seen, which it moves on.
func readNodes[B events.Body](ctx context.Context, store events.Store, seen *int64) (found []B, _ error) {
	revision := *seen
	for event, err := range store.ReadStream(ctx, events.Nodes, revision) {
		if err != nil {
			return nil, err
		}
		revision = event.Revision
		body, err := event.Decode()
		if err != nil && !errors.Is(err, events.ErrUnknownType) {
			return nil, err
		}
		if wanted, ok := body.(B); ok {
			found = append(found, wanted)
		}
	}
	*seen = revision
	return found, nil
}

// answerRollCalls answers those after the revision seen, until the node stops.
func (n *Node) answerRollCalls(seen int64) {
	n.every(reviewInterval, func() {
		if ledger.Get(n.ledger, func(s *projections.State) int64 { return s.Revision(events.Nodes) }) <= seen {
			return
		}
		calls, err := readNodes[events.RollCalled](n.ctx, n.ledger.Store, &seen)
		asking := slices.IndexFunc(calls, func(call events.RollCalled) bool { return slices.Contains(call.Runs, n.run) })
		if asking >= 0 {
			n.Logger.Warn("another hub asked whether this one is running", "host", calls[asking].Host)
			err = n.ledger.Record(events.Nodes, events.ByHub(n.run), events.RunAnswered{Run: n.run, Host: hostname()})
		}
		if err != nil && n.ctx.Err() == nil {
			n.Logger.Error("a roll call could not be answered", "error", err)
		}
	})
}

// findAlive returns one of the runs, given with their addresses, that is still alive on a shared store.
// The run that last held dataDir is not asked, so that a restart after a kill does not wait.
func findAlive(ctx context.Context, l *ledger.Ledger, by events.Cause, dataDir string, runs map[string]string) (*events.RunAnswered, error) {
	last, _ := os.ReadFile(filepath.Join(dataDir, runFile)) // without it, every run is asked
	asked := slices.DeleteFunc(slices.Sorted(maps.Keys(runs)), func(run string) bool { return string(last) == runNote(dataDir, run) })
	return callRoll(ctx, l, by, asked, rollCallWait)
}

// CheckStopped returns an error if any hub is running on a shared store. The caller holds the lock of dataDir.
func CheckStopped(ctx context.Context, l *ledger.Ledger, by events.Cause, dataDir string) error {
	alive, err := findAlive(ctx, l, by, dataDir, ledger.Get(l, (*projections.State).RunAddresses))
	if alive != nil {
		return fmt.Errorf("a hub on %s is running on this store; stop every node first", alive.Host)
	}
	return err
}

// runNote ties a run to a folder on a host, so that a copy of the folder says nothing of the run.
func runNote(dataDir, run string) string {
	absolute, _ := filepath.Abs(dataDir) // it fails only without a working directory, where no folder could be locked
	return strings.Join([]string{run, hostname(), absolute, ""}, "\n")
}

func (n *Node) noteRun() error {
	return atomicfile.WriteFile(filepath.Join(n.DataDir, runFile), []byte(runNote(n.DataDir, n.run)), 0o644)
}

func hostname() string {
	name, _ := os.Hostname() // a host may have none
	return name
}
