package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/node"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/checkpoint"
	"sitehub/projections"
)

// Gap says where a log ended when its gap was declared.
type Gap struct {
	Events int64
	Until  time.Time
	// KeyNumber is that of the working keys which the hub will use.
	KeyNumber int
}

// DeclareGap lets a stopped hub go on from a log that has lost its end, as if that log had been restored from a backup.
func DeclareGap(ctx context.Context, at Place, revokeTokens bool) (Gap, error) {
	// Opening it for writing would make a log where there is none.
	existing, err := at.Store.OpenReadOnly(ctx)
	if err != nil {
		return Gap{}, err
	}
	if err := errors.Join(audit.CheckFinished(ctx, existing), existing.Close()); err != nil {
		return Gap{}, err
	}
	unlock, err := node.LockDataDir(at.DataDir)
	if err != nil {
		return Gap{}, err
	}
	defer unlock() //nolint:errcheck // the process is about to end
	store, release, err := at.Store.OpenLocked(ctx)
	if err != nil {
		return Gap{}, err
	}
	defer release() //nolint:errcheck // what was appended is durable
	return declare(ctx, store, at, "declare-gap", revokeTokens)
}

// declare appends a signed gap to the log, and issues an admin token, since the last one may have been lost in it.
func declare(ctx context.Context, store events.Store, at Place, run string, revokeTokens bool) (Gap, error) {
	keys, err := keyring.Open(at.KeysDir)
	if err != nil {
		return Gap{}, err
	}
	l, err := ledger.Open(ctx, store)
	if err != nil {
		return Gap{}, err
	}
	defer l.Close()
	if !ledger.Get(l, func(s *projections.State) bool { return keys.Root.Equal(s.RootKey) }) {
		return Gap{}, fmt.Errorf("the store holds no log of the hub whose keys are in %s", at.KeysDir)
	}
	hub := &manage.Hub{Ledger: l, Keys: keys, Run: run}
	by := events.ByHub(run)
	// No hub starts on the unfinished log of a restore.
	if at.Store.Shared() && audit.CheckFinished(ctx, store) == nil {
		if err := node.CheckStopped(ctx, l, by, at.DataDir); err != nil {
			return Gap{}, err
		}
	}
	gap, err := appendGap(ctx, hub, by)
	if err != nil {
		return Gap{}, err
	}
	if revokeTokens {
		if _, err := l.Change(events.Credentials, by, manage.RevokeEverything); err != nil {
			return Gap{}, err
		}
	}
	if err := node.WriteAdminToken(hub, at.DataDir); err != nil {
		return Gap{}, err
	}
	return gap, setCheckpointAside(at.DataDir)
}

func appendGap(ctx context.Context, hub *manage.Hub, by events.Cause) (Gap, error) {
	runs := ledger.Get(hub.Ledger, func(s *projections.State) int64 { return s.Revision(events.Nodes) })
	keys := hub.Keys.Current()
	gap := Gap{KeyNumber: keys.Number}
	var tree events.Tree
	for event, err := range hub.Ledger.Store.Read(ctx, events.Query{NoBodies: true, Omissions: true}) {
		if err == nil && event.Omitted != nil {
			err = tree.GraftAll(event.Omitted)
		}
		if err != nil {
			return Gap{}, err
		}
		if event.Omitted != nil {
			continue
		}
		tree.Add(event.Hash())
		if event.Type != "RollCalled" { // which this command may just have written
			gap.Until = event.Time
		}
	}
	gap.Events = tree.Count
	end := checkpoint.Checkpoint{Hub: hub.Keys.HubID, Count: tree.Count, Root: tlog.Hash(tree.Root()), Time: time.Now()}
	declaration, err := end.Declare(keys.Number, keys.Seal)
	if err != nil {
		return Gap{}, err
	}
	if err := hub.Ledger.CatchUp(); err != nil {
		return Gap{}, err
	}
	// The declaration's key has to be certified in the log before it.
	if _, err := hub.ReloadKeys(by); err != nil {
		return Gap{}, err
	}
	_, err = hub.Ledger.Change(events.Directory, by, func(s *projections.State) ([]events.Body, error) {
		if s.Revision(events.Nodes) != runs {
			return nil, errors.New("a hub started on this store meanwhile; stop every node, and try again")
		}
		return []events.Body{events.HubRestored{Declaration: declaration, Until: gap.Until}}, nil
	})
	return gap, err
}

// setCheckpointAside keeps the evidence of what was lost from being written over by the next seal.
func setCheckpointAside(dataDir string) error {
	path := filepath.Join(dataDir, checkpoint.NewestFile)
	err := os.Rename(path, fmt.Sprint(path, ".before-gap-", time.Now().Unix()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
