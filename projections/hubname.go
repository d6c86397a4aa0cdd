package projections

import "strings"

const hubPrefix = "hub_"

// FindTools is the hub's tool that gives each definition of a site tool.
const FindTools = "find_site_tools"

// HubName returns the name under which one of the hub's own tools is listed beside the site tools.
// A site's tool keeps its name, so that a release which adds a tool to the hub breaks no caller.
func (l ToolList) HubName(name string) string {
	for {
		if _, taken := l[name]; !taken {
			return name
		}
		name = hubPrefix + name
	}
}

// PlainHubName undoes HubName.
func PlainHubName(listed string) string {
	for strings.HasPrefix(listed, hubPrefix) {
		listed = strings.TrimPrefix(listed, hubPrefix)
	}
	return listed
}
