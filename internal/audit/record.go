package audit

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/audit/summary"
	"sitehub/internal/rawjson"
)

// A Record is an event as people are shown it: without a credential's body.
type Record struct {
	events.Event
	About
}

// About is the members by which events are found. Any of them may be missing.
type About struct {
	By     events.Cause `json:"by"`
	Site   events.Ref   `json:"site"`
	Person events.Ref   `json:"person"`
	Tool   string       `json:"tool"`
	Call   string       `json:"call"`
	Parent string       `json:"parent"`
}

// NewRecord reads what an event is about.
func NewRecord(event events.Event) Record {
	if withheld(&event) {
		event.Salt, event.Body = nil, nil
	}
	about, _ := rawjson.Decode[About](event.Body) // a body that is withheld or damaged is about nothing
	if about.By.Kind == "site" && about.Site.ID == "" {
		about.Site = events.Ref{ID: about.By.ID, Name: about.By.Name}
	}
	return Record{event, about}
}

// Summary says what happened, in a line.
func (r *Record) Summary() string {
	if withheld(&r.Event) {
		return summary.OfCredential(r.Type)
	}
	body, err := r.Decode()
	if err != nil {
		return err.Error()
	}
	return summary.Of(body)
}

// Who names whoever caused an event or, for a later event of a call, whose call it is.
func (r *Record) Who() string {
	switch {
	case r.By.Kind == "person":
		return r.By.Name
	case r.Call != "" && r.Person.Name != "":
		return r.Person.Name
	}
	return r.By.Kind
}

// Filter selects events. Each member that is set must match, ignoring case.
type Filter struct {
	Stream       string // a stream's name, or its category
	Type         string
	Site, Person string // a name or an id
	Tool         string
	Call         string // a call's id, which also selects its parts
	Since, Until time.Time
}

// Query returns what a store can select by itself.
func (f *Filter) Query() events.Query {
	if category := events.Category(strings.ToLower(strings.TrimSpace(f.Stream))); slices.Contains(selectable, category) {
		return events.Query{Categories: []string{category}}
	}
	return events.Query{}
}

func oneOf(wanted string, values ...string) bool {
	for _, value := range values {
		if strings.EqualFold(strings.TrimSpace(wanted), value) {
			return true
		}
	}
	return wanted == ""
}

// Select returns the record of an event that matches.
func (f *Filter) Select(event events.Event) (Record, bool) {
	if !oneOf(f.Stream, event.Stream, events.Category(event.Stream)) || !oneOf(f.Type, event.Type) ||
		event.Time.Before(f.Since) || !f.Until.IsZero() && event.Time.After(f.Until) ||
		f.Call != "" && !bytes.Contains(event.Body, []byte(f.Call)) {
		return Record{}, false
	}
	r := NewRecord(event)
	causedIt := r.By.Kind == "person" && oneOf(f.Person, r.By.ID, r.By.Name)
	return r, oneOf(f.Site, r.Site.ID, r.Site.Name) && oneOf(f.Tool, r.Tool) && oneOf(f.Call, r.Call, r.Parent) &&
		(causedIt || oneOf(f.Person, r.Person.ID, r.Person.Name))
}
