package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/hub/demo"
	"sitehub/internal/hub/node"
	"sitehub/internal/hub/query"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/shell"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

type demoCommand struct {
	Listen string `placeholder:"ADDR" help:"A loopback address to listen on. 127.0.0.1:8080 by default, or a free port."`
	Once   bool   `help:"Exit after the first calls."`
}

func (c *demoCommand) Run(ctx context.Context) error {
	if address, err := net.ResolveTCPAddr("tcp", c.Listen); c.Listen != "" && (err != nil || !isLoopback(address)) {
		return cli.UsageError("the demo listens on loopback only, such as --listen 127.0.0.1:9000")
	}
	listener, err := net.Listen("tcp", cmp.Or(c.Listen, "127.0.0.1:8080"))
	if err != nil && c.Listen == "" {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "sitehub-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	url, logger := "http://"+listener.Addr().String(), cli.Logging{LogLevel: slog.LevelError}.Logger()
	options := node.Options{DataDir: filepath.Join(dir, "hub"), URL: url, LocalOnly: true, Logger: logger}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	err = node.Serve(serving, listener, url, options, func(n *node.Node) {
		defer stop()
		failure = c.play(ctx, n, filepath.Join(dir, "sites"))
	})
	return errors.Join(failure, err)
}

func (c *demoCommand) play(ctx context.Context, n *node.Node, sitesDir string) error {
	fleet, err := demo.Start(ctx, n.Admin, n.URL, sitesDir, n.Logger)
	if err != nil {
		return err
	}
	defer fleet.Stop()
	hub, err := hubhttp.New(n.URL, hubhttp.Options{})
	if err != nil {
		return err
	}
	hub.Token = fleet.Token
	session, err := connect(ctx, hub)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := errors.Join(showSites(ctx, session), showTagCall(ctx, session), showComputedAnswer(ctx, session)); err != nil {
		return err
	}
	link, err := n.SignInLink(demo.Person)
	if err != nil {
		return err
	}
	shopDir := shell.Word(filepath.Join(sitesDir, "east-shop"))
	if _, err := fmt.Fprintf(cli.Stdout, demoGuide, n.URL, fleet.Token, link, shell.Word(n.DataDir), shopDir); err != nil {
		return err
	}
	if err := showApproval(ctx, n.URL, fleet.ContractorToken); err != nil {
		return err
	}
	if c.Once {
		return nil
	}
	err = demo.ListenToRollouts(ctx, n.Admin, func(text string) { cli.Note("Webhook: %s", text) })
	if err != nil {
		return err
	}
	cli.Note("The demo is running. Ctrl-C stops it and removes its files.")
	<-ctx.Done()
	return nil
}

const demoGuide = `
MCP URL   %[1]s/mcp
Token     %[2]s
Console   %[3]s

Claude Code:
  claude mcp add --transport http sitehub %[1]s/mcp --header "Authorization: Bearer %[2]s"
Cursor (mcp.json; in VS Code's, write "servers" for "mcpServers"):
  {"mcpServers": {"sitehub": {"type": "http", "url": "%[1]s/mcp",
    "headers": {"Authorization": "Bearer %[2]s"}}}}
Another terminal:
  export HUB_DATA=%[4]s HUB_TOKEN=%[2]s
  hub call set_zone_state '{"site": "east-lab", "zone": "lobby", "state": "disarmed"}'
  hub call read_resource '{"site": "east-lab", "uri": "site://contacts"}'
  hub call list_site_calls '{"writesOnly": true}'
  hub explain demo north-lab
  hub site show north-plant
  site settings --dir %[5]s
  replay events --site east-lab

Then arm every warehouse. A door is open at one site, and the rollout halts there. A webhook says so here:
  hub rollout start set_zone_state '{"zone": "warehouse", "state": "armed"}' --tag 'All sites' --stages 1,5

Then prove what ran, also once it is archived:
  hub erase --person contractor --reason 'left the company' --dry-run
  hub prune --before 1s --archive "$HUB_DATA/archive"
  replay verify --archive "$HUB_DATA/archive"

`

// demoCall prints a call and returns its structured answer.
func demoCall[Answer any](ctx context.Context, session *mcpclient.Session, tool, arguments string) (answer Answer, err error) {
	cli.Printf("\n> %s %s\n", tool, arguments)
	result, err := session.CallTool(ctx, mcpclient.Call{Name: tool, Arguments: rawjson.Value(arguments)})
	if err != nil {
		return answer, err
	}
	members, _ := rawjson.ParseObject(result)
	if rawjson.DecodeInto(members.Get("structuredContent"), &answer) != nil {
		return answer, fmt.Errorf("%s answered %s", tool, result)
	}
	return answer, nil
}

func showSites(ctx context.Context, session *mcpclient.Session) error {
	answer, err := demoCall[struct {
		Sites []projections.ListedSite `json:"sites"`
	}](ctx, session, "list_sites", `{}`)
	if err != nil {
		return err
	}
	return cli.Table(cli.Format{}, answer.Sites, "SITE\tTAGS\tCONNECTED\tTAKES CALLS", func(s projections.ListedSite) []string {
		reason, _, _ := strings.Cut(s.Reason, " (System")
		return []string{s.Site, strings.Join(s.Tags, ", "), cli.YesNo(s.Connected), strings.TrimSuffix(cli.YesNo(s.TakesMCPCalls)+": "+reason, ": ")}
	})
}

func showTagCall(ctx context.Context, session *mcpclient.Session) error {
	type site struct {
		Site    string             `json:"site"`
		Outcome string             `json:"outcome"`
		Result  mcpwire.ToolResult `json:"result"`
		Message string             `json:"message"`
	}
	answer, err := demoCall[struct {
		Sites []site `json:"sites"`
	}](ctx, session, "get_zone_status", `{"tag": "East"}`)
	if err != nil {
		return err
	}
	return cli.Table(cli.Format{}, answer.Sites, "SITE\tOUTCOME\tANSWER", func(s site) []string {
		message, _, _ := strings.Cut(s.Message, " (System")
		return []string{s.Site, s.Outcome, cmp.Or(message, string(s.Result.StructuredContent))}
	})
}

func showComputedAnswer(ctx context.Context, session *mcpclient.Session) error {
	const question = `{"tool": "get_energy_use", "tag": "All sites", "value": "data.kwh", "order": "desc", "limit": 3, "stats": true}`
	answer, err := demoCall[jobStanding](ctx, session, "start_job", question)
	if err != nil {
		return err
	}
	if answer.Stats == nil {
		return errors.New("start_job gave no stats: " + answer.Note)
	}
	err = cli.Table(cli.Format{}, answer.Rows, "SITE\tKWH", func(row query.Row) []string { return []string{row.Site, string(row.Value)} })
	cli.Printf("%d sites used %s kWh in all. Skipped, for want of an answer: %s.\n",
		answer.Stats.Count, string(answer.Stats.Sum), strings.Join(answer.Skipped.Sites, ", "))
	return err
}
