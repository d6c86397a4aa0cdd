package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/internal/rules"
	"sitehub/internal/yamlfile"
)

type roleRules struct {
	named
	File *string `placeholder:"FILE" help:"Replace the rules with those in a YAML or JSON file, or - for standard input."`
	cli.Format
}

// A rulesFile is the rules as they stand under a role in the fleet file.
type rulesFile struct {
	Rules *[]rules.Rule `yaml:"rules" json:"rules"`
}

func (c *roleRules) Run(ctx context.Context, hub *commands) error {
	if c.File != nil {
		return c.set(ctx, hub)
	}
	role, err := get[admin.RoleRules](ctx, hub, "roles", c.Name, "rules")
	if err := printYAML(c.Format, rulesFile{Rules: &role.Rules}, err); err != nil {
		return err
	}
	for _, warning := range role.Warnings {
		cli.Note("Warning: %s", cli.Safe(warning.Text))
	}
	return nil
}

func (c *roleRules) set(ctx context.Context, hub *commands) error {
	text, err := readInput(*c.File)
	if err != nil {
		return err
	}
	wanted, err := decodeRules(text)
	if err != nil {
		return fmt.Errorf("nothing was changed, because of mistakes in %s: %w", *c.File, err)
	}

	// It goes as a fleet file, which may be larger than other requests. The role must exist, or that would add it.
	if _, err := get[admin.RoleRules](ctx, hub, "roles", c.Name, "rules"); err != nil {
		return err
	}
	fleet := admin.Fleet{Roles: []admin.RoleEntry{{Name: c.Name, Rules: &wanted}}}
	changed, err := request[admin.Changes](ctx, hub, http.MethodPost, path("fleet"), rawjson.Encode(fleet))
	if err != nil {
		return listMistakes(err, *c.File)
	}
	if c.JSON {
		return cli.PrintJSON(changed)
	}
	printChanges(changed)
	return nil
}

var rulesKey = regexp.MustCompile(`(?m)^[^\w#\n]*rules"?\s*:`)

// decodeRules takes a rulesFile, or only its list.
func decodeRules(text []byte) ([]rules.Rule, error) {
	var file rulesFile
	var err error
	if rulesKey.Match(text) {
		err = yamlfile.Decode(text, &file)
	} else {
		err = yamlfile.Decode(text, &file.Rules)
	}
	if err != nil {
		return nil, err
	}
	if file.Rules == nil {
		return nil, errors.New("it lists no rules; write `rules: []` to remove them all")
	}
	return *file.Rules, nil
}
