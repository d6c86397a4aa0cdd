package main

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hubhttp"
	"sitehub/internal/site/connector"
	"sitehub/internal/site/siteconfig"
)

type checkCommand struct {
	Dir string `type:"path" placeholder:"DIR" help:"The site's folder."`
	settingsFile
	Offline bool `help:"Only check the settings file: start no server, and need no site that has joined."`
	reach
	cli.Format
	Wait    time.Duration `help:"How long each server may take to start and list its tools. Its listTimeoutSeconds, or 60s, by default."`
	Verbose bool          `help:"Show what the servers log."`
}

func (c *checkCommand) Run(ctx context.Context) error {
	if c.Wait < 0 {
		return cli.UsageError("--wait must be a time to come, such as 90s")
	}
	if c.Offline {
		return c.lint()
	}
	if c.Dir == "" {
		return cli.UsageError("give the site's folder with --dir, or check a file alone with --config FILE --offline")
	}
	logger := slog.New(slog.DiscardHandler)
	if c.Verbose {
		logger = cli.Logging{}.Logger()
	}
	site, err := connector.Open(connector.Options{Dir: c.Dir, Settings: c.Config, Logger: logger, Reach: hubhttp.Options(c.reach)})
	if err != nil {
		return err
	}
	checkup := site.Check(ctx, c.Wait)
	healthy := checkup.HubProblem == "" && checkup.DiskProblem == "" && len(checkup.SettingsProblems) == 0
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

func (c *checkCommand) lint() (err error) {
	path := c.Config
	if path == "" && c.Dir == "" {
		return cli.UsageError("--offline needs --config FILE or --dir DIR")
	}
	if path == "" {
		if path, err = siteconfig.Path(c.Dir); err != nil {
			return err
		}
	}
	lint := connector.LintSettings(path)
	if c.JSON {
		err = cli.PrintJSON(lint)
	} else {
		printSettings(path, lint.SettingsHash, lint.SettingsProblems)
		printMarked("warn", lint.Warnings)
	}
	if err == nil && len(lint.SettingsProblems) > 0 {
		return cli.ErrReported
	}
	return err
}

func printFinding(what, problem, otherwise string) {
	mark := "ok  "
	if problem != "" {
		mark = "FAIL"
	}
	cli.Println(mark, cli.Safe(what+": "+cmp.Or(problem, otherwise)))
}

func printSettings(path, hash string, problems []string) {
	name := filepath.Base(path)
	for _, problem := range problems {
		printFinding("settings", name+" "+problem, "")
	}
	if len(problems) == 0 {
		printFinding("settings", "", name+" is valid, and its hash is "+hash)
	}
}

func printMarked(mark string, texts []string) {
	for _, text := range texts {
		cli.Println(mark, cli.Safe(text))
	}
}

func printCheckup(checkup connector.Checkup) error {
	printSettings(checkup.SettingsFile, checkup.SettingsHash, checkup.SettingsProblems)
	if checkup.DiskProblem != "" {
		checkup.DiskProblem = "the site's folder takes no writes (" + checkup.DiskProblem + "), so nothing that may change something can run"
	}
	printFinding("disk", checkup.DiskProblem, "the site's folder takes writes")
	printFinding("hub "+checkup.Hub, checkup.HubProblem, "it knows this site as "+checkup.Label)
	for _, server := range checkup.Servers {
		if server.Problem != "" {
			server.Problem = "unhealthy: " + server.Problem + "; --verbose shows its log"
		}
		printFinding("server "+server.Name, server.Problem, "it lists its tools")
	}
	printMarked("warn", checkup.Warnings)
	printMarked("hint", checkup.Suggestions)
	cli.Println()
	return cli.Table(cli.Format{}, checkup.Tools, "TOOL\tSERVER\tCLASS\tWITHHELD BECAUSE", func(t connector.CheckedTool) []string {
		return []string{t.Name, t.Server, strings.Join(t.Classes, ", "), t.Withheld}
	})
}
