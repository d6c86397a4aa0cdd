package main

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hubhttp"
	"sitehub/internal/site/connector"
)

type checkCommand struct {
	folder
	reach
	cli.Format
	Wait    time.Duration `help:"How long each server may take to start and list its tools. Its listTimeoutSeconds, or 60s, by default."`
	Verbose bool          `help:"Show what the servers log."`
}

func (c *checkCommand) Run(ctx context.Context) error {
	if c.Wait < 0 {
		return cli.UsageError("--wait must be a time to come, such as 90s")
	}
	logger := slog.New(slog.DiscardHandler)
	if c.Verbose {
		logger = cli.Logging{}.Logger()
	}
	site, err := connector.Open(connector.Options{Dir: c.Dir, Logger: logger, Reach: hubhttp.Options(c.reach)})
	if err != nil {
		return err
	}
	checkup := site.Check(ctx, c.Wait)
	healthy := checkup.HubProblem == "" && len(checkup.SettingsProblems) == 0
	for _, server := range checkup.Servers {
		healthy = healthy && server.Healthy
	}
	if c.JSON {
		err = cli.PrintJSON(checkup)
	} else {
		err = printCheckup(checkup)
	}
	if err == nil && !healthy {
		return cli.ErrReported
	}
	return err
}

func printCheckup(checkup connector.Checkup) error {
	line := func(what, problem, otherwise string) {
		mark := "ok  "
		if problem != "" {
			mark = "FAIL"
		}
		cli.Println(mark, cli.Safe(what+": "+cmp.Or(problem, otherwise)))
	}
	for _, problem := range checkup.SettingsProblems {
		line("settings", "site.yaml "+problem, "")
	}
	if len(checkup.SettingsProblems) == 0 {
		line("settings", "", "site.yaml is valid")
	}
	line("hub "+checkup.Hub, checkup.HubProblem, "it knows this site as "+checkup.Label)
	for _, server := range checkup.Servers {
		if server.Problem != "" {
			server.Problem = "unhealthy: " + server.Problem + "; --verbose shows its log"
		}
		line("server "+server.Name, server.Problem, "it lists its tools")
	}
	for _, warning := range checkup.Warnings {
		cli.Println("warn", cli.Safe(warning))
	}
	for _, suggestion := range checkup.Suggestions {
		cli.Println("hint", cli.Safe(suggestion))
	}
	cli.Println()
	return cli.Table(cli.Format{}, checkup.Tools, "TOOL\tSERVER\tCLASS\tWITHHELD BECAUSE", func(t connector.CheckedTool) []string {
		return []string{t.Name, t.Server, strings.Join(t.Classes, ", "), t.Withheld}
	})
}
