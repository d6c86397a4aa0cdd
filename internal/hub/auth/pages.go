package auth

import (
	"embed"
	"html/template"
	"net/http"

	"sitehub/internal/hub/admin"
	"sitehub/internal/hubhttp"
)

//go:embed web
var web embed.FS

// A view is a page that shows a T.
type view[T any] struct{ template *template.Template }

func newView[T any](file string) view[T] {
	return view[T]{template.Must(template.ParseFS(web, "web/layout.html", "web/"+file))}
}

func (v view[T]) show(w http.ResponseWriter, status int, data T) error {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = v.template.Execute(w, data) // it fails only when the browser has gone
	return nil
}

func asset(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		SetHeaders(w.Header())
		w.Header().Set("Cache-Control", "max-age=3600")
		http.ServeFileFS(w, r, web, "web/"+name)
	})
}

type errorPage struct{ Title, Message string }

var (
	errorView   = newView[errorPage]("error.html")
	errorTitles = map[int]string{
		http.StatusUnauthorized:       "Sign in again",
		http.StatusForbidden:          "Not allowed",
		http.StatusGone:               "This link no longer works",
		http.StatusTooManyRequests:    "Too many attempts",
		http.StatusBadGateway:         "Another service did not answer",
		http.StatusServiceUnavailable: "Not available just now",
	}
)

// explain returns what may be said of an error, and logs the kind that may not be shown.
func (s *Service) explain(err error) *hubhttp.Problem {
	if failure, expected := admin.ProblemOf(err); expected {
		return failure
	}
	s.config.Logger.Error("a sign-in request failed", "error", err)
	return &hubhttp.Problem{Status: http.StatusServiceUnavailable, Message: "The Hub cannot use its event log. Try again in a moment."}
}

func (s *Service) showError(w http.ResponseWriter, err error) {
	failure := s.explain(err)
	title, known := errorTitles[failure.Status]
	if !known {
		title = "That did not work"
	}
	_ = errorView.show(w, failure.Status, errorPage{title, failure.Message})
}
