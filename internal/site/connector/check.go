package connector

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"sitehub/internal/wire/tunnel"
)

// Checkup is what `site check` finds.
type Checkup struct {
	Label      string          `json:"label"`
	Hub        string          `json:"hub"`
	HubProblem string          `json:"hubProblem,omitzero"`
	Servers    []tunnel.Server `json:"servers"`
	Tools      []CheckedTool   `json:"tools"`
	Warnings   []string        `json:"warnings"`
}

// CheckedTool is a tool and how the site treats it.
type CheckedTool struct {
	Name     string   `json:"name"`
	Server   string   `json:"server"`
	Classes  []string `json:"classes"`
	Withheld string   `json:"withheld,omitzero"`
}

// Check starts the servers and greets the hub. It opens no tunnel, so it can
// run beside a connector that is serving.
func (c *Connector) Check(ctx context.Context, wait time.Duration) Checkup {
	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	c.startServers(ctx, &tasks)
	checkup := Checkup{Label: c.identity.Label, Hub: c.hub.URL}
	if err := c.checkHub(ctx); err != nil {
		checkup.HubProblem = err.Error()
	}
	c.awaitServers(ctx, wait)

	offer := c.offer.Load()
	checkup.Servers, checkup.Warnings = offer.report.Servers, c.warnings(offer)
	for _, t := range offer.all {
		checked := CheckedTool{Name: t.name, Server: "(connector)", Classes: t.classes(), Withheld: t.withheld}
		if t.server != nil {
			checked.Server = t.server.name
		}
		checkup.Tools = append(checkup.Tools, checked)
	}
	return checkup
}

func (c *Connector) checkHub(ctx context.Context) error {
	l, err := c.dial(ctx, tunnel.Hello{CheckOnly: true})
	if err != nil {
		return err
	}
	defer l.conn.Close("checked")
	_, _, err = l.conn.Receive()
	if closed, ok := errors.AsType[tunnel.ClosedByPeer](err); ok && closed.Reason == tunnel.Checked {
		return nil
	}
	return err
}

func (t *tool) classes() []string {
	if t.Names == nil {
		return nil // its definition is unusable
	}
	classes := []string{"write"}
	if t.ReadOnly {
		classes[0] = "read"
	}
	for i, has := range []bool{t.Confirm, t.Asks, t.Whole, t.AdminOnly, t.LocalOnly} {
		if has {
			classes = append(classes, []string{"confirm", "asks", "whole", "adminOnly", "localOnly"}[i])
		}
	}
	return classes
}

func (c *Connector) warnings(offer *offer) (warnings []string) {
	switch signIn := offer.config.HubSignIn; {
	case !signIn.UseHub:
		warnings = append(warnings, "'Use Hub' is off, so the site takes no calls")
	case !signIn.AcceptMCPCalls:
		warnings = append(warnings, "'Accept MCP calls through the Hub' is off, so the site takes no calls")
	case len(signIn.RoleMap) == 0:
		warnings = append(warnings, "the Role Map is empty, so the site takes calls from nobody")
	}
	var names []string
	for _, t := range offer.all {
		names = append(names, t.name, t.ownName)
	}
	for _, pattern := range offer.config.Unmatched(names) {
		warnings = append(warnings, fmt.Sprintf("the pattern %q in site.yaml matches no tool", pattern))
	}
	own := realPath("", c.Dir)
	for _, server := range c.servers {
		for _, argument := range server.settings.Command[min(1, len(server.settings.Command)):] {
			if _, value, isOption := strings.Cut(argument, "="); isOption {
				argument = value
			}
			within, err := filepath.Rel(realPath(serverDir(server.settings, c.Dir), argument), own)
			if argument != "" && err == nil && filepath.IsLocal(within) {
				warnings = append(warnings, fmt.Sprintf(
					"server %q is given %s, which holds the site's own folder: a caller could read its key or rewrite site.yaml", server.name, argument))
			}
		}
	}
	return warnings
}

func realPath(base, path string) string {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(base, path))
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
