package connector

import (
	"slices"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
)

// hashBytes is about what a definition's hash takes in an event.
const hashBytes = 68

// instruct attaches a server's instructions to those of its tools that the offer lists.
func (o *offer) instruct(tools []tunnel.Tool, instructions string) {
	room := tunnel.MaxSiteInstructions
	number := 1
	for _, earlier := range o.listed {
		room -= len(earlier.Instructions)
		number = max(number, earlier.Server+1)
	}
	instructions = rawjson.Prefix(instructions, room)
	if len(tools) == 0 || instructions == "" {
		return
	}
	tools[0].Instructions = instructions
	for i := range tools {
		tools[i].Server = number
	}
	o.instructionBytes += len(rawjson.String(instructions)) + hashBytes*len(tools)
}

// toolsFor returns the tools to report to a hub with some capabilities, and the hash by which that hub knows them.
func (o *offer) toolsFor(capabilities []string) (tools []tunnel.Tool, toolset string) {
	takesInstructions := slices.Contains(capabilities, tunnel.CapabilityInstructions)
	takesRuleFacts := slices.Contains(capabilities, tunnel.CapabilityRules)
	if takesInstructions && takesRuleFacts {
		return o.listed, o.toolset
	}
	tools = o.listed
	if !takesInstructions {
		tools = tunnel.WithoutInstructions(tools)
	}
	if !takesRuleFacts {
		tools = tunnel.WithoutRuleFacts(tools)
	}
	return tools, tunnel.ToolsetHash(tools)
}
