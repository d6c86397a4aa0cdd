// Site is the connector: it joins a hub, keeps a tunnel to it, and runs the
// hub's calls on this site's MCP servers under this site's rules.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/cli"
	"sitehub/internal/site/connector"
	"sitehub/internal/site/sample"
	"sitehub/internal/site/sitepage"
	"sitehub/internal/wire/checkpoint"
)

type commands struct {
	Version cli.VersionFlag `help:"Print the version." env:"-"`

	Join       joinCommand       `cmd:"" help:"Enrol at a hub and write site.yaml." example:"site join --dir east-lab --hub https://hub.example.com --invite shi_… \\\n  --role Operators=operator -- npx -y @modelcontextprotocol/server-filesystem /srv/share"`
	Run        runCommand        `cmd:"" help:"Keep the tunnel and the servers up, after joining if need be." example:"site run --dir east-lab\nsite run --dir /var/lib/site --hub https://hub.example.com --config site.yaml \\\n  --invite-file invitation --label-from-hostname"`
	Check      checkCommand      `cmd:"" help:"Test the settings, the hub and the servers, and list the tools." example:"site check --dir east-lab\nsite check --config template.yaml --offline"`
	RotateKey  rotateKeyCommand  `cmd:"" help:"Replace the site's key, with no invitation and no outage." example:"site rotate-key --dir east-lab"`
	Settings   settingsCommand   `cmd:"" help:"Open the site's settings page, with the Hub Sign-In tab." example:"site settings --dir east-lab"`
	Checkpoint checkpointCommand `cmd:"" help:"Print the hub's checkpoints that this site has kept, for an auditor." example:"site checkpoint --dir east-lab > east-lab.checkpoints"`
	Service    serviceCommands   `cmd:"" help:"Run the site as a service of Windows or macOS."`
	Sample     sampleCommand     `cmd:"" help:"Be a sample MCP server on standard input and output." example:"site sample --state zones.json"`
}

func main() {
	cli.Main(cli.Program{
		Name: "site", EnvPrefix: "SITE", Description: "Connects this site's MCP servers to a Sitehub hub.",
		Example: "site join --dir east-lab --hub https://hub.example.com --invite shi_… --role Operators=operator\nsite run --dir east-lab",
	}, &commands{})
}

type folder struct {
	Dir string `required:"" type:"path" placeholder:"DIR" help:"The site's folder."`
}

type reach struct {
	CAFile       string `name:"ca-file" type:"path" placeholder:"FILE" help:"Also trust the certificate authorities in this PEM file."`
	InsecureHTTP bool   `name:"insecure-http" help:"Allow plain HTTP to a hub that is not on this machine."`
}

type settingsCommand struct {
	folder
	Port int `help:"The port on 127.0.0.1; a free one by default."`
}

func (c *settingsCommand) Run(ctx context.Context) error {
	identity, err := connector.LoadIdentity(c.Dir)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", c.Port))
	if err != nil {
		return err
	}
	page := &sitepage.Page{Dir: c.Dir, Label: identity.Label, Hub: identity.Hub}
	cli.Note("Open this link, which works once. Press Ctrl-C when you are done.")
	if _, err := fmt.Fprintf(cli.Stdout, "http://%s%s\n", listener.Addr(), page.Link()); err != nil {
		return err
	}
	server := &http.Server{Handler: page.Handler(), ReadTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type checkpointCommand struct {
	folder
	cli.Format
}

func (c *checkpointCommand) Run() error {
	identity, err := connector.LoadIdentity(c.Dir)
	if err != nil {
		return err
	}
	history, err := checkpoint.ReadHistory(filepath.Join(c.Dir, connector.CheckpointsFile))
	switch {
	case err != nil:
		return err
	case c.JSON:
		return cli.PrintJSON(history)
	case len(history) == 0:
		return errors.New("the site has no checkpoint yet; they come with the hub's keep-alives while `site run` is connected")
	}
	for _, kept := range history {
		cli.Printf("# %s received this at %s\n%s\n", cli.Safe(identity.Label), kept.Received.Format(time.RFC3339), cli.SafeLines(kept.Note))
	}
	return nil
}

type sampleCommand struct {
	State string `type:"path" placeholder:"FILE" help:"Keep the zones and users in this file, not only in memory."`
	Seed  string `placeholder:"TEXT" help:"Vary the zones' first states by this text."`
}

func (c *sampleCommand) Run(ctx context.Context) error {
	server, err := sample.NewServer(c.Seed, c.State)
	if err != nil {
		return err
	}
	if err := server.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil {
		return err
	}
	return nil
}
