package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sitehub/actors"
	"sitehub/internal/cli"
	"sitehub/internal/hub/console"
	"sitehub/internal/rawjson"
	"sitehub/internal/when"
)

type actorCommands struct {
	Actors struct {
		List    actorsList    `cmd:"" default:"withargs" help:"Show each node's supervision tree. This is the default." example:"hub actors --match east --json"`
		Drop    actorsDrop    `cmd:"" help:"Close a site's tunnel. The site reconnects by itself." example:"hub actors drop east-lab"`
		Pause   actorsPause   `cmd:"" help:"Refuse calls to a site for a time." example:"hub actors pause east-lab 15m"`
		Resume  actorsResume  `cmd:"" help:"End a site's pause." example:"hub actors resume east-lab"`
		Restart actorsRestart `cmd:"" help:"Restart an actor. Its calls in flight fail." example:"hub actors restart 'k3v7q2m5x4ab-site$3'"`
		Cancel  actorsCancel  `cmd:"" help:"Cancel a call to one site, or a whole tag call." example:"hub actors cancel 019b5a3e-7c41-7d02-9f6a-2e8c1b4d7a90"`
	} `cmd:"" group:"Operate" help:"See the live actors; drop, pause, restart and cancel."`
}

type actorsList struct {
	Match  string `placeholder:"TEXT" help:"Only the actors with this in their kind or name."`
	Limit  int    `default:"100" help:"How many top-level actors to show of each node, up to 1000."`
	Offset int    `help:"How many to skip."`
	cli.Format
}

func (c *actorsList) Run(ctx context.Context, hub *commands) error {
	if c.Limit < 1 || c.Limit > 1000 || c.Offset < 0 {
		return cli.UsageError("--limit must be 1 to 1000, and --offset 0 or more")
	}
	query := url.Values{"match": {c.Match}, "limit": {strconv.Itoa(c.Limit)}, "offset": {strconv.Itoa(c.Offset)}}
	trees, err := request[[]actors.Tree](ctx, hub, http.MethodGet, path("actors")+"?"+query.Encode(), nil)
	if err != nil {
		return err
	} else if c.JSON {
		return cli.PrintJSON(trees)
	}
	var rows [][]string
	for _, tree := range trees {
		rows = append(rows, treeRows(tree)...)
		if shown := c.Offset + c.Limit; tree.Total > shown {
			defer cli.Note("Node %s has %d more; see --offset and --match.", tree.Run, tree.Total-shown)
		}
	}
	return cli.Table(c.Format, rows, "ACTOR\tSTATE\tMAILBOX\tRESTARTS\tID\tDETAIL", func(row []string) []string { return row })
}

func treeRows(tree actors.Tree) [][]string {
	state := "running"
	if tree.Problem != "" {
		state = "unreachable"
	}
	rows := [][]string{{"node", state, "", "", tree.Run, tree.Problem}}
	for _, d := range tree.Actors {
		name := "  " + d.Kind + " " + d.Name
		if d.Parent != "" {
			name = "    " + d.Name
		}
		rows = append(rows, []string{name, d.State, strconv.Itoa(d.Mailbox), fmt.Sprint(d.Restarts), d.ID, actorDetail(d)})
		if d.Site == nil {
			continue
		}
		for _, call := range d.Site.Calls {
			rows = append(rows, []string{"    call " + call.Tool, "in flight", "", "", call.ID, "by " + call.Person.Name + ", " + age(call.Began)})
		}
	}
	return rows
}

func age(since time.Time) string { return time.Since(since).Round(time.Second).String() }

func actorDetail(d actors.Description) string {
	var parts []string
	if d.Person != "" {
		parts = append(parts, "by "+d.Person)
	}
	if d.Site != nil {
		if reason := d.Site.Standing.Reason; reason != "" {
			parts = append(parts, reason)
		}
		for _, t := range d.Site.Tunnels {
			parts = append(parts, fmt.Sprintf("tunnel from %s, %d bytes in, %d out", t.Address, t.Received, t.Sent))
		}
	}
	if work := d.Crew; work != nil {
		parts = append(parts, fmt.Sprintf("call %s, %d finished, %d queued, %d bytes", work.Call, work.Finished, work.Queued, work.Bytes))
		if d.Ended.IsZero() && !work.Deadline.IsZero() {
			parts = append(parts, "deadline in "+time.Until(work.Deadline).Round(time.Second).String())
		}
	}
	if d.LastFailure != "" {
		parts = append(parts, "last failure: "+d.LastFailure)
	}
	return strings.Join(parts, "; ")
}

type actorsDrop struct{ labelled }

func (c *actorsDrop) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("sites", c.Label, "drop"), nil)
}

type actorsPause struct {
	labelled
	For when.Duration `arg:"" help:"How long, such as 90s, 15m or 2h; at most 7d."`
}

func (c *actorsPause) Run(ctx context.Context, hub *commands) error {
	if c.For == 0 {
		return cli.UsageError("a pause has an end; to stop calls for good, run `hub site disable`")
	}
	return change(ctx, hub, http.MethodPost, path("sites", c.Label, "pause"), rawjson.Encode(console.Pause{Seconds: c.For.Seconds()}))
}

type actorsResume struct{ labelled }

func (c *actorsResume) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("sites", c.Label, "pause"), rawjson.Encode(console.Pause{}))
}

type actorsRestart struct {
	ID string `arg:"" help:"The actor's id, as hub actors shows it."`
}

func (c *actorsRestart) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("actors", c.ID, "restart"), nil)
}

type actorsCancel struct {
	ID string `arg:"" help:"The call's id, as hub actors shows it."`
}

func (c *actorsCancel) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("calls", c.ID, "cancel"), nil)
}
