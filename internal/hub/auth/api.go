package auth

import (
	"net/http"

	"sitehub/events"
	"sitehub/internal/hub/admin"
)

// apiRoutes are this package's part of the administrators' API.
func (s *Service) apiRoutes() map[string]http.Handler {
	link := func(issue func(events.Cause, string) (Link, error)) http.Handler {
		return admin.Handle(s.config.Admin, func(r admin.Request) (Link, error) { return issue(r.Caller.Cause(), r.PathValue("name")) })
	}
	return map[string]http.Handler{
		"POST /api/v1/people/{name}/sign-in-link":  link(s.SignInLink),
		"POST /api/v1/people/{name}/password-link": link(s.PasswordLink),
		"DELETE /api/v1/people/{name}/password": admin.Handle(s.config.Admin, func(r admin.Request) (admin.Changes, error) {
			name := r.PathValue("name")
			_, err := s.config.Ledger.Change(events.Credentials, r.Caller.Cause(), removePassword(name))
			return admin.Changes{Changes: []string{"remove the password of " + name + ", and sign out their browsers"}}, err
		}),
		"GET /api/v1/assistants": admin.Handle(s.config.Admin, func(admin.Request) ([]Connection, error) { return s.Connections(""), nil }),
	}
}
