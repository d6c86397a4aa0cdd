package connector

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"

	"sitehub/internal/site/siteconfig"
)

const settingsPoll = 250 * time.Millisecond

// A reading is what one look at site.yaml found.
type reading struct {
	text []byte
	err  error
}

func (c *Connector) readSettings() reading {
	text, err := os.ReadFile(filepath.Join(c.Dir, siteconfig.FileName))
	return reading{text, err}
}

func (r reading) equals(other reading) bool {
	return bytes.Equal(r.text, other.text) && (r.err == nil) == (other.err == nil)
}

func (r reading) parse() (*siteconfig.Config, error) {
	if r.err != nil {
		return nil, r.err
	}
	return siteconfig.Parse(r.text)
}

// watchSettings applies site.yaml when it changes. It acts on text that two
// reads in a row agree on, because half a file can be valid and say too little.
func (c *Connector) watchSettings(ctx context.Context) {
	applied, previous := c.opened, c.opened
	for ticks := time.Tick(settingsPoll); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		current := c.readSettings()
		if current.equals(previous) && !current.equals(applied) {
			c.applySettings(current)
			applied = current
		}
		previous = current
	}
}

// warnOfVariables does not stop the connector, because the text may be meant for a server's own shell.
func (c *Connector) warnOfVariables(file reading) {
	for _, problem := range siteconfig.VariableProblems(file.text) {
		c.Logger.Warn("a variable in site.yaml is not expanded, and is passed on as text", "problem", problem)
	}
}

func (c *Connector) applySettings(file reading) {
	config, err := file.parse()
	if err != nil {
		c.Logger.Error("site.yaml cannot be used, so the last good settings stay", "error", err)
		return
	}
	if config.KeepServers(c.offer.Load().config) {
		c.Logger.Warn("a change to servers waits for a restart of the connector")
	}
	c.warnOfVariables(file)
	c.reconsider(config)
	signal(c.offerDue)
	c.Logger.Info("applied site.yaml")
}
