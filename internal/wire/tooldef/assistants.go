package tooldef

import (
	"regexp"
	"regexp/syntax"
	"slices"

	"sitehub/internal/rawjson"
)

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

// Anthropic's API wants a schema that is valid JSON Schema 2020-12, and reports blame any other $schema too. See repair.go.
//   - https://github.com/anthropics/claude-code/issues/586
//   - https://github.com/kintone/mcp-server/issues/547
const acceptedDialect = "https://json-schema.org/draft/2020-12/schema"

// Anthropic's API refuses the first three at the root of a schema, and OpenAI the next two as well. The others would
// hide the arguments from the hub, or judge the hub's own. See flatten.go.
//   - https://github.com/anthropics/claude-code/issues/40075
//   - https://github.com/langchain-ai/langchainjs/issues/9804
var refusedAtRoot = []string{"oneOf", "anyOf", "allOf", "enum", "not", "const", "$ref", "propertyNames", "minProperties", "maxProperties"}

// withItems is for OpenAI, which refuses an array that does not say what its items are.
//   - https://github.com/spacelift-io/spacectl/issues/402
func withItems(schema rawjson.Object) rawjson.Object {
	if slices.Contains(typesOf(schema), "array") && schema.Get("items") == nil && schema.Get("unevaluatedItems") == nil {
		return schema.With("items", anything)
	}
	return schema
}

// patternSyntax is what RE2 and ECMA-262 in Unicode mode both read, and read alike.
var patternSyntax = func() *regexp.Regexp {
	const (
		escape    = `\\[fnrtv^$\\.*+?()[\]{}|/]|\\x[0-9A-Fa-f]{2}`
		shorthand = `\\[dDsSwW]`
		member    = `(?:[^\\[\]-]|\\-|` + escape + `)`
		class     = `\[-?(?:` + member + `(?:-` + member + `)?|` + shorthand + `)+-?\]|\[\^-(?:` + member + `(?:-` + member + `)?|` + shorthand + `)*\]`
		atom      = `(?:[^^$\\*+?()[\]{}|]|\)|` + escape + `|` + shorthand + `|` + class + `)`
		repeat    = `(?:(?:[*+?]|\{\d+(?:,\d*)?\})\??)?`
	)
	return regexp.MustCompile(`^(?:[$^|]|\\[bB]|\((?:\?:)?|` + atom + repeat + `)*$`)
}()

// acceptedPattern leaves out the syntax of other languages, which is not JSON Schema, and also lookaround and \p{…},
// which OpenAI refuses.
//   - https://github.com/Dokploy/mcp/issues/45
//   - https://github.com/agigante80/actual-mcp-server/issues/293
func acceptedPattern(pattern string) bool {
	if len(pattern) > maxPattern || !patternSyntax.MatchString(pattern) {
		return false
	}
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil
}

const maxPattern = 2048
