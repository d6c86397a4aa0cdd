package connector

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/tunnel"
)

const settingsPoll = 250 * time.Millisecond

// A reading is what one look at the settings file found.
type reading struct {
	text []byte
	err  error
}

// readSettings goes by the path each time, and so follows a link that has been swapped.
func readSettings(path string) reading {
	text, err := os.ReadFile(path)
	return reading{text, err}
}

// hash is what sha256sum prints for the file.
func (r reading) hash() string {
	sum := sha256.Sum256(r.text)
	return hex.EncodeToString(sum[:])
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

// A settingsError is why a settings file cannot be started with.
type settingsError struct {
	path string
	err  error
}

func (e settingsError) Error() string { return fmt.Sprintf("%s: %v", e.path, e.err) }
func (e settingsError) Unwrap() error { return e.err }

// startSettings are those that a connector can start with.
type startSettings struct {
	path    string
	file    reading
	config  *siteconfig.Config
	servers map[string]siteconfig.Server // with their variables expanded
}

func loadSettings(options Options) (start startSettings, err error) {
	start.path = options.Settings
	if start.path == "" {
		if start.path, err = siteconfig.Path(options.Dir); err != nil {
			return start, err
		}
	}
	start.file = readSettings(start.path)
	start.config, err = start.file.parse()
	if err == nil {
		start.servers, err = start.config.ExpandedServers(start.file.text)
	}
	if err != nil {
		return start, settingsError{start.path, err}
	}
	return start, nil
}

// CheckSettings returns the error that Open would have for the settings. The site need not have joined.
func CheckSettings(options Options) error {
	_, err := loadSettings(options)
	return err
}

const failedStartTimeout = 5 * time.Second

// ReportFailedStart tells the hub that Open has failed of the settings, since nobody
// may be there to read the log. It opens a tunnel only to close it with that reason.
func ReportFailedStart(ctx context.Context, options Options, failure error) {
	broken, isSettings := errors.AsType[settingsError](failure)
	if !isSettings {
		return
	}
	lock, err := lockFolder(options.Dir)
	if err != nil {
		return // the connector that runs there speaks for the site
	}
	defer lock.Close()
	c, err := newConnector(options)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, failedStartTimeout)
	defer cancel()
	l, err := c.dial(ctx, c.member.Load(), tunnel.Hello{})
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { l.conn.Close("the connector is stopping") })
	if _, _, err := l.conn.Receive(); err == nil { // its Welcome, so the hub has logged the tunnel
		l.conn.CloseAndWait(ctx, "its connector cannot start, for an error in its settings file: "+siteconfig.Discreet(broken.err))
	}
}

// watchSettings applies site.yaml when it changes. It acts on text that two
// reads in a row agree on, because half a file can be valid and say too little.
func (c *Connector) watchSettings(ctx context.Context, tasks *sync.WaitGroup) {
	applied, previous := c.opened, c.opened
	for ticks := time.Tick(settingsPoll); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		current := readSettings(c.Settings)
		if current.equals(previous) && !current.equals(applied) {
			startServers(ctx, tasks, c.applySettings(current))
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

// applySettings returns the servers that are new, and have yet to be started.
func (c *Connector) applySettings(file reading) (added []*server) {
	defer signal(c.offerDue)
	config, err := file.parse()
	if err != nil {
		c.Logger.Error("site.yaml cannot be used, so the last good settings stay", "error", err)
		c.noteBroken(err)
		return nil
	}
	// The rest applies all the same, so that one server's variable cannot hold up shutting someone out.
	servers, err := config.ExpandedServers(file.text)
	if err != nil {
		c.Logger.Error("a server in site.yaml lacks a variable, so it stays as it was", "error", err)
	}
	c.warnOfVariables(file)
	added = c.adopt(config, servers, file.hash(), err)
	c.dropUnwantedTunnelKey()
	c.Logger.Info("applied site.yaml")
	return added
}

// adopt puts settings into use. problem is what kept any of their servers out of expanded.
func (c *Connector) adopt(config *siteconfig.Config, expanded map[string]siteconfig.Server, hash string, problem error) (added []*server) {
	c.offering.Lock()
	defer c.offering.Unlock()
	added = c.setServersLocked(config, expanded)
	c.condition.SettingsHash = hash
	c.condition.SettingsError = ""
	if problem != nil {
		c.condition.SettingsError = siteconfig.Discreet(problem)
	}
	c.reconsiderLocked(config)
	return added
}

func (c *Connector) noteBroken(problem error) {
	c.offering.Lock()
	defer c.offering.Unlock()
	c.condition.SettingsError = siteconfig.Discreet(problem)
	c.reconsiderLocked(nil)
}
