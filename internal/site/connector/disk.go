package connector

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"sitehub/internal/rawjson"
)

const (
	diskPoll = 10 * time.Second
	// probeBytes is room for some hundred lines of the journal. They are never synced, so they wear out no flash card.
	probeBytes = 32 << 10
)

// probeDisk returns why dir takes no more files, or "". Writing one also finds a quota or a disk gone read-only, as free space would not.
func probeDisk(dir string) string {
	probe, err := os.CreateTemp(dir, ".probe-*")
	if err == nil {
		_, err = probe.Write(make([]byte, probeBytes))
		err = errors.Join(err, probe.Close())
		_ = os.Remove(probe.Name()) // a scanner may have it open, which says nothing of the disk
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err.Error()
	}
	return ""
}

// watchDisk has the hub told when the site's folder stops or starts taking writes.
func (c *Connector) watchDisk(ctx context.Context) {
	news := newPacer(c.healthBytes, func() { signal(c.offerDue) })
	for ticks := time.Tick(diskPoll); ; {
		if c.noteDisk(probeDisk(c.Dir)) {
			news.changed(len(rawjson.Encode(c.reconsider().report)))
		}
		select {
		case <-ticks:
		case <-c.diskDue:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Connector) noteDisk(problem string) (changed bool) {
	c.offering.Lock()
	defer c.offering.Unlock()
	switch problem {
	case c.condition.DiskError:
		return false
	case "":
		c.Logger.Info("the site's folder takes writes again")
	default:
		c.Logger.Error("the site's folder takes no writes, so nothing that may change something can run", "reason", problem)
	}
	c.condition.DiskError = problem
	return true
}
