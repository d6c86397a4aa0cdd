// Package query computes over the answers of a job: it filters, groups, ranks,
// sums and compares them. It has no I/O, and every front asks through it.
//
// Compile a Request, take a View while the state is held still, and Run with no lock held.
package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/hub/choose"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Order is the direction of a ranking.
type Order string

// The orders.
const (
	Ascending  Order = "asc"
	Descending Order = "desc"
)

const (
	maxPointerBytes = 1024
	maxIgnored      = 32
)

// A Request is a question about a job's answers. The zero Request asks for equal answers in groups.
type Request struct {
	Filter  string           `json:"filter,omitzero"`
	Value   string           `json:"value,omitzero"`
	GroupBy jsontext.Pointer `json:"groupBy,omitzero"`
	Order   Order            `json:"order,omitzero"`
	// Limit asks for rows. A Result has them all, and a front gives this many at a time.
	Limit  int                `json:"limit,omitzero"`
	Stats  bool               `json:"stats,omitzero"`
	By     string             `json:"by,omitzero"`
	Ignore []jsontext.Pointer `json:"ignore,omitempty"`
	Diff   bool               `json:"diff,omitzero"`
}

// GivesRows reports whether the answer has a row for each site.
func (r Request) GivesRows() bool { return r.Order != "" || r.Limit != 0 }

// GivesStats reports whether the answer has statistics.
func (r Request) GivesStats() bool { return r.Stats || r.By != "" }

// GivesGroups reports whether the answer has groups, which rows and statistics take the place of.
func (r Request) GivesGroups() bool { return !r.GivesRows() && !r.GivesStats() }

// Computes reports whether the request asks for more than groups of every answer.
func (r Request) Computes() bool {
	return r.Filter != "" || r.Value != "" || !r.GivesGroups() || len(r.Ignore) > 0 || r.Diff
}

// unwraps reports whether results are taken out of their wrapping. A tool often
// says the same twice, as text and as structuredContent, and one pointer reaches only one.
func (r Request) unwraps() bool { return len(r.Ignore) > 0 || r.Diff || r.GivesRows() }

// ShowsValues reports whether a group's result is a plain value, and not a whole tool result.
func (r Request) ShowsValues() bool { return r.Value != "" || r.GroupBy != "" || r.unwraps() }

// Plain is a value for people: text without its quotes, and anything else as JSON.
func Plain(value rawjson.Value) string {
	if text, isText := rawjson.Text(value); isText {
		return text
	}
	return string(value)
}

// Key is equal for requests that have one Result.
func (r Request) Key() string {
	r.Limit = min(r.Limit, 1)
	return fmt.Sprintf("%#v", r)
}

func (r Request) check() error {
	switch {
	case !isPointer(r.GroupBy):
		return fmt.Errorf("groupBy must be a JSON Pointer of at most %d bytes, such as /content/0/text/version", maxPointerBytes)
	case len(r.Ignore) > maxIgnored || slices.ContainsFunc(r.Ignore, func(p jsontext.Pointer) bool { return p == "" || !isPointer(p) }):
		return fmt.Errorf("ignore must be at most %d JSON Pointers, such as /time or /disks/*/free", maxIgnored)
	case r.Order != "" && r.Order != Ascending && r.Order != Descending:
		return errors.New("order must be asc or desc; what to order by is value, such as data.sales.total")
	case r.Limit < 0:
		return errors.New("limit must be 1 or more")
	case r.GroupBy != "" && (r.Value != "" || r.Order != "" || r.GivesStats()):
		return errors.New("groupBy does not go with value, order or stats; use value in its place, such as data.version")
	case r.Order != "" && r.Value == "":
		return errors.New("order needs a value to order by, such as data.sales.total")
	case !r.GivesGroups() && (r.Diff || len(r.Ignore) > 0):
		return errors.New("ignore and diff compare groups, so they do not go with order, limit or stats")
	}
	return nil
}

func isPointer(pointer jsontext.Pointer) bool {
	return pointer.IsValid() && len(pointer) <= maxPointerBytes
}

// A Query is a Request that has been checked. Goroutines may share it.
type Query struct {
	Request
	filter, value, by *expression // nil if not given
}

// An expression is a program, and the argument that it came in.
type expression struct {
	*expr.Program
	argument string
}

// Compile checks all of a request that can be checked without the sites.
func Compile(request Request) (*Query, *projections.Refusal) {
	request.Filter = strings.TrimSpace(request.Filter)
	request.Value = strings.TrimSpace(request.Value)
	request.By = strings.TrimSpace(request.By)
	if err := request.check(); err != nil {
		return nil, projections.Refuse(events.ValidationFailed, "%v.", err)
	}
	q := &Query{Request: request}
	for _, given := range []struct {
		argument, source string
		compile          func(string) (*expr.Program, error)
		into             **expression
	}{
		{"filter", request.Filter, expr.Answers.Condition, &q.filter},
		{"value", request.Value, expr.Answers.Value, &q.value},
		{"by", request.By, expr.Answers.Value, &q.by},
	} {
		if given.source == "" {
			continue
		}
		program, err := given.compile(given.source)
		if err != nil {
			return nil, choose.Refusal(given.argument, err)
		}
		*given.into = &expression{program, given.argument}
	}
	return q, nil
}

func (q *Query) expressions() []*expression {
	return slices.DeleteFunc([]*expression{q.filter, q.value, q.by}, func(e *expression) bool { return e == nil })
}

func (q *Query) uses(variables ...string) bool {
	return slices.ContainsFunc(q.expressions(), func(e *expression) bool { return slices.ContainsFunc(variables, e.Uses) })
}

// ReadsResults reports whether the query looks into what the sites' tools answered.
func (q *Query) ReadsResults() bool {
	return q.uses("result", "text", "data") || q.GroupBy != "" || len(q.Ignore) > 0 || q.Diff
}

// Check refuses an expression that names an attribute or a tag which the scope does not have.
func (q *Query) Check(state *projections.State, scope projections.Scope) *projections.Refusal {
	if !slices.ContainsFunc(q.expressions(), (*expression).NamesAny) {
		return nil
	}
	known := state.Known(scope)
	for _, e := range q.expressions() {
		if err := e.Check(known); err != nil {
			return choose.Refusal(e.argument, err)
		}
	}
	return nil
}
