// Package siteconfig reads and writes site.yaml, and answers what its rules say.
package siteconfig

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sitehub/internal/glob"
	"sitehub/internal/yamlfile"
)

// FileName is the settings file in a site's folder.
const FileName = "site.yaml"

// Config is a site's settings.
type Config struct {
	Servers   map[string]Server   `yaml:"servers"`
	HubSignIn HubSignIn           `yaml:"hubSignIn"`
	SiteRoles map[string]SiteRole `yaml:"siteRoles"`
	Tools     ToolRules           `yaml:"tools"`
	Limits    Limits              `yaml:"limits"`
	ReportURL string              `yaml:"reportUrl"`
	// RepairTools offers the tools that release 0.1.0 withheld for their name or form. Unset, it depends on when the site joined.
	RepairTools *bool `yaml:"repairTools,omitempty"`
	// RequireSignatures has the hub sign reads with its statement key too, and never with a tunnel key.
	RequireSignatures bool `yaml:"requireSignatures,omitempty"`

	held map[string]*Config // by server, the earlier settings that it still runs with
}

// Server is one of the site's MCP servers: a command or a URL.
type Server struct {
	Command []string          `yaml:"command,omitempty,flow"`
	Env     map[string]string `yaml:"env,omitempty"`
	EnvFile string            `yaml:"envFile,omitempty"`
	Dir     string            `yaml:"dir,omitempty"`
	URL     string            `yaml:"url,omitempty"`
	Headers map[string]string `yaml:"headers,omitempty"`
	Prefix  string            `yaml:"prefix,omitempty"`
	Tools   ToolRules         `yaml:"tools,omitempty"`

	// InheritEnv, if false, gives a command only a minimal environment besides its own.
	InheritEnv *bool `yaml:"inheritEnv,omitempty"`
	// Resources and Prompts offer the server's through the site's tools for them.
	Resources bool `yaml:"resources,omitempty"`
	Prompts   bool `yaml:"prompts,omitempty"`
	// ListTimeoutSeconds, if set, is how long the server may take to list its tools.
	ListTimeoutSeconds int `yaml:"listTimeoutSeconds,omitempty"`
}

// HubSignIn is the tab of that name.
type HubSignIn struct {
	UseHub                    bool           `yaml:"useHub"`
	AcceptMCPCalls            bool           `yaml:"acceptMcpCalls"`
	RequireClientConfirmation bool           `yaml:"requireClientConfirmation"`
	AcceptRollouts            bool           `yaml:"acceptRollouts"`
	RoleMap                   []RoleMapEntry `yaml:"roleMap"`
	DisabledUsers             []string       `yaml:"disabledUsers,flow"`
}

// RoleMapEntry gives the Hub roles that match a pattern a role at the site.
type RoleMapEntry struct {
	HubRole  string `yaml:"hubRole"`
	SiteRole string `yaml:"siteRole"`
}

// Limits are the site's own, on top of the hub's.
type Limits struct {
	CallsInFlight  int `yaml:"callsInFlight"`
	CallsPerMinute int `yaml:"callsPerMinute"` // 0 for no limit
}

// The most that a report to the hub may hold.
const (
	maxInFlight = 256
	maxRoleMap  = 500
	maxServers  = 100
	maxName     = 200
)

// Default returns the settings of a file that says nothing.
func Default() Config {
	return Config{
		HubSignIn: HubSignIn{UseHub: true, AcceptMCPCalls: true, RequireClientConfirmation: true},
		Limits:    Limits{CallsInFlight: maxInFlight},
	}
}

// Parse reads and checks the text of a site.yaml. It does not expand ${VAR}.
func Parse(data []byte) (*Config, error) {
	config := Default()
	if err := yamlfile.Decode(data, &config); err != nil {
		return nil, err
	}
	return &config, config.check().in(data)
}

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9_.-]{0,64}$`)

func (c *Config) check() (found problems) {
	if len(c.Servers) == 0 || len(c.Servers) > maxServers {
		found.add(fmt.Errorf("servers must name 1 to %d MCP servers, such as main: {command: [site, sample]}", maxServers), "servers")
	}
	for _, name := range c.ServerNames() {
		found.add(c.Servers[name].check(name), "servers", name)
	}
	if len(c.HubSignIn.RoleMap) > maxRoleMap {
		found.add(fmt.Errorf("roleMap is past the limit of %d entries", maxRoleMap), "hubSignIn", "roleMap")
	}
	for i, entry := range c.HubSignIn.RoleMap {
		if err := c.checkEntry(entry); err != nil {
			found.add(fmt.Errorf("roleMap entry %d: %w", i+1, err), "hubSignIn", "roleMap", strconv.Itoa(i))
		}
	}
	if c.Limits.CallsInFlight < 1 || c.Limits.CallsInFlight > maxInFlight || c.Limits.CallsPerMinute < 0 {
		found.add(fmt.Errorf("limits: callsInFlight must be 1 to %d, and callsPerMinute 0 or more", maxInFlight), "limits")
	}
	if c.ReportURL != "" && !isHTTP(c.ReportURL) {
		found.add(errors.New("reportUrl must start with http:// or https://"), "reportUrl")
	}
	found = append(found, c.checkSiteRoles()...)
	found.add(c.Tools.check(), "tools")
	return found
}

func (c *Config) checkEntry(entry RoleMapEntry) error {
	if err := glob.Check(entry.HubRole); err != nil {
		return fmt.Errorf("hubRole %w", err)
	}
	if len(entry.HubRole) > maxName {
		return fmt.Errorf("hubRole is past the limit of %d bytes", maxName)
	}
	if _, known := c.siteRole(entry.SiteRole); !known {
		return fmt.Errorf("there is no site role %q; the roles are %s", entry.SiteRole, strings.Join(c.SiteRoleNames(), ", "))
	}
	return nil
}

const maxListTimeoutSeconds = 3600

func (s Server) check(name string) error {
	switch {
	case (len(s.Command) == 0) == (s.URL == ""):
		return fmt.Errorf("server %q needs either command or url", name)
	case s.URL != "" && (s.Env != nil || s.EnvFile != "" || s.Dir != ""), s.URL == "" && s.Headers != nil:
		return fmt.Errorf("server %q: env, envFile and dir go with command, and headers with url", name)
	case s.URL != "" && s.InheritEnv != nil:
		return fmt.Errorf("server %q: inheritEnv goes with command", name)
	case s.URL != "" && !isHTTP(s.URL):
		return fmt.Errorf("server %q: url must start with http:// or https://", name)
	case !validPrefix.MatchString(s.Prefix):
		return fmt.Errorf("server %q: prefix may hold only letters, digits, dots, dashes and underscores", name)
	case s.ListTimeoutSeconds < 0 || s.ListTimeoutSeconds > maxListTimeoutSeconds:
		return fmt.Errorf("server %q: listTimeoutSeconds must be 1 to %d", name, maxListTimeoutSeconds)
	}
	return s.Tools.check()
}

func isHTTP(address string) bool {
	if variable.MatchString(address) {
		return true // checked when it is used
	}
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// ServerNames returns the servers' names in order.
func (c *Config) ServerNames() []string { return slices.Sorted(maps.Keys(c.Servers)) }
