package endpoint

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// An ownTool is one that the hub answers itself. Each needs only read-only access.
type ownTool struct {
	title, description string
	properties         string // of its input schema, as JSON
	required           []string
	changes            bool // something at the hub, though nothing at a site
	run                func(ownCall) calllog.Result
}

type ownCall struct {
	*Endpoint
	ctx   context.Context
	entry *calllog.Entry
	projections.Call
	assistant actors.Assistant
}

// ownTools is filled by the files that hold them, each through own.
var ownTools = map[string]ownTool{}

// own registers a tool whose arguments are the members of A, and no others.
func own[A, Answer any](name string, tool ownTool, run func(ownCall, A) (Answer, *projections.Refusal)) {
	tool.run = func(c ownCall) calllog.Result {
		var arguments A
		if err := json.Unmarshal(c.Arguments.JSON(), &arguments, json.RejectUnknownMembers(true)); err != nil {
			return calllog.Refused(badArguments(name, err))
		}
		for _, name := range tool.required {
			if projections.Key(c.Arguments.Text(name)) == "" {
				return calllog.Refused(projections.Refuse(events.ValidationFailed, "%s is required.", name))
			}
		}
		answer, refusal := run(c, arguments)
		if refusal != nil {
			return calllog.Refused(refusal)
		}
		return calllog.Result{Outcome: events.Done, Answer: mcpwire.Structured(answer).JSON()}
	}
	ownTools[name] = tool
}

func badArguments(tool string, err error) *projections.Refusal {
	mistake, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return projections.Refuse(events.ValidationFailed, "The arguments of %s are not valid JSON text.", tool)
	case errors.Is(err, json.ErrUnknownName):
		return projections.Refuse(events.ValidationFailed, "%s is answered by the Hub itself and has no argument '%s'.", tool, projections.Clip(mistake.JSONPointer.LastToken()))
	}
	return projections.Refuse(events.ValidationFailed, "The argument '%s' of %s does not have the type that its schema gives.", mistake.JSONPointer.LastToken(), tool)
}

func (t ownTool) definition(name string) rawjson.Value {
	type schema struct {
		Type       string        `json:"type"`
		Properties rawjson.Value `json:"properties"`
		Required   []string      `json:"required,omitempty"`
	}
	type annotations struct {
		ReadOnly    bool `json:"readOnlyHint"`
		Destructive bool `json:"destructiveHint"`
	}
	return rawjson.Encode(struct {
		Name        string      `json:"name"`
		Title       string      `json:"title"`
		Description string      `json:"description"`
		InputSchema schema      `json:"inputSchema"`
		Annotations annotations `json:"annotations"`
	}{name, t.title, t.description, schema{"object", rawjson.Value(t.properties), t.required}, annotations{ReadOnly: !t.changes}})
}

var ownDefinitions = sync.OnceValue(func() (definitions []rawjson.Value) {
	for _, name := range slices.Sorted(maps.Keys(ownTools)) {
		definitions = append(definitions, ownTools[name].definition(name))
	}
	return definitions
})

// definitions returns the hub's own tools, then the caller's site tools.
func (e *Endpoint) definitions(caller projections.Caller) []rawjson.Value {
	return slices.Concat(ownDefinitions(), e.siteTools(caller).Listings(caller.Access))
}

func (e *Endpoint) siteTools(caller projections.Caller) *ledger.Tools {
	return ledger.Get(e.Ledger, func(s *projections.State) *ledger.Tools { return e.Ledger.Tools(s, caller.Person.ID) })
}

func (e *Endpoint) toolList(caller projections.Caller) rawjson.Value {
	return rawjson.Array(e.definitions(caller))
}

// HubToolCount is how many of the hub's own tools a full tool list has.
func HubToolCount() int { return len(ownTools) }
