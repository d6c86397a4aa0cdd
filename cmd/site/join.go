package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitehub/internal/atomicfile"
	"sitehub/internal/cli"
	"sitehub/internal/hubhttp"
	"sitehub/internal/site/connector"
	"sitehub/internal/site/siteconfig"
)

type joinCommand struct {
	folder
	Hub    string `required:"" placeholder:"URL" help:"The hub's URL."`
	Invite string `required:"" placeholder:"CODE" help:"An invitation from hub invite."`
	naming
	Role      []string `placeholder:"HUBROLE=SITEROLE" sep:"none" help:"A Role Map entry; may be repeated. Site roles: viewer, operator, admin."`
	Config    string   `type:"path" placeholder:"TEMPLATE" xor:"server" help:"Start from this site.yaml."`
	Servers   string   `type:"path" placeholder:"FILE" xor:"server" help:"Front the servers in this JSON file of Claude Desktop, Cursor or VS Code."`
	ServerURL string   `name:"server-url" placeholder:"URL" xor:"server" help:"Front the MCP server at this URL."`
	Command   []string `arg:"" optional:"" sep:"none" help:"After --, the command of a stdio MCP server to front. The sample server by default."`
	reach
}

func (c *joinCommand) Run(ctx context.Context) error {
	if info, err := os.Stat(c.Dir); err == nil && !info.IsDir() {
		return cli.UsageError("--dir: " + c.Dir + " is a file, not a folder; give the site's folder another name, such as site-data")
	}
	label, err := c.label()
	if err != nil {
		return err
	}
	path, err := c.settingsPath()
	if err != nil {
		return err
	}
	existing, err := os.ReadFile(path)
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || path != filepath.Join(c.Dir, siteconfig.FileName)) {
		return err
	}
	// The settings are checked first, so that a mistake in them does not use up the invitation.
	text, config, err := c.settings(existing)
	if err != nil {
		return err
	}
	enrolment := connector.Enrolment{Dir: c.Dir, Hub: c.Hub, Invitation: c.Invite, Label: label, Reach: hubhttp.Options(c.reach)}
	joined, err := connector.Join(ctx, enrolment)
	if err != nil {
		return err
	}
	if err := saveSettings(path, text, existing); err != nil {
		return err
	}
	if joined.Repeated && bytes.Equal(text, existing) {
		cli.Note("Nothing changed: this site has already joined %s as %s.", joined.Hub, joined.Label)
		return nil
	}
	if joined.Repeated {
		cli.Note("This site has already joined %s as %s, and keeps its key. The new settings are in %s.", joined.Hub, joined.Label, path)
	} else {
		cli.Note("Joined %s as %s. The settings are in %s.", joined.Hub, joined.Label, path)
	}
	if len(config.HubSignIn.RoleMap) == 0 {
		cli.Note("The Role Map is empty, so the site takes calls from nobody yet: add an entry there, or with `site settings`.")
	}
	for _, warning := range config.HubSignIn.Shadowed() {
		cli.Note("%s", warning)
	}
	if existing != nil {
		cli.Note("A connector that is running there takes this up by itself. If none is: site run --dir %s", c.Dir)
	} else {
		cli.Note("Next: site run --dir %s", c.Dir)
	}
	return nil
}

// settingsPath refuses to write settings that the site would not read.
func (c *joinCommand) settingsPath() (string, error) {
	path, err := siteconfig.Path(c.Dir)
	writes := c.Config != "" || c.Servers != "" || c.ServerURL != "" || len(c.Command) > 0 || len(c.Role) > 0
	if err == nil && writes && path != filepath.Join(c.Dir, siteconfig.FileName) {
		err = cli.UsageError("this site reads its settings from " + path + "; change that file, and join without a server or --role")
	}
	return path, err
}

func saveSettings(path string, text, existing []byte) error {
	if bytes.Equal(text, existing) {
		return nil
	}
	if existing != nil {
		if err := atomicfile.WriteFile(path+".before", existing, 0o600); err != nil {
			return err
		}
		cli.Note("The earlier settings are in %s.before.", path)
	}
	return atomicfile.WriteFile(path, text, 0o600)
}

// settings returns the site.yaml that the flags ask for.
func (c *joinCommand) settings(existing []byte) ([]byte, *siteconfig.Config, error) {
	text, err := c.template(existing)
	if err != nil {
		return nil, nil, err
	}
	config, err := siteconfig.Parse(text)
	if err != nil {
		return nil, nil, fmt.Errorf("the site's settings: %w", err)
	}
	before := len(config.HubSignIn.RoleMap)
	for _, pair := range c.Role {
		i := strings.LastIndexByte(pair, '=')
		if i < 0 {
			return nil, nil, cli.UsageError(fmt.Sprintf("--role takes HUBROLE=SITEROLE, such as Operators=operator, not %q", pair))
		}
		entry := siteconfig.RoleMapEntry{HubRole: strings.TrimSpace(pair[:i]), SiteRole: strings.TrimSpace(pair[i+1:])}
		if !slices.Contains(config.HubSignIn.RoleMap, entry) {
			config.HubSignIn.RoleMap = append(config.HubSignIn.RoleMap, entry)
		}
	}
	if len(config.HubSignIn.RoleMap) > before {
		if text, err = siteconfig.WithSignIn(text, config.HubSignIn); err != nil {
			return nil, nil, cli.UsageError("--role: " + err.Error())
		}
	}
	return text, config, nil
}

func (c *joinCommand) template(existing []byte) ([]byte, error) {
	switch {
	case len(c.Command) > 0 && (c.Config != "" || c.Servers != "" || c.ServerURL != ""):
		return nil, cli.UsageError("give only one of --config, --servers, --server-url and a command")
	case c.Config != "":
		return os.ReadFile(c.Config)
	case c.Servers != "":
		return importServers(c.Servers)
	case c.ServerURL != "":
		return siteconfig.NewFile(siteconfig.Server{URL: c.ServerURL})
	case len(c.Command) > 0:
		return siteconfig.NewFile(siteconfig.Server{Command: c.Command, Dir: dirFor(c.Command)})
	case existing != nil:
		return existing, nil
	}
	return siteconfig.NewFile(siteconfig.Server{Command: []string{"site", "sample"}})
}

// dirFor returns the current folder if a command names files relative to it,
// so that it still works when the connector is started elsewhere.
func dirFor(command []string) string {
	for _, word := range command {
		if _, err := os.Stat(word); err == nil && !filepath.IsAbs(word) {
			dir, _ := os.Getwd()
			return dir
		}
	}
	return ""
}

// importServers returns a site.yaml for the servers in a desktop client's file.
func importServers(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	imported, err := siteconfig.Import(data, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, note := range imported.Notes {
		cli.Note("%s: %s.", filepath.Base(path), cli.Safe(note))
	}
	return siteconfig.NewFileFor(imported.Servers)
}
