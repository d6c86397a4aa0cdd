package main

import (
	"context"
	"fmt"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/rollouts"
	"sitehub/internal/hub/selection"
	"sitehub/internal/legible"
	"sitehub/internal/rawjson"
)

type rolloutStart struct {
	Tool      string `arg:"" help:"The tool's name."`
	Arguments string `arg:"" optional:"" default:"{}" name:"json" help:"Its own arguments, or - for standard input."`
	DryRun    bool   `help:"Only print the plan."`
	consentFlags

	Tag    string         `group:"Sites" placeholder:"TAG" help:"The sites with this tag."`
	Choice selectionFlags `group:"Sites" embed:""`
	Pace   paceFlags      `group:"Pace" embed:""`
	Check  checkFlags     `group:"Check" embed:""`
}

// paceFlags are also arguments of start_rollout, which has their defaults and limits.
type paceFlags struct {
	Stages              []string `json:"stages,omitempty" placeholder:"N|N%" help:"Running totals of sites (default 1,10%,100%)."`
	MaxFailures         string   `json:"maxFailures,omitzero" placeholder:"N|N%" help:"Halt when failures pass this (default 0)."`
	Concurrency         *int     `json:"concurrency,omitzero" placeholder:"N" help:"Sites at a time, 1 to 256 (default 16)."`
	TimeoutSeconds      *int     `json:"timeoutSeconds,omitzero" placeholder:"N" help:"How long each site may take, 1 to 3600."`
	SoakSeconds         int      `json:"soakSeconds,omitzero" placeholder:"N" help:"Wait this long after each stage, then check its sites again."`
	PauseAfterStage     *int     `json:"pauseAfterStage,omitzero" placeholder:"N" help:"Pause after this stage, counting from 1."`
	WaitForSitesSeconds int      `json:"waitForSitesSeconds,omitzero" placeholder:"N" help:"How long to wait for offline sites, up to 604800."`
}

type checkFlags struct {
	Tool      string `name:"check" placeholder:"TOOL" help:"Read this tool at each site after its write."`
	Arguments string `name:"check-arguments" placeholder:"JSON" help:"That tool's arguments."`
	Expect    string `placeholder:"EXPR" help:"What must be true of its answer, such as 'data.version == \"2\"'."`
}

type checkArguments struct {
	Tool      string        `json:"tool"`
	Arguments rawjson.Value `json:"arguments,omitzero"`
	Expect    string        `json:"expect"`
}

func (f checkFlags) read() (check checkArguments, err error) {
	if isSet(f) && (f.Tool == "" || f.Expect == "") {
		return check, cli.UsageError("a check needs both --check and --expect")
	}
	check = checkArguments{Tool: f.Tool, Expect: f.Expect}
	if f.Arguments != "" {
		check.Arguments, _, err = readArguments(f.Arguments)
	}
	if err != nil {
		return check, fmt.Errorf("--check-arguments: %w", err)
	}
	return check, nil
}

func (c *rolloutStart) Run(ctx context.Context, hub *commands) error {
	sites := c.Choice.within(c.Tag)
	if err := c.Choice.check(); err != nil {
		return err
	}
	readsInput := c.Arguments == "-" || c.Check.Arguments == "-"
	switch {
	case !isSet(sites):
		return cli.UsageError("choose the sites with --tag, --where, --sites or --sites-from; --tag 'All sites' takes every one")
	case readsInput && !c.Yes && !c.NoForms && !c.DryRun:
		return cli.UsageError("standard input cannot give both the arguments and the confirmation; add --yes or --no-forms")
	}
	arguments, _, err := readArguments(c.Arguments)
	if err != nil {
		return err
	}
	check, err := c.Check.read()
	if err != nil {
		return err
	}
	return c.launch(ctx, hub, "start_rollout", rawjson.Encode(struct {
		Tool      string        `json:"tool"`
		Arguments rawjson.Value `json:"arguments"`
		selection.Selection
		paceFlags
		Check  checkArguments `json:"check,omitzero"`
		DryRun bool           `json:"dryRun,omitzero"`
	}{c.Tool, arguments, sites, c.Pace, check, c.DryRun}))
}

// consentFlags say how the person confirms. No variable of the environment can do it for them.
type consentFlags struct {
	Yes     bool `short:"y" xor:"consent" env:"-" help:"Print the plan and confirm it, without asking."`
	NoForms bool `xor:"consent" help:"Print a link, and confirm in the console."`
	cli.Format
}

func (f consentFlags) asker() asker {
	switch {
	case f.NoForms:
		return nil
	case f.Yes:
		return func(_ context.Context, raw rawjson.Value) (rawjson.Value, error) {
			form, _ := rawjson.ParseObject(raw)
			cli.Note("%s", form.Text("message"))
			return rawjson.Value(`{"action":"accept","content":{"confirm":true}}`), nil
		}
	}
	return terminalAsker()
}

// launched is the answer of start_rollout and resume_rollout. That of a dry run has no id.
type launched struct {
	JobID string             `json:"jobId"`
	State events.JobState    `json:"state"`
	Note  string             `json:"note"`
	URL   string             `json:"url"`
	Plan  rollouts.ShownPlan `json:"plan"`
}

// launch calls a tool that sets a rollout going, and follows the rollout until it is settled.
func (f consentFlags) launch(ctx context.Context, hub *commands, tool string, arguments rawjson.Value) error {
	session, err := hub.session(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	call := callerOn(ctx, session, f.asker())
	rollout, raw, err := answerOf[launched](call, tool, arguments)
	switch {
	case err != nil:
		return err
	case rollout.JobID == "" && f.JSON:
		return cli.PrintJSON(raw)
	case rollout.JobID == "":
		cli.Println(legible.Lines(append(rollout.Plan.Lines(), rollout.Note)))
		return nil
	case rollout.State == events.JobWaiting:
		cli.Note("\nRollout %s waits to be confirmed at %s", rollout.JobID, rollout.URL)
	default:
		cli.Note("Following rollout %s. It goes on if you stop this.", rollout.JobID)
	}
	standing, err := getRollout(call, rollout.JobID, true)
	if err != nil {
		return fmt.Errorf("%w; the rollout goes on, and `hub rollout show %s --wait` follows it again", err, rollout.JobID)
	}
	return standing.report(f.Format)
}
