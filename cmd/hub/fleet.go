package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/yamlfile"
	"sitehub/projections"
)

// readInput reads a file, or standard input for "-".
func readInput(name string) ([]byte, error) {
	if name == "-" {
		return cli.ReadText(os.Stdin)
	}
	return cli.ReadTextFile(name)
}

type applyCommand struct {
	File   string `arg:"" help:"The fleet file, or - for standard input."`
	DryRun bool   `help:"Print the changes without making them."`
	Prune  bool   `help:"Remove what the file does not list, and reset what it does not set."`
	Check  bool   `help:"Change nothing, and exit 1 if applying the file would."`
	cli.Format
}

func (c *applyCommand) Run(ctx context.Context, hub *commands) error {
	text, err := readInput(c.File)
	if err != nil {
		return err
	}
	if len(text) > admin.MaxFleetBytes {
		return fmt.Errorf("%s is past the limit of %d MiB", c.File, admin.MaxFleetBytes>>20)
	}
	route := fmt.Sprintf("%s?dryRun=%t&prune=%t", path("fleet"), c.DryRun || c.Check, c.Prune)
	changed, err := request[admin.Changes](ctx, hub, http.MethodPost, route, text)
	if err != nil {
		return listMistakes(err, "the fleet file")
	}
	if c.JSON {
		err = cli.PrintJSON(changed)
	} else {
		printPlan(changed, c.DryRun)
	}
	if err == nil && c.Check && len(changed.Changes) > 0 {
		return errors.New("the hub differs from the fleet file; nothing was changed")
	}
	return err
}

// listMistakes rewords the hub's refusal of a file, which has a line for each mistake.
func listMistakes(err error, file string) error {
	problem, ok := errors.AsType[*hubhttp.Problem](err)
	if !ok || problem.Status != http.StatusBadRequest {
		return err
	}
	return fmt.Errorf("nothing was changed, because of mistakes in %s:\n  %s", file, strings.ReplaceAll(problem.Message, "\n", "\n  "))
}

func printPlan(changed admin.Changes, dryRun bool) {
	printChanges(changed)
	if dryRun && len(changed.Changes) > 0 {
		cli.Note("This was a dry run; nothing was changed.")
	}
}

// printYAML prints v as YAML, or as JSON if asked.
func printYAML[T any](format cli.Format, v T, err error) error {
	if err != nil {
		return err
	} else if format.JSON {
		return cli.PrintJSON(v)
	}
	text, err := yamlfile.EncodeByLine(v)
	if err == nil {
		_, err = cli.Stdout.Write(text)
	}
	return err
}

type exportCommand struct{ cli.Format }

func (c *exportCommand) Run(ctx context.Context, hub *commands) error {
	fleet, err := get[admin.Fleet](ctx, hub, "fleet")
	return printYAML(c.Format, fleet, err)
}

type settingsCommands struct {
	Show settingsShow `cmd:"" default:"withargs" help:"Print the settings." example:"hub settings show"`
	Set  settingsSet  `cmd:"" help:"Change settings." example:"hub settings set readCapBytes=1048576 requestTimeoutSeconds=120"`
}

type settingsShow struct{ cli.Format }

func (c *settingsShow) Run(ctx context.Context, hub *commands) error {
	settings, err := get[admin.Settings](ctx, hub, "settings")
	if err := printYAML(c.Format, settings, err); err != nil {
		return err
	}
	waits := events.Settings{
		RequestTimeoutSeconds: valueOf(settings.RequestTimeoutSeconds),
		SiteAnswerSeconds:     valueOf(settings.SiteAnswerSeconds),
	}
	if warning := projections.LateAnswerWarning(waits); warning != "" {
		cli.Note("Warning: %s", warning)
	}
	return nil
}

type settingsSet struct {
	Settings []string `arg:"" sep:"none" help:"NAME=VALUE pairs, or one NAME and its VALUE. The names are those of the fleet file."`
}

func (c *settingsSet) Run(ctx context.Context, hub *commands) error {
	if len(c.Settings) == 2 && !strings.Contains(c.Settings[0], "=") {
		c.Settings = []string{strings.Join(c.Settings, "=")}
	}
	var settings admin.Settings
	given := map[string]bool{}
	for _, pair := range c.Settings {
		name, value, _ := strings.Cut(pair, "=")
		if given[projections.Key(name)] {
			return cli.UsageError(name + " is given more than once, and takes one value")
		}
		given[projections.Key(name)] = true
		if err := yamlfile.Decode(rawjson.Encode(map[string]string{name: value}), &settings); err != nil {
			return cli.UsageError(strings.TrimPrefix(err.Error(), "line 1: "))
		}
	}
	return change(ctx, hub, http.MethodPatch, path("settings"), rawjson.Encode(settings))
}

type tagCommands struct {
	Add    tagAdd    `cmd:"" help:"Add a tag." example:"hub tag add East"`
	List   tagList   `cmd:"" help:"List the tags." example:"hub tag list"`
	Remove tagRemove `cmd:"" help:"Remove a tag, from its sites and grants too." example:"hub tag remove East"`
}

type named struct {
	Name string `arg:"" help:"The name."`
}

type tagAdd struct{ named }

func (c *tagAdd) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("tags"), rawjson.Encode(admin.TagView{Name: c.Name}))
}

type tagList struct{ cli.Format }

func (c *tagList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "tags", c.Format, "TAG\tSITES", func(t admin.TagView) []string { return []string{t.Name, fmt.Sprint(t.Sites)} })
}

type tagRemove struct{ named }

func (c *tagRemove) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("tags", c.Name), nil)
}
