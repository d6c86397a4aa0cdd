package projections

import (
	"bytes"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tooldef"
)

// SentOf returns what the log may say of the arguments that a write's site is sent. It gives
// the salt away only where the logged request shows them whole, so that it unmasks nothing.
func SentOf(request events.Request, arguments rawjson.Value, salt string) events.Sent {
	sent := events.Sent{Digest: statement.SaltedDigest(salt, statement.Digest(arguments))}
	shown := shownToSite(request)
	const maxSpacedBytes = 8 << 10
	switch {
	case bytes.Equal(shown, arguments):
		sent.Salt = salt
	case len(arguments) <= maxSpacedBytes && bytes.Equal(shown, rawjson.Compact(arguments)):
		sent.Salt = salt
		sent.Spaced = string(arguments)
	}
	return sent
}

// shownToSite returns the logged arguments without the one that named the site, or nil if they were cut.
func shownToSite(request events.Request) rawjson.Value {
	shown, err := rawjson.ParseObject([]byte(request.Arguments))
	if err != nil || request.ArgumentsCut {
		return nil
	}
	return shown.Without(tooldef.Site).JSON()
}

// Backing is how much of a logged write its site's receipt bears out.
type Backing int

// The degrees of Backing.
const (
	Contradicts    Backing = iota // it names another tool or other arguments
	BacksFate                     // it names neither
	BacksTool                     // and a digest of arguments that the log does not show whole
	BacksArguments                // and the tool
)

// BackingOf compares what the hub logged before a write with what the site signed after it.
func BackingOf(started *events.CallStarted, signed statement.Deed) Backing {
	sent := started.Sent
	switch {
	case signed == statement.Deed{}:
		return BacksFate
	case Clip(signed.Tool) != started.Tool || signed.Arguments != sent.Digest:
		return Contradicts
	case sent.Salt == "":
		return BacksTool
	}
	arguments := shownToSite(started.Request)
	if sent.Spaced != "" {
		arguments = rawjson.Value(sent.Spaced)
	}
	if !arguments.IsValid() || SentOf(started.Request, arguments, sent.Salt) != sent {
		return Contradicts
	}
	return BacksArguments
}
