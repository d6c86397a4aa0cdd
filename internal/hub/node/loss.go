package node

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/checkpoint"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// errLoss marks a log that lacks events which this node has seen sealed.
var errLoss = errors.New("the event log has lost events")

const (
	maxAccounted   = 10_000
	witnessTimeout = 5 * time.Second
)

func (n *Node) history() projections.History {
	return ledger.Get(n.ledger, func(s *projections.State) projections.History { return s.History })
}

// accountsFor reports whether the log has a checkpoint's seal, has pruned it, or has declared a gap since it was made.
func (n *Node) accountsFor(ctx context.Context, c checkpoint.Checkpoint) (bool, error) {
	if !c.Time.After(n.history().GapDeclared) {
		return true, nil
	}
	sealed, err := events.HasSeal(ctx, n.ledger.Store, c.Count, events.Hash(c.Root))
	if err != nil || sealed {
		return sealed, err
	}
	return events.SealIsPruned(ctx, n.ledger.Store, c.Count)
}

// checkOwnCheckpoint refuses a log that is older than the data folder's checkpoint, or has forked from it.
// Serving such a log would bring back what was revoked, and the next seal would write over the evidence.
func (n *Node) checkOwnCheckpoint(ctx context.Context) error {
	signed, err := os.ReadFile(filepath.Join(n.DataDir, checkpoint.NewestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return n.checkLogHas(ctx, string(signed))
}

// checkLogHas returns an errLoss unless the log accounts for a checkpoint of this node's.
func (n *Node) checkLogHas(ctx context.Context, signed string) error {
	path := filepath.Join(n.DataDir, checkpoint.NewestFile)
	// Its signature is not checked, since its key's certificate may be among what was lost.
	own, err := checkpoint.Peek(signed)
	if err != nil {
		return fmt.Errorf("%s is damaged; check the log with `replay verify` and a site's checkpoints, then delete the file", path)
	}
	root := ledger.Get(n.ledger, func(s *projections.State) ed25519.PublicKey { return s.RootKey })
	if root == nil {
		return fmt.Errorf("%w: it is empty, and %s covers %d. Name the hub's store with --store, or run `hub restore`. "+
			"To start a new hub, give it a new data folder", errLoss, path, own.Count)
	}
	if own.Hub != statement.HubID(root) {
		return fmt.Errorf("%s was made by another hub than the event log's; check --store, or give this hub a new data folder", path)
	}
	accounted, err := n.accountsFor(ctx, own)
	if err != nil || accounted {
		return err
	}
	return fmt.Errorf("%w: it is shorter than %s, or differs from it. That checkpoint covers %d events, up to %s. "+
		"Put the newest log back. If it is gone, run `hub declare-gap` to go on without those events and the revocations among them",
		errLoss, path, own.Count, own.Time.Format(time.RFC3339))
}

// witnessed remembers the checkpoints that the log accounts for, since a returning fleet shows the same few.
type witnessed struct {
	mu        sync.Mutex
	accounted map[tlog.Hash]bool // by root
}

// witness logs an alarm if a site shows a checkpoint that this hub signed and the log does not account for.
// Only the hub's own signature can raise it, and it is logged once until a gap is declared.
func (n *Node) witness(site events.Ref, signed string) {
	kept, err := checkpoint.Peek(signed)
	if err != nil || len(signed) > checkpoint.MaxBytes {
		return
	}
	if err := n.checkSiteCheckpoint(site, signed, kept); err != nil {
		n.Logger.Warn("a site's checkpoint could not be compared with the log", "site", site.Name, "error", err)
	}
}

func (n *Node) checkSiteCheckpoint(site events.Ref, signed string, kept checkpoint.Checkpoint) error {
	ctx, cancel := context.WithTimeout(n.ctx, witnessTimeout)
	defer cancel()
	n.witnessed.mu.Lock()
	defer n.witnessed.mu.Unlock()
	history := n.history()
	if n.witnessed.accounted[kept.Root] || history.Loss != nil || !n.hasSigned(signed, history.Certificates) {
		return nil
	}
	accounted, err := n.accountsFor(ctx, kept)
	if err != nil {
		return err
	}
	if accounted {
		if len(n.witnessed.accounted) >= maxAccounted {
			clear(n.witnessed.accounted)
		}
		n.witnessed.accounted[kept.Root] = true
		return nil
	}
	n.Logger.Error("the event log has lost events: a site has a checkpoint that it lacks; put the newest log back, or run `hub declare-gap`",
		"site", site.Name, "events", kept.Count, "made", kept.Time)
	loss := events.LossDetected{Site: site, Checkpoint: signed, Count: kept.Count, Made: kept.Time}
	return n.ledger.Record(events.Nodes, events.ByHub(n.run), loss)
}

// hasSigned reports whether one of the certified seal keys signed a checkpoint.
func (n *Node) hasSigned(signed string, certificates []string) bool {
	var keys []note.Verifier
	for _, text := range certificates {
		certificate, err := statement.VerifyCertificate(text, n.keys.Root)
		if err != nil {
			continue
		}
		if key, err := checkpoint.Verifier(certificate.Number, certificate.Seal); err == nil {
			keys = append(keys, key)
		}
	}
	_, err := checkpoint.Open(signed, keys...)
	return err == nil
}
