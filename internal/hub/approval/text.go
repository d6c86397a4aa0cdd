package approval

import (
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/legible"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Text is what an approver reads: JSON that is whole, with secrets masked and invisible characters spelled out.
type Text struct {
	Arguments string `json:"arguments"`
	Plan      string `json:"plan,omitzero"`
}

// ErrGone says that a request's Text has expired, or was left behind by a move to another store.
var ErrGone = errors.New("its arguments are no longer in the store")

// The stored form of a Text is encrypted and expires, because the log promises auditors only the first 4 KiB of arguments.
const (
	partType   = "ApprovalTextPart"
	partBytes  = 512 << 10 // in base64, within one append
	keyPurpose = "sitehub approval "
	textLife   = 2 * projections.ApprovalLife // the wait and the decision
)

type partBody struct {
	Encrypted []byte `json:"text"`
}

type storedText struct {
	Arguments rawjson.Value `json:"arguments"`
	Plan      rawjson.Value `json:"plan,omitzero"`
}

// TextStream holds the Text of a request.
func TextStream(id string) string { return events.PassingStream("approval-" + id) }

func (d *Desk) cipher(id string) cipher.AEAD { return d.keys.Cipher(keyPurpose + id) }

func (d *Desk) storeText(subject Subject) error {
	// In one spelling, so that an escape cannot disguise a letter.
	stored := storedText{Arguments: calllog.MaskWhole(rawjson.Canonical(subject.Arguments))}
	if subject.Plan != nil {
		stored.Plan = calllog.MaskWhole(rawjson.Canonical(subject.Plan))
	}
	encrypted := d.cipher(subject.Call.ID).Seal(nil, nil, rawjson.Encode(stored), nil)
	revision := events.NoStream
	for part := range slices.Chunk(encrypted, partBytes) {
		event := events.Passing(partType, rawjson.Encode(partBody{part}), textLife)
		if err := d.ledger.Log.Append(TextStream(subject.Call.ID), revision, event); err != nil {
			return fmt.Errorf("storing the arguments of request %s: %w", subject.Call.ID, err)
		}
		revision++
	}
	return nil
}

// Text returns what the approver of a request reads.
func (d *Desk) Text(ctx context.Context, id string) (Text, error) {
	var encrypted []byte
	for event, err := range d.ledger.Store.ReadStream(ctx, TextStream(id), 0) {
		if err != nil {
			return Text{}, err
		}
		part, err := rawjson.Decode[partBody](event.Body)
		if err != nil {
			return Text{}, err
		}
		encrypted = append(encrypted, part.Encrypted...)
	}
	plain, err := d.cipher(id).Open(nil, nil, encrypted, nil)
	if err != nil {
		return Text{}, ErrGone // some or all of its parts
	}
	stored, err := rawjson.Decode[storedText](plain)
	return Text{Arguments: legible.JSON(stored.Arguments), Plan: legible.JSON(stored.Plan)}, err
}
