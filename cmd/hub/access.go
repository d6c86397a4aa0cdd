package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/internal/when"
)

type roleAndTag struct {
	Role string `arg:"" help:"The Hub role."`
	Tag  string `arg:"" help:"The tag, or 'All sites'."`
}

type grantCommand struct {
	roleAndTag
	endFlags
}

func (c *grantCommand) Run(ctx context.Context, hub *commands) error {
	until, err := c.end()
	if err != nil {
		return err
	}
	if until == nil {
		return change(ctx, hub, http.MethodPut, path("roles", c.Role, "grants", c.Tag), nil)
	}
	// An end has a route of its own, which an older node refuses where it would ignore a parameter.
	return change(ctx, hub, http.MethodPut, path("roles", c.Role, "grants", c.Tag, "until"), rawjson.Encode(admin.GrantEnd{Until: *until}))
}

type revokeCommand struct{ roleAndTag }

func (c *revokeCommand) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("roles", c.Role, "grants", c.Tag), nil)
}

// issue prints a new secret alone, so that a script can take it.
func issue(ctx context.Context, hub *commands, route string, format cli.Format, body rawjson.Value) error {
	issued, err := request[admin.Issued](ctx, hub, http.MethodPost, path(route), body)
	if err != nil {
		return err
	} else if format.JSON {
		return cli.PrintJSON(issued)
	}
	_, err = fmt.Fprintln(cli.Stdout, issued.Secret)
	return err
}

func moment(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}

type tokenCommands struct {
	Create tokenCreate `cmd:"" help:"Print a new token for a person." example:"hub token create ana --name backups --access read-write --expires 30d"`
	List   tokenList   `cmd:"" help:"List the tokens." example:"hub token list"`
	Revoke tokenRevoke `cmd:"" help:"Stop a token working." example:"hub token revoke k3xw6qd2mzpa"`
}

type tokenCreate struct {
	Person  string        `arg:"" help:"Whose token it is."`
	Name    string        `help:"What it is for, to tell it from others."`
	Access  events.Access `default:"read-only" enum:"read-only,read-write,admin" help:"read-only or read-write for /mcp; admin for the API."`
	Expires when.Duration `default:"90d" help:"How long it works, or never."`
	cli.Format
}

func (c *tokenCreate) Run(ctx context.Context, hub *commands) error {
	wanted := admin.TokenRequest{Person: c.Person, Name: c.Name, Access: c.Access, ExpiresInSeconds: c.Expires.Seconds()}
	return issue(ctx, hub, "tokens", c.Format, rawjson.Encode(wanted))
}

type tokenList struct{ cli.Format }

func (c *tokenList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "tokens", c.Format, "ID\tPERSON\tACCESS\tISSUED\tEXPIRES\tSTATE\tLAST USED\tNAME", func(t admin.TokenView) []string {
		lastUsed := "-" // not "never": only the past year's uses are kept
		if !t.LastUsed.IsZero() {
			lastUsed = moment(t.LastUsed)
		}
		return []string{t.ID, t.Person, string(t.Access), moment(t.Issued), moment(t.Expires), string(t.State), lastUsed, t.Name}
	})
}

type identified struct {
	ID string `arg:"" help:"Its id, as list gives it."`
}

type tokenRevoke struct{ identified }

func (c *tokenRevoke) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("tokens", c.ID), nil)
}

type inviteCommand struct {
	Label          string        `arg:"" optional:"" help:"A registered site. Joining replaces its key."`
	Tag            string        `help:"Invite sites that name their own label, and give them this tag."`
	Uses           int           `default:"1" help:"How many sites may join with an invitation for a tag."`
	RegisteredOnly bool          `help:"With --tag, admit only sites that are already registered with it, so that a mistyped label makes no new one."`
	Expires        when.Duration `default:"7d" help:"How long it works."`
	cli.Format
}

func (c *inviteCommand) Run(ctx context.Context, hub *commands) error {
	switch {
	case (c.Label == "") == (c.Tag == ""):
		return cli.UsageError("give a site's label, or --tag")
	case c.Label != "" && c.Uses != 1:
		return cli.UsageError("--uses goes with --tag; an invitation for a label works once")
	case c.Label != "" && c.RegisteredOnly:
		return cli.UsageError("--registered-only goes with --tag; an invitation for a label is for that site alone")
	case c.Expires == 0 || c.Uses < 1:
		return cli.UsageError("an invitation always expires, and has one use or more")
	}
	return issue(ctx, hub, "invitations", c.Format, rawjson.Encode(admin.InvitationRequest{
		Label: c.Label, Tag: c.Tag, Uses: c.Uses, RegisteredOnly: c.RegisteredOnly, ExpiresInSeconds: c.Expires.Seconds(),
	}))
}

type invitationCommands struct {
	List   invitationList   `cmd:"" help:"List the invitations." example:"hub invitations list"`
	Revoke invitationRevoke `cmd:"" help:"Stop an invitation working." example:"hub invitations revoke k3xw6qd2mzpa"`
}

type invitationList struct{ cli.Format }

func (c *invitationList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "invitations", c.Format, "ID\tSITE\tTAG\tUSED\tEXPIRES\tSTATE", func(i admin.InvitationView) []string {
		if i.RegisteredOnly {
			i.Label = "(registered only)"
		}
		return []string{i.ID, i.Label, i.Tag, fmt.Sprintf("%d of %d", i.Used, i.Uses), moment(i.Expires), string(i.State)}
	})
}

type invitationRevoke struct{ identified }

func (c *invitationRevoke) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("invitations", c.ID), nil)
}

type explainCommand struct {
	Person    string `arg:"" help:"The person's name."`
	Site      string `arg:"" help:"The site's label."`
	Tool      string `placeholder:"NAME" help:"Ask about one tool, and say which rule decides."`
	Arguments string `placeholder:"JSON" help:"With --tool: the arguments of the call."`
	cli.Format
}

func (c *explainCommand) Run(ctx context.Context, hub *commands) error {
	route := path("people", c.Person, "explain", c.Site)
	if c.Tool != "" || c.Arguments != "" {
		route += "?" + url.Values{"tool": {c.Tool}, "arguments": {c.Arguments}}.Encode()
	}
	explanation, err := request[admin.Explanation](ctx, hub, http.MethodGet, route, nil)
	if err != nil {
		return err
	} else if c.JSON {
		return cli.PrintJSON(explanation)
	}
	for _, condition := range explanation.Conditions {
		cli.Printf("%-4s%s\n", cli.YesNo(condition.Met), condition.Condition)
		for _, detail := range []string{condition.Reason, condition.Rule, condition.Remedy} {
			if detail != "" {
				cli.Println("     ", cli.Safe(detail))
			}
		}
	}
	verdict := "%s cannot call %s."
	if explanation.CanCall {
		verdict = "%s can call %s."
	}
	_, err = fmt.Fprintln(cli.Stdout, "\n"+cli.Safe(fmt.Sprintf(verdict, explanation.Person, explanation.Subject())))
	for _, caveat := range explanation.Caveats {
		cli.Println("But", cli.Safe(caveat)+".")
	}
	return err
}
