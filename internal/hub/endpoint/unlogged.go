package endpoint

import (
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// begin starts the record of a call. One of the hub's own tools, such as start_job, has the
// arguments of the site tools that it names among its own, and so does a call that could not be routed.
func (e *Endpoint) begin(call routedCall, misrouted bool) *calllog.Entry {
	entry := e.Calls.Begin(call.Call)
	if call.own == nil && !misrouted {
		return entry
	}
	for _, carrier := range []rawjson.Object{call.Arguments, call.Arguments.Object("check")} {
		carried := projections.Call{Caller: call.Caller, Tool: carrier.Text("tool")}
		if carried.Tool != "" && e.Calls.KeepsArgumentsOut(carried) {
			entry.KeepArgumentsOut()
		}
	}
	return entry
}
