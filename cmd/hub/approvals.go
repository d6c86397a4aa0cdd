package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
)

type approvalCommands struct {
	List    approvalsList    `cmd:"" default:"withargs" help:"List your requests for approval, and those that you decide." example:"hub approvals"`
	Show    approvalsShow    `cmd:"" help:"Show who asks to run what, and where." example:"hub approvals show 019b5c1e-7a40-7c3e-9d52-0f6b8a2e41c7"`
	Approve approvalsApprove `cmd:"" help:"Let it run once, within an hour." example:"hub approvals approve 019b5c1e-7a40-7c3e-9d52-0f6b8a2e41c7 --reason 'Ticket 4411'"`
	Deny    approvalsDeny    `cmd:"" help:"Refuse it, and say why." example:"hub approvals deny 019b5c1e-7a40-7c3e-9d52-0f6b8a2e41c7 --reason 'Wrong site'"`
}

type approvalsList struct{ cli.Format }

func (c *approvalsList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "approvals", c.Format, "ID\tPERSON\tTOOL\tAT\tSTATE\tEXPIRES", func(r admin.ApprovalView) []string {
		at := cmp.Or(r.Site, fmt.Sprintf("%d of a %s's sites", r.SiteCount, r.Kind))
		return []string{r.ID, r.Person, r.Tool, at, stateOfApproval(r), r.Expires.Format(time.RFC3339)}
	})
}

func stateOfApproval(r admin.ApprovalView) string {
	if r.MayDecide {
		return "waiting for you"
	}
	return string(r.State)
}

type approvalsShow struct {
	ID string `arg:"" help:"The request's id."`
	cli.Format
}

func (c *approvalsShow) Run(ctx context.Context, hub *commands) error {
	r, err := get[admin.ApprovalDetail](ctx, hub, "approvals", c.ID)
	if err != nil {
		return err
	}
	if c.JSON {
		return cli.PrintJSON(r)
	}
	for line := range slices.Chunk([]string{
		"Request", r.ID, "State", stateOfApproval(r.ApprovalView), "Person", r.Person, "Kind", string(r.Kind),
		"Tool", r.Tool, "Class", r.Class, "Sites", strings.Join(r.Sites, ", "),
		"Rule", fmt.Sprintf("rule %d of %s asks for %s", r.Rule, r.Role, r.Approvers),
		"Asked", r.Asked.Format(time.RFC3339), "Expires", r.Expires.Format(time.RFC3339),
		"Decided by", r.DecidedBy, "Reason", r.Reason, "Used by", r.UsedBy,
	}, 2) {
		if line[1] != "" {
			cli.Printf("%-11s %s\n", line[0], cli.Safe(line[1]))
		}
	}
	heading := "Arguments"
	if !r.Whole {
		heading = "Arguments as logged, up to 4 KiB"
	}
	cli.Printf("\n%s\n%s\n", heading, cli.SafeLines(r.Arguments))
	if r.Plan != "" {
		cli.Printf("\nPlan\n%s\n", cli.SafeLines(r.Plan))
	}
	if r.WhyNot != "" {
		cli.Note("It waits for someone else: %s.", r.WhyNot)
	}
	return nil
}

type approvalsApprove struct {
	ID     string `arg:"" help:"The request's id."`
	Reason string `placeholder:"TEXT" help:"Why, for the audit trail."`
}

func (c *approvalsApprove) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("approvals", c.ID, "approve"), rawjson.Encode(admin.Reason{Reason: c.Reason}))
}

type approvalsDeny struct {
	ID     string `arg:"" help:"The request's id."`
	Reason string `required:"" placeholder:"TEXT" help:"Why. The person who asked is told it."`
}

func (c *approvalsDeny) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("approvals", c.ID, "deny"), rawjson.Encode(admin.Reason{Reason: c.Reason}))
}
