package journal

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/google/renameio/v2/maybe"

	"sitehub/internal/rawjson"
	"sitehub/internal/statement"
)

const (
	format = 1
	// maxGrowth is how much is appended before the file is rewritten.
	maxGrowth = 4 << 20
)

// A record is one line of the file, with one of its parts set.
type record struct {
	Format  int     `json:"format,omitzero"`
	Journal string  `json:"journal,omitzero"`
	Tunnel  *tunnel `json:"tunnel,omitzero"`
	Entry   *Entry  `json:"entry,omitzero"`
	Forget  string  `json:"forget,omitzero"`
}

// Load opens the journal at path, or starts one. If lines in the middle are
// damaged it keeps the calls that it can read, as a new journal.
func Load(path string) (*Journal, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	j := &Journal{path: path, calls: map[string]*Entry{}}
	broken := false
	for line := range bytes.Lines(data) {
		r, err := rawjson.Decode[record](line)
		if r.Format > format {
			return nil, fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade Sitehub", path, r.Format, format)
		}
		if err == nil {
			j.apply(r)
		} else if bytes.HasSuffix(line, []byte("\n")) { // a last line without one was torn by a crash
			broken = true
		}
	}
	if broken || j.id == "" {
		j.id, j.tunnels = rand.Text(), nil
	}
	for _, entry := range j.calls {
		if entry.Fate == "" { // the connector stopped while it ran
			entry.Fate, entry.Ended = statement.Unknown, time.Now().UTC()
		}
	}
	return j, j.rewrite()
}

// Close closes the file.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closeFile()
}

func (j *Journal) closeFile() {
	if j.file != nil {
		_ = j.file.Close() // whatever mattered has been synced
		j.file = nil
	}
}

// record applies r and appends it. A failed write shows at the next sync.
func (j *Journal) record(r record) {
	j.apply(r)
	j.written++
	if j.file != nil {
		n, err := j.file.Write(append(rawjson.Encode(r), '\n'))
		if j.size += n; err != nil {
			j.closeFile()
		}
	}
}

// sync makes the first so many records durable. Calls that begin together share one.
func (j *Journal) sync(records int64) error {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	if j.synced >= records {
		return nil
	}
	j.mu.Lock()
	file, written, grown := j.file, j.written, j.size > maxGrowth
	j.mu.Unlock()
	if file != nil && !grown && file.Sync() == nil {
		j.synced = written
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.rewrite()
}

// rewrite replaces the file with what is in memory. Both locks are held.
func (j *Journal) rewrite() error {
	j.closeFile()
	var data []byte
	add := func(r record) { data = append(append(data, rawjson.Encode(r)...), '\n') }
	add(record{Format: format, Journal: j.id})
	for _, t := range j.tunnels {
		add(record{Tunnel: t})
	}
	for _, entry := range j.calls {
		add(record{Entry: entry})
	}
	if err := maybe.WriteFile(j.path, data, 0o600); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	j.file, j.size, j.synced = file, 0, j.written
	return nil
}
