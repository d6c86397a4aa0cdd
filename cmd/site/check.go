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
	Wait    time.Duration `default:"30s" help:"How long a server may take to list its tools."`
	Verbose bool          `help:"Show what the servers log."`
}

func (c *checkCommand) Run(ctx context.Context) error {
	logger := slog.New(slog.DiscardHandler)
	if c.Verbose {
		logger = cli.Logging{}.Logger()
	}
	site, err := connector.Open(connector.Options{Dir: c.Dir, Logger: logger, Reach: hubhttp.Options(c.reach)})
	if err != nil {
		return err
	}
	checkup := site.Check(ctx, c.Wait)
	healthy := checkup.HubProblem == ""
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
	line("settings", "", "site.yaml is valid")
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
	cli.Println()
	return cli.Table(cli.Format{}, checkup.Tools, "TOOL\tSERVER\tCLASS\tWITHHELD BECAUSE", func(t connector.CheckedTool) []string {
		return []string{t.Name, t.Server, strings.Join(t.Classes, ", "), t.Withheld}
	})
}
