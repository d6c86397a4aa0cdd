package admin

import (
	"io"
	"net/http"
	"strconv"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/spreadsheet"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
	"sitehub/internal/yamlfile"
	"sitehub/projections"
)

// Routes returns the API's handlers by their ServeMux pattern.
func (a *Admin) Routes() map[string]http.Handler {
	label := func(r Request) string { return r.PathValue("label") }
	name := func(r Request) string { return r.PathValue("name") }
	tag := func(r Request) string { return r.PathValue("tag") }
	on := func(r Request) bool { return r.Method == http.MethodPut }
	siteTag := a.change(func(r Request) ledger.Decision { return manage.SetSiteTag(label(r), tag(r), on(r)) })
	grant := a.change(func(r Request) ledger.Decision { return manage.SetGrant(name(r), tag(r), on(r)) })

	return map[string]http.Handler{
		"GET /api/v1/fleet":  view(a, manage.Export),
		"POST /api/v1/fleet": handleUpTo(a, MaxFleetBytes, a.applyFleet),

		"GET /api/v1/settings":   view(a, manage.ExportSettings),
		"PATCH /api/v1/settings": changeBy(a, func(_ Request, s Settings) ledger.Decision { return manage.Apply(Fleet{Settings: &s}) }),

		"GET /api/v1/sites":  view(a, viewSites),
		"POST /api/v1/sites": changeBy(a, func(_ Request, e SiteEntry) ledger.Decision { return manage.AddSite(e) }),
		"GET /api/v1/sites/{label}": query(a, func(s *projections.State, r Request) (SiteDetail, error) {
			return viewSiteDetail(s, label(r))
		}),
		"PATCH /api/v1/sites/{label}": changeBy(a, func(r Request, e SiteEntry) ledger.Decision {
			e.Label = label(r)
			return manage.ChangeSite(e)
		}),
		"PATCH /api/v1/sites/{label}/attributes": changeBy(a, func(r Request, values map[string]string) ledger.Decision {
			return manage.SetAttributes(label(r), values)
		}),
		"GET /api/v1/selection":                   Handle(a, a.selectSites),
		"POST /api/v1/import":                     handleUpTo(a, spreadsheet.MaxBytes, a.importSites),
		"DELETE /api/v1/sites/{label}":            a.change(func(r Request) ledger.Decision { return manage.RemoveSite(label(r)) }),
		"PUT /api/v1/sites/{label}/tags/{tag}":    siteTag,
		"DELETE /api/v1/sites/{label}/tags/{tag}": siteTag,

		"GET /api/v1/tags":          view(a, ViewTags),
		"POST /api/v1/tags":         changeBy(a, func(_ Request, t TagView) ledger.Decision { return manage.AddTag(t.Name) }),
		"DELETE /api/v1/tags/{tag}": a.change(func(r Request) ledger.Decision { return manage.RemoveTag(tag(r)) }),

		"GET /api/v1/roles":                        view(a, manage.ExportRoles),
		"POST /api/v1/roles":                       changeBy(a, func(_ Request, e RoleEntry) ledger.Decision { return manage.AddRole(e) }),
		"DELETE /api/v1/roles/{name}":              a.change(func(r Request) ledger.Decision { return manage.RemoveRole(name(r)) }),
		"PUT /api/v1/roles/{name}/grants/{tag}":    grant,
		"DELETE /api/v1/roles/{name}/grants/{tag}": grant,
		"GET /api/v1/roles/{name}/rules":           query(a, viewRoleRules),
		"PUT /api/v1/roles/{name}/grants/{tag}/until": changeBy(a, func(r Request, end GrantEnd) ledger.Decision {
			return manage.GrantUntil(name(r), tag(r), end.Until)
		}),
		"PATCH /api/v1/roles/{name}": changeBy(a, func(r Request, e RoleEntry) ledger.Decision {
			e.Name = name(r)
			return manage.ChangeRole(e)
		}),

		"GET /api/v1/people":  view(a, manage.ExportPeople),
		"POST /api/v1/people": changeBy(a, func(_ Request, e PersonEntry) ledger.Decision { return manage.AddPerson(e) }),
		"PATCH /api/v1/people/{name}": changeBy(a, func(r Request, e PersonEntry) ledger.Decision {
			e.Name = name(r)
			return manage.ChangePerson(e)
		}),
		"DELETE /api/v1/people/{name}": a.change(func(r Request) ledger.Decision { return manage.RemovePerson(name(r)) }),
		"GET /api/v1/people/{name}/explain/{label}": Handle(a, func(r Request) (Explanation, error) {
			asked := r.URL.Query()
			return Explain(a.Ledger, Question{Person: name(r), Site: label(r), Tool: asked.Get("tool"), Arguments: asked.Get("arguments")})
		}),

		"GET /api/v1/tokens":              Handle(a, a.listTokens),
		"POST /api/v1/tokens":             issue(a, a.IssueToken),
		"DELETE /api/v1/tokens/{id}":      a.revoke(manage.RevokeToken),
		"GET /api/v1/invitations":         view(a, ViewInvitations),
		"POST /api/v1/invitations":        issue(a, a.Invite),
		"DELETE /api/v1/invitations/{id}": a.revoke(manage.RevokeInvitation),
		"POST " + tunnel.JoinPath:         http.HandlerFunc(a.serveJoin),

		"GET /api/v1/connectors":       view(a, viewConnectors),
		"POST /api/v1/key-rotations":   Handle(a, a.askKeyRotation),
		"POST " + tunnel.KeyChangePath: http.HandlerFunc(a.serveKeyChange),

		"GET /api/v1/license": view(a, ViewLicense),
		"PUT /api/v1/license": changeBy(a, func(_ Request, l SignedLicense) ledger.Decision {
			return manage.InstallLicense(l.License, a.LicenseIssuer)
		}),

		"POST /api/v1/checkpoint": Handle(a, func(Request) (SignedCheckpoint, error) {
			note, err := a.Checkpoint()
			return SignedCheckpoint{note}, err
		}, events.Auditor),
		"POST /api/v1/erasures":    Handle(a, a.erase),
		"POST /api/v1/keys/reload": Handle(a, func(r Request) (Changes, error) { return a.ReloadKeys(r.Caller.Cause()) }),
	}
}

// SignedLicense is the body that installs a licence.
type SignedLicense struct {
	License string `json:"license"`
}

// SignedCheckpoint is the answer that holds a checkpoint.
type SignedCheckpoint struct {
	Checkpoint string `json:"checkpoint"`
}

func view[Answer any](a *Admin, read func(*projections.State) Answer) http.Handler {
	return query(a, func(s *projections.State, _ Request) (Answer, error) { return read(s), nil })
}

func query[Answer any](a *Admin, read func(*projections.State, Request) (Answer, error)) http.Handler {
	return Handle(a, func(r Request) (Answer, error) {
		return ledger.Get2(a.Ledger, func(s *projections.State) (Answer, error) { return read(s, r) })
	})
}

func (a *Admin) change(decision func(Request) ledger.Decision) http.Handler {
	return Handle(a, func(r Request) (Changes, error) { return a.Change(events.Directory, r.Caller.Cause(), decision(r)) })
}

func changeBy[T any](a *Admin, decision func(Request, T) ledger.Decision) http.Handler {
	return Handle(a, func(r Request) (Changes, error) {
		body, err := Body[T](r.Request)
		if err != nil {
			return Changes{}, err
		}
		return a.Change(events.Directory, r.Caller.Cause(), decision(r, body))
	})
}

func issue[T any](a *Admin, create func(events.Cause, T) (Issued, error)) http.Handler {
	return Handle(a, func(r Request) (Issued, error) {
		body, err := Body[T](r.Request)
		if err != nil {
			return Issued{}, err
		}
		return create(r.Caller.Cause(), body)
	})
}

func (a *Admin) revoke(decision func(id string) ledger.Decision) http.Handler {
	return Handle(a, func(r Request) (Changes, error) {
		return a.Change(events.Credentials, r.Caller.Cause(), decision(r.PathValue("id")))
	})
}

// applyFleet takes the file itself, in YAML or JSON, so that errors can give its lines.
func (a *Admin) applyFleet(r Request) (Changes, error) {
	options := map[string]bool{"prune": false, "dryRun": false}
	for name, values := range r.URL.Query() {
		value, err := strconv.ParseBool(values[0])
		if _, known := options[name]; !known || err != nil || len(values) > 1 { // a mistyped dry run must not apply the file
			return Changes{}, invalid("the options are prune and dryRun, each true or false, and given once")
		}
		options[name] = value
	}
	text, err := io.ReadAll(r.Body)
	if err != nil {
		return Changes{}, err
	}
	var fleet Fleet
	if err := yamlfile.Decode(text, &fleet); err != nil {
		return Changes{}, invalid("%v", err)
	}
	decide := manage.Apply(fleet)
	if options["prune"] {
		decide = manage.Prune(fleet, r.Caller.Person.ID)
	}
	if options["dryRun"] {
		return a.Preview(decide)
	}
	return a.Change(events.Directory, r.Caller.Cause(), decide)
}

func (a *Admin) serveJoin(w http.ResponseWriter, r *http.Request) {
	var request tunnel.JoinRequest
	var joined tunnel.JoinResponse
	data, err := readBody(w, r, maxBody)
	if err == nil && rawjson.DecodeInto(data, &request) != nil { // a later connector may send more members
		err = invalid("the request's body is not a join request")
	}
	if err == nil {
		joined, err = a.Join(request)
	}
	Respond(a, w, joined, err)
}
