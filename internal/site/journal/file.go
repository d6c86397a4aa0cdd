package journal

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"time"

	"sitehub/internal/atomicfile"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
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

// A line holds a record and a checksum over it and all before it, which shows a line changed or lost.
type line struct {
	Check  uint32        `json:"check"`
	Record rawjson.Value `json:"record"`
}

func (j *Journal) appendLine(data []byte, r record) []byte {
	encoded := rawjson.Encode(r)
	j.check = crc32.Update(j.check, crc32.IEEETable, encoded)
	return append(append(data, rawjson.Encode(line{j.check, encoded})...), '\n')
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
	for text := range bytes.Lines(data) {
		l, _ := rawjson.Decode[line](text) // without a Record if it is damaged
		r, err := rawjson.Decode[record](l.Record)
		if r.Format > format {
			return nil, fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade Sitehub", path, r.Format, format)
		}
		if err == nil && l.Check == crc32.Update(j.check, crc32.IEEETable, l.Record) {
			j.apply(r)
		} else if bytes.HasSuffix(text, []byte("\n")) { // a last line without one was torn by a crash
			broken = true
		}
		j.check = l.Check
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
		n, err := j.file.Write(j.appendLine(nil, r))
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
	j.check = 0
	data := j.appendLine(nil, record{Format: format, Journal: j.id})
	for _, entry := range j.calls {
		data = j.appendLine(data, record{Entry: entry})
	}
	// Last, so that a file cut short never shows a tunnel retired without its calls.
	for _, t := range j.tunnels {
		data = j.appendLine(data, record{Tunnel: t})
	}
	if err := atomicfile.WriteFile(j.path, data, 0o600); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	j.file, j.size, j.synced = file, 0, j.written
	return nil
}
