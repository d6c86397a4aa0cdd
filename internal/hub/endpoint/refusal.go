package endpoint

import (
	"fmt"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// errorMeta is a refusal for programs.
type errorMeta struct {
	Code        events.Code                 `json:"code"`
	MayHaveRun  bool                        `json:"mayHaveRun"`
	CallID      string                      `json:"callId"`
	ServerError *projections.ServerError    `json:"serverError,omitzero"`
	Approval    *projections.ApprovalNotice `json:"approval,omitzero"`
}

// render returns a site's answer as it came, or a refusal as a tool result.
func (e *Endpoint) render(call routedCall, result calllog.Result) rawjson.Value {
	if result.Refusal == nil {
		return result.Answer
	}
	refusal := *result.Refusal
	refusal.Message = namingSite(refusal.Message, call.label())
	if refusal.Cause == projections.CauseNoTool {
		e.Ledger.View(func(s *projections.State) { refusal.Message += whereElse(s.SitesWith(call.Caller, call.Tool)) })
	}
	meta := errorMeta{refusal.Code, refusal.MayHaveRun, result.CallID, refusal.ServerError, refusal.Approval}
	tool := mcpwire.Text(string(refusal.Code) + ": " + refusal.Text(result.CallID))
	tool.IsError = true
	tool.Meta = rawjson.Object{{Name: "sitehub/error", Value: rawjson.Encode(meta)}}.JSON()
	return tool.JSON()
}

// namingSite sees to it that an assistant with calls to several sites under way can tell which was refused.
func namingSite(message, label string) string {
	lower := strings.ToLower(message)
	if label == "" || strings.Contains(lower, "site '"+label+"'") || strings.Contains(lower, "label '"+label+"'") {
		return message
	}
	return "Site '" + label + "': " + message
}

// whereElse names the sites that have a tool which another lacks.
func whereElse(count int, labels []string) string {
	switch {
	case count == 0:
		return ""
	case count > len(labels):
		return fmt.Sprintf(" Your sites that have it: %s and %d more.", strings.Join(labels, ", "), count-len(labels))
	}
	return " Your sites that have it: " + strings.Join(labels, ", ") + "."
}
