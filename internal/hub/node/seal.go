package node

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/atomicfile"
	"sitehub/internal/wire/checkpoint"
)

const (
	sealInterval = 5 * time.Second
	sealTimeout  = 5 * time.Minute
)

func (n *Node) keepSealing() {
	seal := func() {
		if _, err := n.seal(); err != nil {
			n.Logger.Error("the event log could not be sealed", "error", err)
		}
	}
	seal()
	n.every(sealInterval, seal)
}

// seal signs a checkpoint over whatever is new, and returns the newest.
func (n *Node) seal() (string, error) {
	n.sealing.Lock()
	defer n.sealing.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), sealTimeout)
	defer cancel()
	// A failover to a standby that was behind takes events from under a running node.
	if last := *n.checkpoint.Load(); last != "" {
		err := n.checkLogHas(ctx, last)
		if errors.Is(err, errLoss) {
			n.fail(err)
		}
		if err != nil {
			return "", err
		}
	}
	note, err := n.ledger.Log.Seal(ctx, events.ByHub(n.run), func(count int64, root events.Hash) (string, error) {
		keys := n.keys.Current()
		return checkpoint.Checkpoint{Hub: n.keys.HubID, Count: count, Root: tlog.Hash(root), Time: time.Now()}.Sign(keys.Number, keys.Seal)
	})
	if err != nil || note == *n.checkpoint.Load() {
		return note, err
	}
	// The seal may be one whose own append failed, and no checkpoint may leave that a failover could lose.
	if err := events.Confirm(ctx, n.ledger.Store); err != nil {
		return "", err
	}
	n.checkpoint.Store(&note)
	return note, atomicfile.WriteFile(filepath.Join(n.DataDir, checkpoint.NewestFile), []byte(note), 0o644)
}
