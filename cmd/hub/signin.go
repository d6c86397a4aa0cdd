package main

import (
	"context"
	"fmt"
	"net/http"

	"sitehub/internal/cli"
	"sitehub/internal/hub/auth"
)

type signInCommands struct {
	SignInLink signInLinkCommand `cmd:"" group:"Access" help:"Print a link that opens the console as a person, once." example:"hub sign-in-link admin"`
	Password   passwordCommands  `cmd:"" group:"Access" help:"Let people set a password, or remove one."`
	Assistants assistantCommands `cmd:"" group:"Access" help:"List and disconnect the assistants that people have connected."`
}

type linkFor struct {
	Person string `arg:"" help:"Whom the link is for."`
	cli.Format
}

func (c *linkFor) print(ctx context.Context, hub *commands, kind string) error {
	link, err := request[auth.Link](ctx, hub, http.MethodPost, path("people", c.Person, kind), nil)
	if err != nil {
		return err
	} else if c.JSON {
		return cli.PrintJSON(link)
	}
	cli.Note("This link works once, until %s.", moment(link.Expires))
	_, err = fmt.Fprintln(cli.Stdout, link.URL)
	return err
}

type signInLinkCommand struct{ linkFor }

func (c *signInLinkCommand) Run(ctx context.Context, hub *commands) error {
	return c.print(ctx, hub, "sign-in-link")
}

type passwordCommands struct {
	Link   passwordLink   `cmd:"" help:"Print a link at which a person sets their password, once." example:"hub password link ana"`
	Remove passwordRemove `cmd:"" help:"Remove a person's password, and sign out their browsers." example:"hub password remove ana"`
}

type passwordLink struct{ linkFor }

func (c *passwordLink) Run(ctx context.Context, hub *commands) error {
	return c.print(ctx, hub, "password-link")
}

type passwordRemove struct {
	Person string `arg:"" help:"Whose password to remove."`
}

func (c *passwordRemove) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("people", c.Person, "password"), nil)
}

type assistantCommands struct {
	List       assistantList `cmd:"" help:"List the connected assistants." example:"hub assistants list"`
	Disconnect tokenRevoke   `cmd:"" help:"Stop an assistant's tokens working." example:"hub assistants disconnect k3xw6qd2mzpa"`
}

type assistantList struct{ cli.Format }

func (c *assistantList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "assistants", c.Format, "ID\tPERSON\tASSISTANT\tHOST\tACCESS\tCONNECTED\tEXPIRES\tSTATE", func(a auth.Connection) []string {
		return []string{a.ID, a.Person, a.Assistant, a.Host, string(a.Access), moment(a.Connected), moment(a.Expires), string(a.State)}
	})
}
