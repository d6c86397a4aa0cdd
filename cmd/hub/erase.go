package main

import (
	"context"
	"net/http"

	"sitehub/internal/cli"
	"sitehub/internal/hub/erasure"
	"sitehub/internal/rawjson"
)

// The environment is not read, so that a variable set for another command cannot choose what is erased.
type eraseCommand struct {
	Call   string `xor:"what" required:"" env:"-" placeholder:"ID" help:"This call, job or rollout, with the calls that share its arguments."`
	Person string `xor:"what" required:"" env:"-" placeholder:"NAME" help:"Every call of this person, by name or id."`
	Reason string `required:"" env:"-" placeholder:"TEXT" help:"Why. It is logged for good."`
	DryRun bool   `help:"Count what would be erased, and erase nothing."`
	cli.Format
}

func (c *eraseCommand) Run(ctx context.Context, hub *commands) error {
	order := erasure.Order{Call: c.Call, Person: c.Person, Reason: c.Reason, DryRun: c.DryRun}
	result, err := request[erasure.Result](ctx, hub, http.MethodPost, path("erasures"), rawjson.Encode(order))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return cli.PrintJSON(result)
	case result.Calls == 0:
		cli.Println("Nothing is left to erase.")
	case c.DryRun:
		cli.Printf("Would erase the arguments of %s.\n", cli.Safe(result.String()))
	default:
		cli.Printf("Erased the arguments of %s.\n", cli.Safe(result.String()))
	}
	for _, warning := range result.Warnings {
		cli.Note("Warning: %s", warning)
	}
	if !c.DryRun && result.Calls > 0 {
		cli.Note("Backups, and bundles that have been given out, still hold them.")
	}
	return nil
}
