package console

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptrace"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

const ok = http.StatusOK

func secretIn(page string) string {
	return html.UnescapeString(between(page, `<code id="secret">`, "<")[0])
}

func TestFormsMakeTheSameChangesAsCommands(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	v := visit(t, hub, "admin")
	v.post(ok, "tags", "name", "North")
	v.post(ok, "sites", "label", "One", "name", "The One", "tags", "East", "tags", "West")
	v.post(ok, "sites", "label", "two")
	v.post(ok, "sites", "label", "three")
	v.post(ok, "selection", "do", "tag", "tag", "north", "site", "one", "site", "two", "site", "TWO")
	v.post(ok, "selection", "do", "untag", "tag", "East", "site", "one")
	v.post(ok, "selection", "do", "disable", "site", "two")
	v.post(ok, "sites/two", "name", "Second")
	v.post(ok, "sites/three/remove")
	v.agree("tags/West/remove")
	v.post(ok, "roles", "name", "Night/Shift")
	v.post(ok, "roles/Night%2FShift/grants", "do", "grant", "tag", "North")
	v.post(ok, "roles/Operators/grants", "do", "revoke", "tag", "East")
	v.post(ok, "people", "name", "cy", "role", "Night/Shift", "console", "auditor", "email", "cy@example.com")
	v.post(ok, "people/cy", "enabled", "false")
	v.post(ok, "people/bob/remove")
	v.post(ok, "roles/Visitors/remove")
	settings := []string{"requestTimeoutSeconds", "30", "readCapBytes", "4096", "maxPageSize", "20", "siteAnswerSeconds", "10", "callsPerMinute", "0"}
	v.post(ok, "settings", append(settings, "approveToolChanges", "on")...)

	const wanted = `
settings: {requestTimeoutSeconds: 30, readCapBytes: 4096, maxPageSize: 20, siteAnswerSeconds: 10, callsPerMinute: 0, approveToolChanges: true}
tags: [East, North]
sites: [{label: one, displayName: The One, tags: [North]}, {label: two, displayName: Second, tags: [North], enabled: false}]
roles: [{name: Operators}, {name: Night/Shift, mcpTags: [North]}]
people: [{name: ana, role: Operators}, {name: cy, role: Night/Shift, console: auditor, email: cy@example.com, enabled: false}]`
	differences := func() string {
		return hub.Do("apply", "--prune", "--dry-run", rig.WriteFile(t, filepath.Join(t.TempDir(), "fleet.yaml"), wanted))
	}
	if lines := differences(); lines != "" {
		t.Errorf("the forms left undone:\n%s", lines)
	}

	for _, bad := range []struct {
		status       int
		action, says string
		fields       []string
	}{
		{409, "sites", "already a site", []string{"label", "one"}},
		{400, "selection", "Select one or more sites", []string{"do", "enable"}},
		{404, "selection", "no site", []string{"do", "enable", "site", "two", "site", "zero"}},
		{400, "settings", "whole number", append([]string{"maxPageSize", "many"}, settings...)},
		{400, "settings", "must be 1 to 60", append([]string{"siteAnswerSeconds", "61"}, settings...)},
		{400, "settings", "is empty", []string{"maxPageSize", ""}},
		{409, "roles/Operators/remove", "still has the role", nil},
		{400, "people/admin", "last administrator", []string{"console", ""}},
		{400, "retention", "must say where pruned events go", []string{"retentionDays", "30", "archive", ""}},
		{400, "retention/prune", "absolute path", []string{"before", "90d", "archive", "old"}},
		{400, "license", "not a license", []string{"license", "junk"}},
		{400, "invitations", "not a duration", []string{"tag", "East", "expires", "soon"}},
		{400, "sites/one/pause", "at most 7 days", []string{"for", "8d"}},
		{404, "sites/one/drop", "no such site", nil},
		{400, "tags", "limit of 64 KiB", []string{"name", strings.Repeat("x", 70<<10)}},
	} {
		rig.Contains(t, v.post(bad.status, bad.action, bad.fields...), bad.says)
	}
	if lines := differences(); lines != "" {
		t.Errorf("forms that were refused changed the hub:\n%s", lines)
	}

	v.post(ok, "roles/Operators/tool-list", "do", "compact")
	v.shows("roles?role=Operators", "Use the full list")
	rig.Contains(t, hub.Do("export"), "toolList: compact")
	v.post(http.StatusBadRequest, "roles/Operators/tool-list", "do", "short")
	v.post(ok, "roles/Operators/tool-list", "do", "full")
	v.shows("roles?role=Operators", "Use the compact list")

	// The script sends only the field that was changed.
	v.post(ok, "retention", "archive", "none")
	v.shows("retention", `name="archive" value="none"`)

	rig.Contains(t, secretIn(v.post(ok, "invitations", "tag", "North", "uses", "5", "expires", "1d")), "--dir site-data")
	v.post(ok, "invitations/"+between(v.get("invitations"), `id="invitation-`, `"`)[0]+"/revoke")
	rig.Contains(t, hub.Do("invitations", "list"), "revoked")
	rig.Contains(t, secretIn(v.post(ok, "people/ana/password")), hub.URL+"/signin/password")
	rig.Contains(t, v.get("explain?person=ana&site=two"), "cannot call", "It is disabled at the Hub")

	v.agree("license", "license", hub.Do("license", "issue", "--sites", "1"))
	rig.Contains(t, v.get("license"), "2 of 1", "The hub is in a lockdown")
}

func TestPeopleManageOnlyTheirOwnTokens(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	ana, bob := visit(t, hub, "ana"), visit(t, hub, "bob")
	secret := secretIn(ana.post(ok, "tokens", "access", "read-write", "expires", "30d"))
	assistant := hub.Connect(secret, false)
	assistant.Call("list_sites", `{}`)
	account := ana.get("account")
	id := between(account, `id="token-`, `"`)[0]
	if strings.Contains(account, secret) || strings.Contains(bob.get("account"), id) {
		t.Error("a page shows the token's secret, or shows the token to someone else")
	}

	bob.post(http.StatusForbidden, "tokens", "person", "ana")
	bob.post(http.StatusBadRequest, "tokens", "access", "admin")
	bob.post(http.StatusNotFound, "tokens/"+id+"/revoke")
	bob.post(http.StatusNotFound, "assistants/"+id+"/disconnect")
	assistant.Call("list_sites", `{}`)
	ana.post(ok, "tokens/"+id+"/revoke")
	if _, err := assistant.Try(t.Context(), "list_sites", `{}`); err == nil {
		t.Error("the revoked token still works")
	}
	for range 50 {
		bob.post(ok, "tokens")
	}
	rig.Contains(t, bob.post(http.StatusConflict, "tokens"), "limit of 50 tokens")
	for _, id := range between(bob.get("account"), `id="token-`, `"`) {
		bob.post(ok, "tokens/"+id+"/revoke")
		bob.post(ok, "tokens")
	}
	bob.post(ok, "tokens/"+between(bob.get("account"), `id="token-`, `"`)[0]+"/revoke")
	rig.Contains(t, bob.post(http.StatusTooManyRequests, "tokens"), "100 new tokens a day")
}

func TestAFormHeldOpenDoesNotOutliveARevocation(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`people: [{name: cy, console: administrator}]`)
	v := visit(t, hub, "cy")
	body, rest := io.Pipe()
	// The hub asks for the body once it has let the visitor in.
	admitted := make(chan struct{})
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(admitted) }})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, v.url+"tags", body)
	request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Expect": {"100-continue"}}
	status := make(chan int, 1)
	go func() {
		defer close(status)
		if response, err := v.client.Do(request); err == nil {
			status <- response.StatusCode
			response.Body.Close()
		}
	}()
	select {
	case <-admitted:
	case early := <-status:
		t.Fatalf("the hub answered %d before it had the form", early)
	}
	rig.API[admin.Changes](hub, http.MethodPatch, "/people/cy", admin.PersonEntry{Console: new("")})
	fmt.Fprint(rest, "name=Late")
	rest.Close()
	if answer := <-status; answer != http.StatusForbidden || strings.Contains(hub.Do("tag", "list"), "Late") {
		t.Errorf("the form was answered with %d", answer)
	}
}

func TestRetentionIsSetAndRunFromItsPage(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	v := visit(t, hub, "admin")
	hub.Do("checkpoint")
	hub.Do("tag", "add", "North") // so that the seal before is an old one
	v.agree("retention/prune", "before", time.Now().Format(time.RFC3339Nano), "archive", "none")
	rig.Eventually(t, "the pruning has finished", func() bool { return strings.Contains(v.get("retention"), "Finished") })
	rig.Contains(t, v.get("retention"), "Discarded")
	rig.Contains(t, v.get("audit?stream=prunings"), "and discard them")

	v.agree("retention", "retentionDays", "30", "archive", "none")
	rig.Contains(t, hub.Do("settings"), "retentionDays: 30", "archive: none")
}
