// Package checkpoint is the signed note in which the hub commits to the first
// so many events of its log. Sites keep them, and auditors check the log by them.
package checkpoint

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const originPrefix = "sitehub/"

// Checkpoint is the root of the Merkle tree over a hub's first Count events.
type Checkpoint struct {
	Hub   string
	Count int64
	Root  tlog.Hash
}

// Sign returns the checkpoint as a note signed with a numbered seal key.
func (c Checkpoint) Sign(number int, key ed25519.PrivateKey) (string, error) {
	return SignText(fmt.Sprintf("%s%s\n%d\n%s\n", originPrefix, c.Hub, c.Count, c.Root), number, key)
}

// SignText signs any note with a seal key.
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

// OpenText returns the text of a note that one of the keys signed.
func OpenText(signed string, keys ...note.Verifier) (string, error) {
	opened, err := note.Open([]byte(signed), note.VerifierList(keys...))
	if err != nil {
		return "", errors.New("no certified seal key signed it")
	}
	return opened.Text, nil
}

// Open returns the checkpoint in a note that one of the keys signed.
func Open(signed string, keys ...note.Verifier) (Checkpoint, error) {
	text, err := OpenText(signed, keys...)
	if err != nil {
		return Checkpoint{}, err
	}
	return Parse(text)
}

// Parse reads a checkpoint without checking its signature.
func Parse(text string) (c Checkpoint, err error) {
	if _, err := fmt.Sscanf(text, originPrefix+"%s\n%d\n", &c.Hub, &c.Count); err == nil && c.Count > 0 {
		if lines := strings.Split(text, "\n"); len(lines) > 3 {
			if c.Root, err = tlog.ParseHash(lines[2]); err == nil {
				return c, nil
			}
		}
	}
	return Checkpoint{}, errors.New("it is not a Sitehub checkpoint")
}

// Split finds the signed notes in a file that a person may have saved or
// pasted: each is three lines from its origin, a blank line and a signature.
func Split(file string) (notes []string) {
	var lines []string
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, originPrefix) {
			notes, lines = append(notes, ""), nil
		}
		if line == "" || strings.HasPrefix(line, "#") || len(notes) == 0 {
			continue
		}
		if lines = append(lines, line); len(lines) == 4 {
			notes[len(notes)-1] = strings.Join(lines[:3], "\n") + "\n\n" + line + "\n"
		}
	}
	return notes
}
