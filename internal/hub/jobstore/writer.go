package jobstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/readcap"
	"sitehub/projections"
)

const (
	// maxSheetBytes bounds the distinct answers of one job.
	maxSheetBytes = 64 << 20
	// maxAnswerBytes is what is kept of one answer; encrypted, it fits one append.
	maxAnswerBytes = 512 << 10
	// maxPartBytes leaves room for the largest answer's members and a tally.
	maxPartBytes = maxAnswerBytes + 32<<10
	visitBytes   = 32
)

// ErrFull says that a job can keep no more answers.
var ErrFull = errors.New("its distinct answers reached the limit of 64 MiB for one job")

// A Writer adds sites' outcomes to a sheet. After an error it must be opened again.
type Writer struct {
	stream  *stream
	sites   []projections.JobSite
	places  map[events.Hash]int // of the distinct answers
	bytes   int
	tally   events.JobTally
	part    projections.Sheet // not yet stored
	pending int               // its bytes
}

// Open returns a job's sheet as it is, and a Writer that goes on from there.
func (s Store) Open(ctx context.Context, job projections.Job) (*projections.Sheet, *Writer, error) {
	stream := s.stream(job)
	sheet, err := stream.read(ctx)
	if err != nil {
		return nil, nil, err
	}
	w := &Writer{stream: stream, sites: sheet.Sites, places: map[events.Hash]int{}, tally: events.JobTally{Counts: map[events.Outcome]int{}}}
	for place, answer := range sheet.Answers {
		w.places[answer.Digest], w.bytes = place, w.bytes+len(rawjson.Encode(answer))
	}
	for _, visit := range sheet.Visits {
		w.count(sheet.Answers[visit.Answer].Outcome)
	}
	return sheet, w, nil
}

func (w *Writer) count(outcome events.Outcome) {
	w.tally.Finished++
	w.tally.Counts[outcome]++
}

// Finished is the number of sites with an outcome, stored or about to be.
func (w *Writer) Finished() int { return w.tally.Finished }

// Add notes the outcome at the site with a place in the sheet. Flush makes it durable.
func (w *Writer) Add(site int, result calllog.Result) error {
	answer, size := answerOf(w.sites[site].Label, result), 0
	place, known := w.places[answer.Digest]
	if !known {
		size = len(rawjson.Encode(answer))
	}
	if full := w.bytes+size > maxSheetBytes; full || w.pending+size > maxPartBytes {
		if err := w.Flush(); err != nil {
			return err
		} else if full {
			return ErrFull
		}
	}
	if !known {
		place = len(w.places)
		w.places[answer.Digest], w.part.Answers = place, append(w.part.Answers, answer)
	}
	w.part.Visits = append(w.part.Visits, projections.Visit{Site: site, Answer: place})
	w.bytes, w.pending = w.bytes+size, w.pending+size+visitBytes
	w.count(answer.Outcome)
	return nil
}

// Flush stores what has been added.
func (w *Writer) Flush() error {
	if len(w.part.Visits) == 0 {
		return nil
	}
	part := w.stream.part(w.part)
	w.part, w.pending = projections.Sheet{}, 0
	return w.stream.append(part, w.stream.event(tallyType, rawjson.Encode(w.tally)))
}

// answerOf takes out of a result what would set equal ones apart: the site's
// label and the call's id in a refusal, the order of members in an answer.
func answerOf(label string, result calllog.Result) projections.JobAnswer {
	answer := projections.JobAnswer{Outcome: result.Outcome}
	if refusal := result.Refusal; refusal != nil {
		anySite := strings.NewReplacer("'"+label+"'", projections.AnySite).Replace
		answer.Message, answer.Detail = anySite(refusal.Message), anySite(refusal.Detail)
		if refusal.MayHaveRun {
			answer.Message += " The call may still have run; it only reads."
		}
	} else if result.Answer != nil {
		answer.Result = rawjson.Canonical(result.Answer)
	}
	if answer.Digest = sha256.Sum256(rawjson.Encode(answer)); answer.Result != nil {
		answer.Result = readcap.Cut(result.Answer, maxAnswerBytes)
	}
	return answer
}
