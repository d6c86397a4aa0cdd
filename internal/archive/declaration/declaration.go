// Package declaration is the signed note in which the hub says which events a
// pruning takes. It is logged, and is also the seal of their segment.
package declaration

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"sitehub/events"
	"sitehub/internal/wire/checkpoint"
)

const (
	originPrefix = "sitehub-pruning/"
	archived     = "archived"
	discarded    = "discarded"
	lineCount    = 6
)

// SegmentSuffix ends the name of every segment.
const SegmentSuffix = ".jsonl.zst"

var errMalformed = errors.New("it is not the declaration of a pruning")

// A Declaration lists the events of one segment.
type Declaration struct {
	Hub string
	// Before is later than each of the events, and than all that precede them in the log.
	Before time.Time
	// Directory is a revision that the directory stream had reached.
	Directory int64
	Archived  bool
	// Root is that of a Merkle tree over just these events' headers.
	Root events.Hash
	Runs []Run // in order, and at least one
}

// A Run is consecutive events, by their numbers in the log.
type Run struct{ First, Last int64 }

// Count returns how many events are declared.
func (d *Declaration) Count() (count int64) {
	for _, run := range d.Runs {
		count += run.Last - run.First + 1
	}
	return count
}

// Last returns the number of the last event declared.
func (d *Declaration) Last() int64 { return d.Runs[len(d.Runs)-1].Last }

// Cover sets the Runs and the Root to those of some events, whose Positions are their numbers.
func (d *Declaration) Cover(log []events.Event) {
	var tree events.Tree
	d.Runs = nil
	for i := range log {
		tree.Add(log[i].Hash())
		number := int64(log[i].Position)
		if i > 0 && d.Last() == number-1 {
			d.Runs[len(d.Runs)-1].Last = number
		} else {
			d.Runs = append(d.Runs, Run{number, number})
		}
	}
	d.Root = tree.Root()
}

func (d *Declaration) text() string {
	fate := discarded
	if d.Archived {
		fate = archived
	}
	runs := make([]string, len(d.Runs))
	for i, run := range d.Runs {
		runs[i] = fmt.Sprintf("%d-%d", run.First, run.Last)
	}
	before := d.Before.UTC().Format(time.RFC3339Nano)
	return fmt.Sprintf("%s%s\n%s\n%d\n%s\n%s\n%s\n", originPrefix, d.Hub, before, d.Directory, fate, d.Root, strings.Join(runs, " "))
}

// SegmentName returns the name of the file that holds the events. Names sort by their first event.
func (d *Declaration) SegmentName() string {
	sum := sha256.Sum256([]byte(d.text()))
	return fmt.Sprintf("%012d-%012d-%x%s", d.Runs[0].First, d.Last(), sum[:8], SegmentSuffix)
}

// Sign returns the declaration as a note signed with a numbered seal key.
func (d *Declaration) Sign(number int, key ed25519.PrivateKey) (string, error) {
	return checkpoint.SignText(d.text(), number, key)
}

// Open returns the declaration in a note that one of the keys signed.
func Open(signed string, keys ...note.Verifier) (Declaration, error) {
	if _, err := note.Open([]byte(signed), note.VerifierList(keys...)); err != nil {
		return Declaration{}, errors.New("no certified seal key signed its declaration")
	}
	return Peek(signed)
}

// Peek reads a declaration without checking its signature. It takes only the spelling that Sign writes.
func Peek(signed string) (Declaration, error) {
	text, _, _ := strings.Cut(signed, "\n\n")
	lines := strings.Split(text, "\n")
	if len(lines) != lineCount {
		return Declaration{}, errMalformed
	}
	// A part that cannot be read is written back differently, which the last check finds.
	d := Declaration{Hub: strings.TrimPrefix(lines[0], originPrefix), Archived: lines[3] == archived}
	d.Before, _ = time.Parse(time.RFC3339Nano, lines[1])
	d.Directory, _ = strconv.ParseInt(lines[2], 10, 64)
	_ = d.Root.UnmarshalText([]byte(lines[4]))
	var end int64
	for field := range strings.SplitSeq(lines[5], " ") {
		first, last, _ := strings.Cut(field, "-")
		var run Run
		run.First, _ = strconv.ParseInt(first, 10, 60)
		run.Last, _ = strconv.ParseInt(last, 10, 60)
		if run.First <= end || run.Last < run.First {
			return Declaration{}, errMalformed
		}
		d.Runs = append(d.Runs, run)
		end = run.Last
	}
	if d.text() != text+"\n" {
		return Declaration{}, errMalformed
	}
	return d, nil
}
