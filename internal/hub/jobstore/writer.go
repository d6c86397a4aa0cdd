package jobstore

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/readcap"
	"sitehub/projections"
)

const (
	// maxAnswerBytes is what is kept of one answer; encrypted, it fits one append.
	maxAnswerBytes = 512 << 10
	// maxPartBytes leaves room for the largest answer's members and a tally.
	maxPartBytes = maxAnswerBytes + 32<<10
	// siteAnswerBytes is at least the size of a projections.SiteAnswer.
	siteAnswerBytes = 32
)

// ErrFull says that a job can keep no more answers.
var ErrFull = fmt.Errorf("its distinct answers reached the limit of %d MiB for one job", projections.MaxJobBytes>>20)

// A SiteResult is what a job came to at the site with an index in its record.
type SiteResult struct {
	Site int
	calllog.Result
}

// A Writer adds sites' outcomes to a job's record. After an error it must be opened again.
type Writer struct {
	stream      *stream
	sites       []projections.JobSite
	indexes     map[events.Hash]int // of the distinct answers in the record
	answerBytes int                 // of the distinct answers
	limit       int                 // on answerBytes
	tally       events.JobTally

	part      projections.JobRecord // not yet stored
	partBytes int
}

// Open returns a job's record as it is, and a Writer that goes on from there.
func (s *Store) Open(ctx context.Context, job projections.Job) (*projections.JobRecord, *Writer, error) {
	stream := s.stream(job)
	record := &projections.JobRecord{}
	if err := stream.readInto(ctx, record); err != nil {
		return nil, nil, err
	}
	w := &Writer{stream: stream, sites: record.Sites, indexes: map[events.Hash]int{}, limit: projections.MaxJobBytes}
	w.tally.Counts = map[events.Outcome]int{}
	for index, answer := range record.Answers {
		w.indexes[answer.Digest] = index
		w.answerBytes += len(rawjson.Encode(answer))
	}
	for _, given := range record.Visits {
		w.count(record.Answers[given.Answer].Outcome)
	}
	return record, w, nil
}

// Write makes results durable, in as few appends as they fit. With ErrFull, those that had room are stored.
func (w *Writer) Write(ctx context.Context, results ...SiteResult) error {
	for _, result := range results {
		if err := w.add(ctx, result); err != nil {
			return err
		}
	}
	return w.flush(ctx)
}

func (w *Writer) add(ctx context.Context, result SiteResult) error {
	answer := answerOf(w.sites[result.Site].Label, result.Result)
	index, known := w.indexes[answer.Digest]
	size := 0
	if !known {
		size = len(rawjson.Encode(answer))
	}
	full := w.answerBytes+size > w.limit
	if full || w.partBytes+size > maxPartBytes {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	if full {
		return ErrFull
	}
	if !known {
		index = len(w.indexes)
		w.indexes[answer.Digest] = index
		w.part.Answers = append(w.part.Answers, answer)
	}
	w.part.Visits = append(w.part.Visits, projections.SiteAnswer{Site: result.Site, Answer: index})
	w.answerBytes += size
	w.partBytes += size + siteAnswerBytes
	w.count(answer.Outcome)
	return nil
}

func (w *Writer) count(outcome events.Outcome) {
	w.tally.Finished++
	w.tally.Counts[outcome]++
}

func (w *Writer) flush(ctx context.Context) error {
	if len(w.part.Visits) == 0 {
		return nil
	}
	// What is stored after a job's end is never shown, and no limit counts it.
	if err := ctx.Err(); err != nil {
		return err
	}
	part := w.part
	w.part = projections.JobRecord{}
	w.partBytes = 0
	return w.stream.append(part, w.tally)
}

// answerOf takes out of a result what would set equal ones apart: the site's
// label and the call's id in a refusal, the order of members in an answer.
func answerOf(label string, result calllog.Result) projections.JobAnswer {
	answer := projections.JobAnswer{Outcome: result.Outcome}
	if refusal := result.Refusal; refusal != nil {
		answer.Message = strings.ReplaceAll(refusal.Message, "'"+label+"'", projections.AnySite)
		answer.Detail = strings.ReplaceAll(refusal.Detail, "'"+label+"'", projections.AnySite)
		if refusal.MayHaveRun {
			answer.Message += " The call may still have run; it only reads."
		}
	} else if result.Answer != nil {
		answer.Result = rawjson.Canonical(result.Answer)
	}
	answer.Digest = sha256.Sum256(rawjson.Encode(answer))
	if answer.Result != nil {
		answer.Result = readcap.Cut(result.Answer, maxAnswerBytes)
	}
	return answer
}
