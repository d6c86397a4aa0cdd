package tooldef

import "regexp"

// This file holds what assistants reject, each rule with a report of it. Most of them refuse the whole list, or
// every request, for one such tool. The checks of the official clients themselves are in the type envelope.

const maxAcceptedName = 64

// Claude Desktop and OpenAI take no dot in a tool's name, though MCP allows it.
//   - https://github.com/barryw/ImmichMCP/issues/4
//   - https://github.com/openai/codex/issues/8174
var acceptedToolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Anthropic's API checks the names of the arguments, and not those of their members.
//   - https://github.com/twilio-labs/mcp/issues/56
//   - https://github.com/decocms/studio/pull/6874
var acceptedArgumentName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
