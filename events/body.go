package events

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"sitehub/internal/rawjson"
)

// A Body is what an event says: one of the types in this package.
type Body interface{ isBody() }

// fact is embedded by every Body.
type fact struct{}

func (fact) isBody() {}

// Ref names a person or a site. The id is never reused; the name is the one it had then.
type Ref struct {
	ID   string `json:"id,omitzero"`
	Name string `json:"name,omitzero"`
}

// Cause is who caused an event. It is the member "by" of every body.
type Cause struct {
	Kind  string `json:"kind"` // person, site or hub
	ID    string `json:"id,omitzero"`
	Name  string `json:"name,omitzero"`
	Token string `json:"token,omitzero"` // the id of the one that a person used
}

// ByPerson is the cause of what a person did with a token.
func ByPerson(person Ref, tokenID string) Cause {
	return Cause{Kind: "person", ID: person.ID, Name: person.Name, Token: tokenID}
}

// BySite is the cause of what a site's connector did.
func BySite(site Ref) Cause { return Cause{Kind: "site", ID: site.ID, Name: site.Name} }

// ByHub is the cause of what a run of a node did by itself.
func ByHub(run string) Cause { return Cause{Kind: "hub", ID: run} }

// ErrUnknownType marks an event written by a later release.
var ErrUnknownType = errors.New("this release does not know the event")

// A codec reads one version of one type. When a type changes shape, its old
// version keeps a codec that returns the new shape: stored events are never rewritten.
type codec struct {
	name    string
	version int
	decode  func(body []byte) (Body, error)
}

type storedType struct {
	name    string
	version int
}

// current is the codec that also writes B.
func current[B Body](name string, version int) (reflect.Type, codec) {
	return reflect.TypeFor[B](), codec{name, version, func(body []byte) (Body, error) { return rawjson.Decode[B](body) }}
}

var writers, readers = codecs()

// Types returns the names of the event types that this release reads, in order.
func Types() (names []string) {
	for stored := range readers {
		names = append(names, stored.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Decode returns what the event says, in the type's current shape.
func (e *Event) Decode() (Body, error) {
	reader, ok := readers[storedType{e.Type, e.Version}]
	if !ok {
		return nil, fmt.Errorf("%w %s version %d (%s, revision %d); upgrade it", ErrUnknownType, e.Type, e.Version, e.Stream, e.Revision)
	}
	body, err := reader.decode(e.Body)
	if err != nil {
		return nil, fmt.Errorf("the body of %s, revision %d, cannot be read: %w", e.Stream, e.Revision, err)
	}
	if old, ok := body.(upcaster); ok {
		return old.upcast(), nil
	}
	return body, nil
}

// An upcaster is a Body that has gained a member, and can work it out for an event that was stored without.
type upcaster interface{ upcast() Body }

// usualBody has room for the event of a call.
const usualBody = 1 << 10

// Encode returns an event with the type and body filled in, for a Log to complete.
func Encode(by Cause, body Body) Event {
	writer := writers[reflect.TypeOf(body)]
	text := rawjson.Append(append(make([]byte, 0, usualBody), `{"by":`...), by)
	seam := len(text)
	text = rawjson.Append(text, body)
	if len(text) == seam+len("{}") {
		text = append(text[:seam], '}')
	} else {
		text[seam] = ',' // in place of the body's own opening brace
	}
	return Event{Header: Header{Type: writer.name, Version: writer.version}, Body: text}
}

// Passing returns an event for a PassingStream, whose JSON body is the writer's own affair.
func Passing(kind string, body []byte, life time.Duration) Event {
	return Event{Header: Header{Type: kind, Version: 1}, Body: body, Life: life}
}
