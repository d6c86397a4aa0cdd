package main

import (
	"context"
	"fmt"

	"sitehub/internal/cli"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

const demoApprovalGuide = `A rule of the role Contractors holds it back. Sign in with the Console link above, and approve it at
  %s
Then repeat the call, which runs once:
  hub call --url %s --token %s %s '%s'

`

// showApproval makes a call that meets a rule, and leaves its request waiting for the demo's person.
func showApproval(ctx context.Context, hubURL, token string) error {
	const tool, arguments = "set_zone_state", `{"site": "east-depot", "zone": "warehouse", "state": "disarmed"}`
	hub, err := hubhttp.New(hubURL, hubhttp.Options{})
	if err != nil {
		return err
	}
	hub.Token = token
	session, err := connect(ctx, hub)
	if err != nil {
		return err
	}
	defer session.Close()

	cli.Printf("> %s %s, as contractor\n", tool, arguments)
	raw, err := session.CallTool(ctx, mcpclient.Call{Name: tool, Arguments: rawjson.Value(arguments)})
	if err != nil {
		return err
	}
	result, _ := rawjson.Decode[mcpwire.ToolResult](raw) // anything else has no _meta
	meta, _ := rawjson.ParseObject(result.Meta)
	notice, err := rawjson.Decode[projections.ApprovalNotice](meta.Object("sitehub/error").Get("approval"))
	if err != nil {
		return fmt.Errorf("%s answered %s", tool, raw)
	}
	cli.Printf(demoApprovalGuide, notice.URL, hubURL, token, tool, arguments)
	return nil
}
