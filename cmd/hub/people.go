package main

import (
	"cmp"
	"context"
	"net/http"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
)

type roleCommands struct {
	Add    roleAdd    `cmd:"" help:"Add a Hub role." example:"hub role add Operators --grant East"`
	Set    roleSet    `cmd:"" help:"Choose a role's tool list." example:"hub role set Operators --tool-list compact"`
	Rules  roleRules  `cmd:"" help:"Print a role's rules, or replace them." example:"hub role rules Support --file rules.yaml"`
	List   roleList   `cmd:"" help:"List the roles and their grants." example:"hub role list"`
	Remove roleRemove `cmd:"" help:"Remove a role that nobody has." example:"hub role remove Operators"`
}

type roleAdd struct {
	named
	Grant    []string `sep:"none" placeholder:"TAG" help:"A tag to give it the MCP grant for; may be repeated."`
	ToolList *string  `placeholder:"FORM" help:"full, the default, or compact: only the hub's tools, which find and run site tools."`
}

func (c *roleAdd) Run(ctx context.Context, hub *commands) error {
	entry := admin.RoleEntry{Name: c.Name, MCPTags: &c.Grant, ToolList: c.ToolList}
	return change(ctx, hub, http.MethodPost, path("roles"), rawjson.Encode(entry))
}

type roleSet struct {
	named
	ToolList string `required:"" placeholder:"FORM" help:"full, or compact: only the hub's tools, which find and run site tools."`
}

func (c *roleSet) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPatch, path("roles", c.Name), rawjson.Encode(admin.RoleEntry{ToolList: &c.ToolList}))
}

// valueOf returns what p points to, or the zero value.
func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

type roleList struct{ cli.Format }

func (c *roleList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "roles", c.Format, "ROLE\tMCP GRANT FOR\tTOOL LIST", func(r admin.RoleEntry) []string {
		return []string{r.Name, describeGrants(r), cmp.Or(valueOf(r.ToolList), "full")}
	})
}

type roleRemove struct{ named }

func (c *roleRemove) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("roles", c.Name), nil)
}

type personCommands struct {
	Add     personAdd     `cmd:"" help:"Add a person." example:"hub person add ana --role Operators"`
	List    personList    `cmd:"" help:"List the people." example:"hub person list"`
	Set     personSet     `cmd:"" help:"Change a person; an empty value clears it." example:"hub person set ana --role Auditors --console auditor"`
	Enable  personEnable  `cmd:"" help:"Let a person's tokens work again." example:"hub person enable ana"`
	Disable personDisable `cmd:"" help:"Stop a person's tokens, jobs and open questions." example:"hub person disable ana"`
	Remove  personRemove  `cmd:"" help:"Remove a person." example:"hub person remove ana"`
}

type personAdd struct {
	named
	Role    *string `help:"Their Hub role."`
	Email   *string `help:"Their email address."`
	Console *string `placeholder:"ROLE" help:"Their role at the hub itself: administrator, operator or auditor."`
	endFlags
}

func (c *personAdd) send(ctx context.Context, hub *commands, method, route string) error {
	until, err := c.end()
	if err != nil {
		return err
	}
	entry := admin.PersonEntry{Name: c.Name, Role: c.Role, Email: c.Email, Console: c.Console, Until: until}
	return change(ctx, hub, method, route, rawjson.Encode(entry))
}

func (c *personAdd) Run(ctx context.Context, hub *commands) error {
	return c.send(ctx, hub, http.MethodPost, path("people"))
}

type personSet personAdd

func (c *personSet) Run(ctx context.Context, hub *commands) error {
	if c.Role == nil && c.Email == nil && c.Console == nil && c.For == nil && c.Until == nil {
		return cli.UsageError("give --role, --email or --console, or an end with --for or --until")
	}
	return (*personAdd)(c).send(ctx, hub, http.MethodPatch, path("people", c.Name))
}

type personList struct{ cli.Format }

func (c *personList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "people", c.Format, "NAME\tROLE\tCONSOLE\tEMAIL\tENABLED", func(p admin.PersonEntry) []string {
		return []string{p.Name, valueOf(p.Role), valueOf(p.Console), valueOf(p.Email), describeEnabled(p)}
	})
}

type personEnable struct{ named }

func (c *personEnable) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPatch, path("people", c.Name), rawjson.Encode(admin.PersonEntry{Enabled: new(true)}))
}

type personDisable struct{ named }

func (c *personDisable) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPatch, path("people", c.Name), rawjson.Encode(admin.PersonEntry{Enabled: new(false)}))
}

type personRemove struct{ named }

func (c *personRemove) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("people", c.Name), nil)
}
