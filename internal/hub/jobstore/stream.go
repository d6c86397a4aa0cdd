package jobstore

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

func sheetStream(jobID string) string { return events.PassingStream(events.JobStream(jobID)) }

// A stream is one job's sheet in the store. It appends at the revision that it
// has read or written, so of two nodes that think a job theirs only one can write.
type stream struct {
	ledger   *ledger.Ledger
	job      projections.Job
	cipher   cipher.AEAD
	revision int64
}

func (s Store) stream(job projections.Job) *stream {
	// These fail only for sizes other than the ones given.
	key, _ := hkdf.Key(sha256.New, s.Keys.Current().Secret, nil, "sitehub job sheet "+job.ID, 32)
	block, _ := aes.NewCipher(key)
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return &stream{ledger: s.Ledger, job: job, cipher: gcm}
}

// encrypted is the body of a part.
type encrypted struct {
	Sheet []byte `json:"sheet"`
}

func (s *stream) part(part projections.Sheet) events.Event {
	return s.event(partType, rawjson.Encode(encrypted{s.cipher.Seal(nil, nil, rawjson.Encode(part), nil)}))
}

func (s *stream) event(kind string, body []byte) events.Event {
	return events.Passing(kind, body, time.Duration(s.job.LifeSeconds)*time.Second)
}

func (s *stream) append(batch ...events.Event) error {
	if err := s.ledger.Log.Append(sheetStream(s.job.ID), s.revision, batch...); err != nil {
		return fmt.Errorf("storing the sheet of job %s: %w", s.job.ID, err)
	}
	s.revision += int64(len(batch))
	return nil
}

func (s *stream) read(ctx context.Context) (*projections.Sheet, error) {
	sheet := &projections.Sheet{}
	for event, err := range s.ledger.Store.ReadStream(ctx, sheetStream(s.job.ID), 0) {
		if err == nil && event.Revision != s.revision+1 {
			return nil, ErrGone // its first parts expire first
		}
		if s.revision++; err == nil && event.Type == partType {
			err = s.addPart(sheet, event.Body)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the sheet of job %s: %w", s.job.ID, err)
		}
	}
	if s.revision == 0 {
		return nil, ErrGone
	}
	return sheet, nil
}

func (s *stream) addPart(sheet *projections.Sheet, body []byte) error {
	stored, err := rawjson.Decode[encrypted](body)
	if err != nil {
		return err
	}
	text, err := s.cipher.Open(nil, nil, stored.Sheet, nil)
	if err != nil {
		return err
	}
	part, err := rawjson.Decode[projections.Sheet](text)
	sheet.Add(part)
	return err
}
