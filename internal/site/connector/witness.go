package connector

import (
	"path/filepath"

	"sitehub/internal/wire/checkpoint"
)

// newestCheckpoint returns the last one that the site kept, or "". By it the hub can tell that its log has lost events.
func (c *Connector) newestCheckpoint() string {
	history, _ := checkpoint.ReadHistory(filepath.Join(c.Dir, CheckpointsFile)) // keeping the next one reports what is wrong
	if len(history) == 0 {
		return ""
	}
	note := history[len(history)-1].Note
	if len(note) > checkpoint.MaxBytes {
		return "" // a damaged file must not make the hello too large to be taken
	}
	return note
}
