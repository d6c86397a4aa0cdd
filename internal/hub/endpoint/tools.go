package endpoint

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// An ownTool is one of the hub's own. Those that it answers itself need only read-only access, unless they write.
type ownTool struct {
	title, description string
	properties         string // of its input schema, as JSON
	required           []string
	changes            bool // something at the hub, though nothing at a site
	writes             bool // at sites, so it needs read-write access
	teaches            bool // the caller's vocabulary, at the end of its description
	run                func(ownCall) calllog.Result
	// carries is set in place of run for a tool that stands for the call of a site tool. Only the compact list has those.
	carries events.Access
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
		if tool.writes && c.Caller.Access != events.ReadWrite {
			const message = "%s may change something, and this token's access is read-only."
			return calllog.Refused(projections.Unsent(events.PermissionDenied, message, name))
		}
		var arguments A
		if err := json.Unmarshal(c.Arguments.JSON(), &arguments, json.RejectUnknownMembers(true)); err != nil {
			return calllog.Refused(badArguments(c.Tool, err))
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
	writes := t.writes || t.carries == events.ReadWrite
	hints := annotations{ReadOnly: !t.changes && !writes, Destructive: writes}
	return rawjson.Encode(struct {
		Name        string      `json:"name"`
		Title       string      `json:"title"`
		Description string      `json:"description"`
		InputSchema schema      `json:"inputSchema"`
		Annotations annotations `json:"annotations"`
	}{name, t.title, t.description, schema{"object", rawjson.Value(t.properties), t.required}, hints})
}

// ownToolNamed returns the hub's tool that a person calls by a name, unless one of their sites has a tool of that name.
func ownToolNamed(s *projections.State, personID, name string) (ownTool, bool) {
	tool, isOwn := ownTools[projections.PlainHubName(name)]
	if !isOwn {
		return ownTool{}, false
	}
	_, atSites := s.ListedTool(s.RoleOf(personID), name)
	return tool, !atSites
}
