package audit

import (
	"strings"

	"sitehub/events"
	"sitehub/events/index"
	"sitehub/internal/wire/statement"
)

// The kinds of term. Stored indexes hold their hashes, so none may change.
const (
	categoryTerm = 'g'
	typeTerm     = 'y'
	siteTerm     = 's'
	personTerm   = 'p'
	toolTerm     = 't'
	callTerm     = 'c' // of a call's own events, and of its parts'
	classTerm    = 'k'
)

type termList []index.Term

func (l *termList) add(kind byte, values ...string) {
	for _, value := range values {
		if value != "" {
			*l = append(*l, index.NewTerm(kind, value))
		}
	}
}

// termsOf is the index.TermsOf of every hub. It has a term for each way in which Filter.Select can match an event.
func termsOf(terms []index.Term, event *events.Event) []index.Term {
	r := NewRecord(*event)
	list := termList(terms)
	list.add(categoryTerm, events.Category(r.Stream))
	list.add(typeTerm, r.Type)
	list.add(siteTerm, r.Site.ID, r.Site.Name)
	for _, site := range r.CallingSites {
		list.add(siteTerm, site.ID, site.Name)
	}
	list.add(personTerm, r.Person.ID, r.Person.Name)
	if r.By.Kind == "person" {
		list.add(personTerm, r.By.ID, r.By.Name)
	}
	list.add(toolTerm, r.Tool)
	list.add(callTerm, r.Call, r.Parent)
	list.add(callTerm, r.InFlight...)
	if r.Class() == statement.Write {
		list.add(classTerm, string(statement.Write))
	}
	return list
}

// terms returns those that every event which matches has.
func (f *Filter) terms() []index.Term {
	var list termList
	list.add(categoryTerm, events.Category(strings.TrimSpace(f.Stream)))
	list.add(typeTerm, strings.TrimSpace(f.Type))
	list.add(siteTerm, strings.TrimSpace(f.Site))
	list.add(personTerm, strings.TrimSpace(f.Person))
	list.add(toolTerm, strings.TrimSpace(f.Tool))
	list.add(callTerm, strings.TrimSpace(f.Call))
	if f.Writes {
		list.add(classTerm, string(statement.Write))
	}
	return list
}
