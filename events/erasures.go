package events

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"sitehub/internal/rawjson"
)

// Erasures is the stream that accounts for every erased body.
const Erasures = "erasures"

// What the log has in the place of arguments. Each is a JSON string, and real arguments are an object.
const (
	ErasedArguments   = `"[erased]"`
	UnloggedArguments = `"[not logged]"`
)

// ErasedText takes the place of text that may have quoted erased arguments.
const ErasedText = "[erased]"

// ArgumentsErased is durable before the bodies that it declares are erased. A large erasure is several.
type ArgumentsErased struct {
	fact
	Call   string       `json:"call,omitzero"` // that was asked for; without one, all of the Person's
	Person Ref          `json:"person"`        // whose calls they are
	Reason string       `json:"reason"`
	Calls  []ErasedCall `json:"calls"`
	// Declaration is a note, signed with the seal key, over the members before it and each remainder. It stays last.
	Declaration string `json:"declaration,omitzero"`
}

// ErasedCall is a call, job or rollout whose arguments are erased.
type ErasedCall struct {
	ID      string  `json:"call"`
	Site    Ref     `json:"site,omitzero"`
	Tool    string  `json:"tool"`
	Outcome Outcome `json:"outcome,omitzero"` // none if it had not ended
}

// An Eraser is a Store that can take text out of events that it has stored.
type Eraser interface {
	// Erase gives each remainder's body to the event that has its header, if that is there, and drops its salt.
	Erase(ctx context.Context, remainders ...Event) error
	// Discard deletes passing streams before they expire.
	Discard(ctx context.Context, streams ...string) error
	// Scrub clears the store's files of all that was erased or discarded. It says in a sentence what it cannot reach, if anything.
	Scrub(ctx context.Context) (remains string, err error)
}

// A blank is a member of a body that an erasure overwrites. Its path goes through objects, and through each item of an array.
type blank struct {
	path string
	with string // "" empties it
}

func requestAt(path string) []blank {
	// Anyone who can make a call could test a guess against the keyed hash.
	return []blank{{path + ".arguments", ErasedArguments}, {path + ".argumentsMac", ""}}
}

func selectionAt(path string) []blank {
	return []blank{{path + ".where", ErasedText}, {path + ".sitesFrom.filter", ErasedText}}
}

// erasable has, by type, each member that holds or may quote a call's arguments. No other event can be erased.
var erasable = map[string][]blank{
	"CallStarted":   append(requestAt("request"), blank{"sent.salt", ""}, blank{"sent.spaced", ""}),
	"CallFinished":  append(requestAt("request"), blank{"reason", ErasedText}),
	"JobStarted":    append(requestAt("request"), selectionAt("selection")...),
	"ApprovalAsked": append(requestAt("request"), blank{"binding", ""}),
	"RolloutPlanned": slices.Concat(requestAt("plan.request"), selectionAt("plan.selection"), []blank{
		{"plan.check.arguments", ErasedArguments}, {"plan.check.expect", ErasedText},
	}),
	"RolloutResultsKnown": {{"results.reason", ErasedText}},
	"RolloutHeld":         {{"reason", ErasedText}},
}

// IsErasable reports whether the event is of a type that can hold a call's arguments.
func (e *Event) IsErasable() bool { return erasable[e.Type] != nil }

// IsErased reports whether the event has a remainder for its body, which its header's hash does not cover.
func (e *Event) IsErased() bool { return len(e.Salt) == 0 && e.Body != nil }

// Remainder returns the event as an erasure leaves it, and whether that takes anything out of its body.
// The salt goes too, so that nobody can test a guess against the header.
func (e *Event) Remainder() (_ Event, differs bool) {
	remainder := Event{Header: e.Header, Body: e.Body, Position: e.Position}
	for _, b := range erasable[e.Type] {
		remainder.Body = overwrite(remainder.Body, b.path, b.with)
	}
	return remainder, !bytes.Equal(remainder.Body, e.Body)
}

// HashRemainder returns what an erasure declares of an erased event. It ties the remainder to the body that was there.
func (e *Event) HashRemainder() Hash { return sha256.Sum256(slices.Concat(e.BodyHash[:], e.Body)) }

// overwrite sets the strings at a path that are not empty. It returns the very bytes of a value in which nothing changes.
func overwrite(value rawjson.Value, path, with string) rawjson.Value {
	switch value.Kind() {
	case '"':
		if text, _ := rawjson.Text(value); path == "" && text != "" && text != with {
			return rawjson.String(with)
		}
	case '{':
		object, _ := rawjson.ParseObject(value) // one that cannot be read has no members
		name, rest, _ := strings.Cut(path, ".")
		member := object.Get(name)
		if changed := overwrite(member, rest, with); !bytes.Equal(changed, member) {
			return object.With(name, changed).JSON()
		}
	case '[':
		items, _ := rawjson.Decode[[]rawjson.Value](value) // likewise
		differs := false
		for i, item := range items {
			items[i] = overwrite(item, path, with)
			differs = differs || !bytes.Equal(items[i], item)
		}
		if differs {
			return rawjson.Array(items)
		}
	}
	return value
}
