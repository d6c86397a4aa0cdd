package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/spreadsheet"
	"sitehub/internal/rawjson"
)

type siteSet struct {
	labelled
	Attributes []string `arg:"" sep:"none" help:"KEY=VALUE pairs. KEY= removes one."`
}

func (c *siteSet) Run(ctx context.Context, hub *commands) error {
	values := map[string]string{}
	for _, pair := range c.Attributes {
		key, value, isPair := strings.Cut(pair, "=")
		if !isPair {
			return cli.UsageError(fmt.Sprintf("%q is not KEY=VALUE; put a value that has spaces in quotes", pair))
		}
		if _, repeated := values[key]; repeated {
			return cli.UsageError(key + " is given more than once, and takes one value")
		}
		values[key] = value
	}
	return change(ctx, hub, http.MethodPatch, path("sites", c.Label, "attributes"), rawjson.Encode(values))
}

type siteImport struct {
	File        string   `arg:"" help:"The CSV or .xlsx file, or - for standard input."`
	LabelColumn string   `required:"" placeholder:"HEADING" help:"The column of labels."`
	NameColumn  string   `placeholder:"HEADING" help:"The column of display names."`
	TagColumn   []string `sep:"none" placeholder:"HEADING" help:"A column of tags; may be repeated. The other columns become attributes."`
	Sheet       string   `placeholder:"NAME" help:"The sheet to read, if several have these columns."`
	DryRun      bool     `help:"Print the changes without making them."`
	cli.Format
}

func (c *siteImport) Run(ctx context.Context, hub *commands) error {
	file, err := readInput(c.File)
	if err != nil {
		return err
	}
	if len(file) > spreadsheet.MaxBytes {
		return fmt.Errorf("%s is past the limit of %d MiB", c.File, spreadsheet.MaxBytes>>20)
	}
	options := url.Values{
		"labelColumn": {c.LabelColumn},
		"nameColumn":  {c.NameColumn},
		"tagColumn":   c.TagColumn,
		"sheet":       {c.Sheet},
		"dryRun":      {strconv.FormatBool(c.DryRun)},
	}
	changed, err := request[admin.Changes](ctx, hub, http.MethodPost, path("import")+"?"+options.Encode(), file)
	if err != nil {
		return listMistakes(err, "the spreadsheet")
	}
	if c.JSON {
		return cli.PrintJSON(changed)
	}
	printPlan(changed, c.DryRun)
	return nil
}
