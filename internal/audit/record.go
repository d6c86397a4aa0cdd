package audit

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/audit/summary"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

// A Record is an event as people are shown it: without a credential's body.
type Record struct {
	events.Event
	About
	finished *events.CallFinished // the body, if it is one
}

// About is the members by which events are found. Any of them may be missing.
type About struct {
	By     events.Cause `json:"by"`
	Site   events.Ref   `json:"site"`
	Person events.Ref   `json:"person"`
	Tool   string       `json:"tool"`
	Call   string       `json:"call"`
	Parent string       `json:"parent"`
	// InFlight are the calls that an operator's order ended.
	InFlight []string `json:"inFlight"`
	// CallingSites are those that an order on a whole tag call or job touched.
	CallingSites []events.Ref `json:"callingSites"`
	Request      *asked       `json:"request"`
	// Approval is the one that the event spends or gives back.
	Approval events.Approval `json:"approval"`
}

// asked is the part of an events.Request that tells a read from a write, and names its approval.
type asked struct {
	Class    statement.Class `json:"class"`
	Tag      string          `json:"tag"`
	Approval events.Approval `json:"approval"`
}

// NewRecord reads what an event is about.
func NewRecord(event events.Event) Record {
	if withheld(&event) {
		event.Salt, event.Body = nil, nil
	}
	about, finished := readFinished(&event)
	if finished == nil {
		about, _ = rawjson.Decode[About](event.Body) // a body that is withheld or damaged is about nothing
	}
	if about.By.Kind == "site" && about.Site.ID == "" {
		about.Site = events.Ref{ID: about.By.ID, Name: about.By.Name}
	}
	return Record{event, about, finished}
}

// Summary says what happened, in a line.
func (r *Record) Summary() string {
	if withheld(&r.Event) {
		return summary.OfCredential(r.Type)
	}
	if r.finished != nil {
		return summary.Of(*r.finished)
	}
	body, err := r.Decode()
	if err != nil {
		return err.Error()
	}
	if pause, isPause := body.(events.SitePaused); isPause && !pause.Until.After(r.Time) {
		pause.Resumed = true // release 0.1.0 marks a resume by its time alone
		body = pause
	}
	return summary.Of(body)
}

// Class says whether an event is of a read or of a write. It is empty for one
// of no call, or of a call that never came to a site's tool.
func (r *Record) Class() statement.Class {
	switch {
	case r.Request != nil && r.Request.Class != "":
		return r.Request.Class
	case r.Request != nil && r.Request.Tag != "":
		return statement.Read
	case r.Request != nil, r.Type == "AnswerUndelivered":
		return ""
	case events.Category(r.Stream) == events.CallCategory:
		return statement.Write // its request is in its CallStarted, which only a write has
	case r.Type == "CallConfirmed":
		return statement.Read
	}
	return ""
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
	Writes       bool // only the events of calls that may change something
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
		f.Call != "" && !bytes.Contains(event.Body, []byte(strings.ToLower(strings.TrimSpace(f.Call)))) {
		return Record{}, false
	}
	r := NewRecord(event)
	if f.Writes && r.Class() != statement.Write {
		return r, false
	}
	ofCall := oneOf(f.Call, r.Call, r.Parent) || oneOf(f.Call, r.InFlight...)
	causedIt := r.By.Kind == "person" && oneOf(f.Person, r.By.ID, r.By.Name)
	isTheSite := func(site events.Ref) bool { return oneOf(f.Site, site.ID, site.Name) }
	ofSite := isTheSite(r.Site) || slices.ContainsFunc(r.CallingSites, isTheSite)
	return r, ofSite && oneOf(f.Tool, r.Tool) && ofCall &&
		(causedIt || oneOf(f.Person, r.Person.ID, r.Person.Name))
}
