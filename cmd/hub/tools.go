package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
)

type toolCommands struct {
	Tools catalogCommands `cmd:"" group:"Operate" help:"Show where sites' tools differ, and approve changes."`
	Jobs  jobCommands     `cmd:"" group:"Operate" help:"List and cancel anyone's jobs."`
}

type catalogCommands struct {
	List    toolsList    `cmd:"" default:"withargs" help:"List the tools, and how many definitions each has." example:"hub tools"`
	Show    toolsShow    `cmd:"" help:"Show a tool's definitions, their sites and their differences." example:"hub tools show get_zone_status"`
	Approve toolsApprove `cmd:"" help:"Let definitions be listed and called while approveToolChanges is on." example:"hub tools approve 3f9a1c07be52"`
	Revoke  toolsRevoke  `cmd:"" help:"Take back a definition's approval." example:"hub tools revoke 3f9a1c07be52"`
}

type toolsList struct{ cli.Format }

func (c *toolsList) Run(ctx context.Context, hub *commands) error {
	err := list(ctx, hub, "tools", c.Format, "TOOL\tSITES\tDEFINITIONS\tWAITING", func(t admin.ToolView) []string {
		var waiting []string
		for _, id := range t.Waiting {
			waiting = append(waiting, id[:admin.ShortID])
		}
		return []string{t.Name, fmt.Sprint(t.Sites), fmt.Sprint(t.Definitions), abridged(waiting, 3)}
	})
	if err != nil {
		return err
	}
	toolLists, _ := get[[]admin.ToolListView](ctx, hub, "tools", "lists") // A hub of release 0.1.0 has no such route.
	for _, toolList := range toolLists {
		if toolList.Warning != "" {
			cli.Note("Warning: %s: hub role set %q --tool-list compact", toolList.Warning, toolList.Role)
		}
	}
	return nil
}

// abridged joins the first names, and counts the rest.
func abridged(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

type toolsShow struct {
	Tool string `arg:"" help:"The tool's name."`
	cli.Format
}

func (c *toolsShow) Run(ctx context.Context, hub *commands) error {
	tool, err := request[admin.ToolDetail](ctx, hub, http.MethodGet, path("tools", "definitions")+"?tool="+url.QueryEscape(c.Tool), nil)
	if err != nil {
		return err
	} else if c.JSON {
		return cli.PrintJSON(tool)
	}
	var out strings.Builder
	for i, d := range tool.Definitions {
		fmt.Fprintf(&out, "%.*s  %s  (%s)  first seen %s\n", admin.ShortID, d.ID, d.Status, d.Class, d.FirstSeen.Format(time.RFC3339))
		if len(d.Sites) > 0 {
			fmt.Fprintf(&out, "  held by %s\n", abridged(d.Sites, 20))
		}
		if i == 0 {
			fmt.Fprintf(&out, "  %s\n", strings.ReplaceAll(string(rawjson.Indent(d.Definition)), "\n", "\n  "))
		} else if len(d.Differences) == 0 {
			fmt.Fprintln(&out, "  It differs from the first only in the order or spelling of its JSON.")
		}
		for _, difference := range d.Differences {
			fmt.Fprintf(&out, "  %s\n", difference.Path)
			if difference.From != nil {
				fmt.Fprintf(&out, "  - %s\n", difference.From)
			}
			if difference.To != nil {
				fmt.Fprintf(&out, "  + %s\n", difference.To)
			}
		}
		fmt.Fprintln(&out)
	}
	_, err = fmt.Fprintln(cli.Stdout, cli.SafeLines(strings.TrimSpace(out.String())))
	return err
}

type toolsApprove struct {
	IDs []string `arg:"" optional:"" name:"id" help:"The ids of definitions, as hub tools gives them."`
	All bool     `env:"-" help:"Approve every definition that is waiting."`
}

func (c *toolsApprove) Run(ctx context.Context, hub *commands) error {
	if c.All == (len(c.IDs) > 0) {
		return cli.UsageError("give the ids of definitions, or --all")
	}
	if c.All {
		tools, err := get[[]admin.ToolView](ctx, hub, "tools")
		if err != nil {
			return err
		}
		for _, tool := range tools {
			c.IDs = append(c.IDs, tool.Waiting...)
		}
	}
	if len(c.IDs) == 0 {
		printChanges(admin.Changes{})
	}
	for _, id := range c.IDs {
		if err := change(ctx, hub, http.MethodPut, path("tools", "approvals", id), nil); err != nil {
			return err
		}
	}
	return nil
}

type toolsRevoke struct {
	ID string `arg:"" help:"The definition's id."`
}

func (c *toolsRevoke) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("tools", "approvals", c.ID), nil)
}
