package jobstore

import (
	"context"
	"crypto/cipher"
	"fmt"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// The stored form of a record. Each append is a part and a tally, so the
// stream's last event says how far the job has come.
const (
	partType   = "JobSheetPart"
	tallyType  = "JobTally"
	keyPurpose = "sitehub job sheet "
)

type partBody struct {
	Encrypted []byte `json:"sheet"`
}

type tallyBody struct {
	events.JobTally
	Bytes int64 `json:"bytes,omitzero"` // of all the parts so far, before encryption
}

// A stream is one job's record in the store. It appends at the revision that it
// has read or written, so of two nodes that think a job theirs only one can write.
type stream struct {
	ledger *ledger.Ledger
	keys   *keyring.Ring
	job    projections.Job
	name   string

	revision int64
	bytes    int64 // of the parts up to that revision, before encryption
}

// RecordStream holds the record of a job or a rollout.
func RecordStream(id string) string { return events.PassingStream(events.JobStream(id)) }

func (s *Store) stream(job projections.Job) *stream {
	return &stream{ledger: s.ledger, keys: s.keys, job: job, name: RecordStream(job.ID)}
}

func (s *stream) cipher() cipher.AEAD { return s.keys.Cipher(keyPurpose + s.job.ID) }

// append stores the next part, and the tally that includes it.
func (s *stream) append(part projections.JobRecord, tally events.JobTally) error {
	text := rawjson.Encode(part)
	bytes := s.bytes + int64(len(text))
	// A late part expires with the job, because the limits on stored answers count it only until then.
	life := max(time.Until(s.job.Expires), time.Millisecond)
	batch := []events.Event{
		events.Passing(partType, rawjson.Encode(partBody{s.cipher().Seal(nil, nil, text, nil)}), life),
		events.Passing(tallyType, rawjson.Encode(tallyBody{tally, bytes}), life),
	}
	if err := s.ledger.Log.Append(s.name, s.revision, batch...); err != nil {
		return fmt.Errorf("storing the answers of job %s: %w", s.job.ID, err)
	}
	s.revision += int64(len(batch))
	s.bytes = bytes
	return nil
}

func (s *stream) lastTally(ctx context.Context) (tallyBody, error) {
	last, err := s.ledger.Store.Last(ctx, s.name)
	if err != nil || last.Type != tallyType {
		return tallyBody{}, err
	}
	return rawjson.Decode[tallyBody](last.Body)
}

// readInto adds the parts past the stream's revision to the record that holds those before.
// After an error it can be called again.
func (s *stream) readInto(ctx context.Context, record *projections.JobRecord) error {
	gcm := s.cipher()
	for event, err := range s.ledger.Store.ReadStream(ctx, s.name, s.revision) {
		if err != nil {
			return fmt.Errorf("reading the answers of job %s: %w", s.job.ID, err)
		}
		if event.Revision != s.revision+1 {
			return ErrGone // its first parts expire first
		}
		if event.Type == partType {
			part, bytes, err := decrypt(gcm, event.Body)
			if err != nil {
				return fmt.Errorf("decrypting the answers of job %s: %w", s.job.ID, err)
			}
			record.Add(part)
			s.bytes += int64(bytes)
		}
		s.revision++
	}
	if s.revision == 0 {
		return ErrGone
	}
	return nil
}

func decrypt(gcm cipher.AEAD, body []byte) (part projections.JobRecord, bytes int, _ error) {
	stored, err := rawjson.Decode[partBody](body)
	if err != nil {
		return part, 0, err
	}
	text, err := gcm.Open(nil, nil, stored.Encrypted, nil)
	if err != nil {
		return part, 0, err
	}
	part, err = rawjson.Decode[projections.JobRecord](text)
	return part, len(text), err
}
