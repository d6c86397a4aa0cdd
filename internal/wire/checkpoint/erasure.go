package checkpoint

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// erasureTitle cannot start a checkpoint, so neither passes for the other.
const erasureTitle = "sitehub erasure 1"

// An Erasure is the hub's word for what is left of some erased events. It holds only hashes, so it can go to anyone.
type Erasure struct {
	Hub        string
	Account    tlog.Hash // of the body that says who erased what, and why
	Remainders []tlog.Hash
}

// Sign returns the erasure as a note signed with a numbered seal key.
func (e Erasure) Sign(number int, key ed25519.PrivateKey) (string, error) {
	text := fmt.Appendf(nil, "%s\n%s\n%s\n", erasureTitle, e.Hub, e.Account)
	for _, remainder := range e.Remainders {
		text = fmt.Appendln(text, remainder)
	}
	return SignText(string(text), number, key)
}

// OpenErasure returns the erasure in a note that one of the keys signed.
func OpenErasure(signed string, keys ...note.Verifier) (Erasure, error) {
	if _, err := note.Open([]byte(signed), note.VerifierList(keys...)); err != nil {
		return Erasure{}, errors.New("no certified seal key signed it")
	}
	return PeekErasure(signed)
}

// PeekErasure reads an erasure without checking its signature.
func PeekErasure(signed string) (Erasure, error) {
	notOne := errors.New("it does not declare an erasure")
	text, _, _ := strings.Cut(signed, "\n\n")
	lines := strings.Split(text, "\n")
	if len(lines) < 3 || lines[0] != erasureTitle {
		return Erasure{}, notOne
	}
	var hashes []tlog.Hash
	for _, line := range lines[2:] {
		hash, err := tlog.ParseHash(line)
		if err != nil {
			return Erasure{}, notOne
		}
		hashes = append(hashes, hash)
	}
	return Erasure{Hub: lines[1], Account: hashes[0], Remainders: hashes[1:]}, nil
}
