package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/tunnel"
)

// Checkup is what `site check` finds.
type Checkup struct {
	Label            string          `json:"label"`
	Hub              string          `json:"hub"`
	HubProblem       string          `json:"hubProblem,omitzero"`
	SettingsFile     string          `json:"settingsFile"`
	SettingsHash     string          `json:"settingsHash"`
	DiskProblem      string          `json:"diskProblem,omitzero"`
	SettingsProblems []string        `json:"settingsProblems,omitempty"`
	Servers          []tunnel.Server `json:"servers"`
	Tools            []CheckedTool   `json:"tools"`
	Warnings         []string        `json:"warnings"`
	Suggestions      []string        `json:"suggestions,omitempty"`
}

// CheckedTool is a tool and how the site treats it.
type CheckedTool struct {
	Name     string   `json:"name"`
	Server   string   `json:"server"`
	Classes  []string `json:"classes"`
	Withheld string   `json:"withheld,omitzero"`
}

// Check starts the servers and greets the hub. It opens no tunnel, so it can
// run beside a connector that is serving. Each server has wait to list its tools
// or, if that is zero, its listTimeoutSeconds.
func (c *Connector) Check(ctx context.Context, wait time.Duration) Checkup {
	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	var waits sync.WaitGroup
	for _, server := range c.servers {
		server.listTimeout = cmp.Or(wait, server.listTimeout)
		waits.Go(func() { server.awaitList(ctx, wait > 0) })
	}
	startServers(ctx, &tasks, c.servers)
	member := c.member.Load()
	checkup := Checkup{
		Label: member.Label, Hub: member.hub.URL, DiskProblem: probeDisk(c.Dir),
		SettingsFile: c.Settings, SettingsHash: c.opened.hash(), SettingsProblems: siteconfig.VariableProblems(c.opened.text),
	}
	if err := c.checkHub(ctx); err != nil {
		checkup.HubProblem = err.Error()
	}
	waits.Wait()

	offer := c.reconsider()
	checkup.Servers, checkup.Warnings = offer.report.Servers, c.warnings(offer)
	checkup.Suggestions = c.suggestions(offer)
	for _, t := range offer.all {
		checked := CheckedTool{Name: t.name, Server: "(connector)", Classes: t.classes(), Withheld: t.withheld}
		if t.server != nil {
			checked.Server = t.server.name
		}
		checkup.Tools = append(checkup.Tools, checked)
	}
	return checkup
}

// awaitList waits up to the server's listTimeout for its first list or failure. Others
// start a server at a URL, so one who is patient gives that all the time to come up.
func (s *server) awaitList(ctx context.Context, patient bool) {
	ctx, cancel := context.WithTimeout(ctx, s.listTimeout)
	defer cancel()
	select {
	case <-s.tried:
	case <-ctx.Done():
	}
	for patient && s.settings.URL != "" && s.status().problem != "" && ctx.Err() == nil {
		time.Sleep(5 * burst)
		s.recheck()
	}
}

func (c *Connector) checkHub(ctx context.Context) error {
	l, err := c.dial(ctx, c.member.Load(), tunnel.Hello{CheckOnly: true})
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
	for i, has := range []bool{t.Confirm, t.Asks, t.Whole, t.AdminOnly, t.NeedsApproval, t.LocalOnly, t.Unlogged} {
		if has {
			classes = append(classes, []string{"confirm", "asks", "whole", "adminOnly", "needsApproval", "localOnly", "unlogged"}[i])
		}
	}
	return classes
}

func (c *Connector) warnings(offer *offer) (warnings []string) {
	warnings = offer.config.Warnings()
	if exists(c.Dir, nextKeyFile) {
		warnings = append(warnings, "a rotation of the site's key is unfinished; `site run` or `site rotate-key` finishes it")
	}
	var names []string
	for _, t := range offer.all {
		names = append(names, t.name, t.ownName)
	}
	for _, pattern := range offer.config.Unmatched(names) {
		warnings = append(warnings, fmt.Sprintf("the pattern %q in site.yaml matches no tool", pattern))
	}
	warnings = append(warnings, offer.ruleWarnings()...)
	for _, name := range ownNames {
		if t := offer.tools[name]; t != nil && t.server != nil {
			const message = "server %q has its own %s, which runs in place of the connector's; that server's tools.localOnly can withhold it"
			warnings = append(warnings, fmt.Sprintf(message, t.server.name, name))
		}
	}
	for _, server := range c.servers {
		if warning := server.status().warning; warning != "" {
			warnings = append(warnings, fmt.Sprintf("server %q: %s", server.name, warning))
		}
		for _, argument := range server.argumentsHolding(c.Dir) {
			const message = "server %q is given %s, which holds the site's own folder: a caller could read its key or rewrite site.yaml"
			warnings = append(warnings, fmt.Sprintf(message, server.name, argument))
		}
	}
	return warnings
}

// argumentsHolding returns the arguments of the server's command that are paths to folder or above it.
func (s *server) argumentsHolding(folder string) (arguments []string) {
	if len(s.settings.Command) == 0 {
		return nil
	}
	command, err := commandFor(s.settings, s.siteDir)
	if err != nil {
		return nil // its health says why
	}
	for _, argument := range command.Args[1:] {
		if _, value, isOption := strings.Cut(argument, "="); isOption {
			argument = value
		}
		within, err := filepath.Rel(realPath(command.Dir, argument), realPath("", folder))
		if argument != "" && err == nil && filepath.IsLocal(within) {
			arguments = append(arguments, argument)
		}
	}
	return arguments
}

// suggestions name what the site could offer, and does not.
func (c *Connector) suggestions(offer *offer) (suggestions []string) {
	for _, server := range c.servers {
		session := server.status().session
		for _, kind := range offerings {
			if session != nil && session.Offers(kind.name) && !kind.isOn(offer.config.Servers[server.name]) {
				const message = "server %q has %s; set `%[2]s: true` for it in site.yaml to offer them through %s"
				suggestions = append(suggestions, fmt.Sprintf(message, server.name, kind.name, kind.tools))
			}
		}
		unsaid := 0
		for _, t := range offer.tools {
			if t.server == server && t.takenToWrite() {
				unsaid++
			}
		}
		if unsaid > 0 {
			const message = "server %q gives no readOnlyHint for %d of its tools, so they count as writes; list any that only read under tools.readOnly"
			suggestions = append(suggestions, fmt.Sprintf(message, server.name, unsaid))
		}
	}
	return suggestions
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
