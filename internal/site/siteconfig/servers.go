package siteconfig

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sitehub/internal/yamlfile"
)

// InheritsEnv reports whether the server is a command that gets the connector's whole environment.
func (s Server) InheritsEnv() bool {
	return len(s.Command) > 0 && (s.InheritEnv == nil || *s.InheritEnv)
}

// RunsAs reports whether two servers differ only in what the site offers of them, which takes no restart.
func (s Server) RunsAs(other Server) bool { return reflect.DeepEqual(s.running(), other.running()) }

func (s Server) running() Server {
	s.InheritEnv = new(s.InheritsEnv())
	s.Prefix = ""
	s.Tools = ToolRules{}
	s.Resources = false
	s.Prompts = false
	return s
}

// ExpandedServers returns the servers whose variables are set. If any is left out, the error gives the line in data.
func (c *Config) ExpandedServers(data []byte) (map[string]Server, error) {
	servers := map[string]Server{}
	for name, server := range c.Servers {
		if expanded, err := server.Expanded(); err == nil {
			servers[name] = expanded
		}
	}
	if len(servers) == len(c.Servers) {
		return servers, nil
	}
	// This quotes nothing of the file but a variable's name.
	missing := variableProblems(data, func(e *expansion) []error { return e.missing })
	if len(missing) == 0 {
		return servers, errors.New("a server has a variable that is not set")
	}
	return servers, &yamlfile.Mistake{Text: strings.Join(missing, "\n"), Discreet: missing[0]}
}

// Hold is for a server that goes on running as it did under earlier settings. Its new rules
// were written for another command, so they may narrow what it offers and never widen it.
func (c *Config) Hold(name string, earlier *Config) {
	earlier = cmp.Or(earlier.held[name], earlier)
	if c.held == nil {
		c.held = map[string]*Config{}
	}
	c.held[name] = earlier

	server, running := c.Servers[name], earlier.Servers[name]
	server.Prefix = running.Prefix // which the earlier patterns may name
	server.Resources = server.Resources && running.Resources
	server.Prompts = server.Prompts && running.Prompts
	c.Servers[name] = server
}

// Warnings names what is allowed and probably not meant, as far as the file alone shows it.
func (c *Config) Warnings() (warnings []string) {
	switch signIn := c.HubSignIn; {
	case !signIn.UseHub:
		warnings = append(warnings, "'Use Hub' is off, so the site takes no calls")
	case !signIn.AcceptMCPCalls:
		warnings = append(warnings, "'Accept MCP calls through the Hub' is off, so the site takes no calls")
	case len(signIn.RoleMap) == 0:
		warnings = append(warnings, "the Role Map is empty, so the site takes calls from nobody")
	}
	inheriting := slices.DeleteFunc(c.ServerNames(), func(name string) bool { return !c.Servers[name].InheritsEnv() })
	if len(c.Servers) > 1 && len(inheriting) > 0 {
		const message = "the servers share one environment, so a tool that prints its own can show another server's secret; " +
			"set `inheritEnv: false` for %s"
		warnings = append(warnings, fmt.Sprintf(message, strings.Join(inheriting, ", ")))
	}
	return warnings
}
