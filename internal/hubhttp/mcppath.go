package hubhttp

import (
	"path"
	"slices"
	"strings"
)

// MCPPath is where a hub serves MCP.
const MCPPath = "/mcp"

// pastedPaths are what comes of pasting a hub's URL into a form that adds a suffix or expects one, or of copying another server's.
var pastedPaths = []string{"/", MCPPath, "/mcp/mcp", "/sse", "/mcp/sse", "/api/mcp", "/v1/mcp"}

// MeansMCP reports whether a path is a spelling of MCPPath, in any case and with stray slashes, spaces or a full stop.
func MeansMCP(spelled string) bool {
	trimmed := strings.TrimRight(strings.TrimSpace(spelled), ".")
	return slices.Contains(pastedPaths, path.Clean("/"+strings.ToLower(trimmed)))
}
