package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/auth"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hubhttp"
	"sitehub/internal/version"
	"sitehub/projections"
)

// A frame is what every page shows around its own view.
type frame struct {
	auth.Visitor
	HubURL, Release, Lockdown string
	Loss                      *events.LossDetected
	Waiting                   int // requests for approval that the visitor could decide
	address                   *url.URL
}

type page[View any] struct {
	frame
	View View
}

// Administers, Operates and Audits say which links and buttons to offer.
func (f frame) Administers() bool { return f.May(administrators...) }
func (f frame) Operates() bool    { return f.May(operators...) }
func (f frame) Audits() bool      { return f.May(auditors...) }

// In reports whether the page is in a section of the menu.
func (f frame) In(section string) bool { return strings.HasPrefix(f.address.Path, path(section)) }

// Query returns a parameter of the page's URL.
func (f frame) Query(name string) string { return f.address.Query().Get(name) }

// With returns the page's URL with one parameter changed, from the start of its list.
func (f frame) With(name, value string) string {
	query := f.address.Query()
	for _, passing := range []string{"page", "before", "after", name} {
		query.Del(passing)
	}
	if value != "" {
		query.Set(name, value)
	}
	return strings.TrimSuffix(f.address.EscapedPath()+"?"+query.Encode(), "?")
}

// parse waits for a page's first visit, which keeps the hub quick to start.
func parse(name string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("layout.html").Funcs(functions).ParseFS(files,
			"templates/layout.html", "templates/icons.html", "templates/parts.html", "templates/approvalparts.html",
			"templates/statusmap.html", "templates/rolloutparts.html", "templates/jobform.html", "templates/"+name+".html"))
	})
}

// show renders a view with the template of that name.
func show[View any](c *Console, name string, view func(visit) (View, error)) handler {
	parsed := parse(name)
	return func(w http.ResponseWriter, v visit) {
		if shown, err := view(v); err != nil {
			c.fail(w, v, err)
		} else {
			render(c, w, v, http.StatusOK, parsed(), shown)
		}
	}
}

func render[View any](c *Console, w http.ResponseWriter, v visit, status int, t *template.Template, view View) {
	around := frame{Visitor: v.Visitor, HubURL: c.URL, Release: version.Number, address: v.URL}
	around.Lockdown = ledger.Get(c.ledger, (*projections.State).Lockdown)
	around.Loss = ledger.Get(c.ledger, func(s *projections.State) *events.LossDetected { return s.History.Loss })
	around.Waiting = ledger.Get(c.ledger, func(s *projections.State) int { return s.WaitingFor(v.Person, time.Now()) })
	var html bytes.Buffer
	if err := t.Execute(&html, page[View]{around, view}); err != nil {
		c.Admin.Logger.Error("a page of the console could not be rendered", "path", v.URL.Path, "error", err)
		http.Error(w, "the hub could not make this page; its log says why", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(html.Bytes()) // there is nobody left to tell
}

func (c *Console) fail(w http.ResponseWriter, v visit, err error) {
	failure, expected := admin.ProblemOf(explained(err))
	if !expected {
		if v.Context().Err() == nil {
			c.Admin.Logger.Error("a request to the console failed", "path", v.URL.Path, "error", err)
		}
		failure = &hubhttp.Problem{Status: http.StatusServiceUnavailable, Message: "the hub could not do it; its log says why"}
	}
	title := cmp.Or(map[int]string{http.StatusNotFound: "Not found"}[failure.Status], "That did not work")
	render(c, w, v, failure.Status, outcomePage(), outcome{Title: title, Detail: sentence(failure.Message)})
}

func (c *Console) noSuchPage(w http.ResponseWriter, v visit) {
	c.fail(w, v, problem(http.StatusNotFound, "the console has no such page"))
}

func problem(status int, format string, args ...any) error {
	return &hubhttp.Problem{Status: status, Message: fmt.Sprintf(format, args...)}
}

func missing(kind, name string) error {
	return problem(http.StatusNotFound, "there is no %s %.100q", kind, name)
}

// explained turns the actors' one expected error into a Problem.
func explained(err error) error {
	if errors.Is(err, actors.ErrNoSuchTarget) {
		return problem(http.StatusNotFound, "%v", actors.ErrNoSuchTarget)
	}
	return err
}
