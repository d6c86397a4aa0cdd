// Package checkpoint is the signed note in which the hub commits to the first
// so many events of its log. Sites keep them, and auditors check the log by them.
package checkpoint

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const originPrefix = "sitehub/"

// MaxBytes bounds a signed checkpoint.
const MaxBytes = 1 << 10

// NewestFile is where a hub's data folder holds its newest checkpoint, which shows a log whose end was cut off.
const NewestFile = "checkpoint"

// Checkpoint is the root of the Merkle tree over a hub's first Count events.
type Checkpoint struct {
	Hub   string
	Count int64
	Root  tlog.Hash
	Time  time.Time
}

func (c Checkpoint) text() string {
	return fmt.Sprintf("%s%s\n%d\n%s\n%s\n", originPrefix, c.Hub, c.Count, c.Root, c.Time.UTC().Format(time.RFC3339Nano))
}

// restored is the extra line that makes a checkpoint a declaration of a restore.
const restored = "restored from a backup: the events that followed these are lost\n"

// Declare signs that the log was restored to this checkpoint, at its Time.
func (c Checkpoint) Declare(number int, key ed25519.PrivateKey) (string, error) {
	return SignText(c.text()+restored, number, key)
}

// OpenDeclaration is Open for the note that Declare returns.
func OpenDeclaration(signed string, keys ...note.Verifier) (Checkpoint, error) {
	c, err := Open(signed, keys...)
	if err == nil && !strings.HasPrefix(signed, c.text()+restored) {
		err = errors.New("it does not declare a restore")
	}
	return c, err
}

// Sign returns the checkpoint as a note signed with a numbered seal key.
func (c Checkpoint) Sign(number int, key ed25519.PrivateKey) (string, error) {
	return SignText(c.text(), number, key)
}

// SignText returns lines of text as a note signed with a numbered seal key.
func SignText(text string, number int, key ed25519.PrivateKey) (string, error) {
	verifier, err := Verifier(number, key.Public().(ed25519.PublicKey))
	if err != nil {
		return "", err
	}
	signed, err := note.Sign(&note.Note{Text: text}, signer{verifier, key})
	return string(signed), err
}

type signer struct {
	note.Verifier
	key ed25519.PrivateKey
}

func (s signer) Sign(message []byte) ([]byte, error) { return ed25519.Sign(s.key, message), nil }

// Verifier checks notes signed with a numbered seal key.
func Verifier(number int, key ed25519.PublicKey) (note.Verifier, error) {
	encoded, err := note.NewEd25519VerifierKey("sitehub-seal-"+strconv.Itoa(number), key)
	if err != nil {
		return nil, err
	}
	return note.NewVerifier(encoded)
}

// Open returns the checkpoint in a note that one of the keys signed.
func Open(signed string, keys ...note.Verifier) (Checkpoint, error) {
	opened, err := note.Open([]byte(signed), note.VerifierList(keys...))
	if err != nil {
		return Checkpoint{}, errors.New("no certified seal key signed it")
	}
	return Peek(opened.Text)
}

// Peek reads a checkpoint without checking its signature.
func Peek(text string) (c Checkpoint, err error) {
	if _, err := fmt.Sscanf(text, originPrefix+"%s\n%d\n", &c.Hub, &c.Count); err == nil && c.Count > 0 {
		if lines := strings.Split(text, "\n"); len(lines) > 4 {
			var badTime error
			c.Root, err = tlog.ParseHash(lines[2])
			if c.Time, badTime = time.Parse(time.RFC3339Nano, lines[3]); err == nil && badTime == nil {
				return c, nil
			}
		}
	}
	return Checkpoint{}, errors.New("it is not a Sitehub checkpoint")
}

// BySize returns notes in the order of how many events they cover.
func BySize(notes []string) []string {
	count := func(signed string) int64 {
		c, _ := Peek(signed)
		return c.Count
	}
	return slices.SortedStableFunc(slices.Values(notes), func(a, b string) int { return cmp.Compare(count(a), count(b)) })
}

// Split finds the signed notes in a file that a person may have saved or
// pasted: each runs from its origin to its signatures.
func Split(file string) (notes []string) {
	var lines []string
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, originPrefix) {
			notes, lines = append(notes, ""), nil
		}
		if line == "" || strings.HasPrefix(line, "#") || len(notes) == 0 {
			continue
		}
		if !strings.HasPrefix(line, "— ") {
			lines = append(lines, line)
		} else if last := &notes[len(notes)-1]; *last == "" {
			*last = strings.Join(lines, "\n") + "\n\n" + line + "\n"
		} else {
			*last += line + "\n"
		}
	}
	return notes
}
