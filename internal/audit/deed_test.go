package audit

import (
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// write logs a write with some arguments, whose site signs late that it ran with others.
func (h *history) write(call, logged, ran string) {
	sent := statement.Statement{Subject: statement.Subject{Tool: "set", Arguments: statement.Digest([]byte(ran))}, Salt: "SALT"}
	started := events.CallStarted{Call: events.Call{ID: call, Site: lab, Tool: "set"}}
	started.Request.Arguments = strings.ReplaceAll(logged, "1234", "[masked]")
	started.Sent = projections.SentOf(started.Request, rawjson.Value(logged), sent.Salt)
	h.add(events.CallStream(call), started)
	h.add(events.CallStream(call), events.CallFinished{Call: started.Call, MayHaveRun: true})
	h.settle(call, "ran", statement.Receipt{Site: lab.ID, Call: call, Fate: statement.Ran, Deed: sent.Deed()}, siteKey)
}

func TestVerifyHoldsALoggedWriteToItsReceipt(t *testing.T) {
	h := newHistory()
	h.write("a", `{"zone":"lobby"}`, `{"zone":"lobby"}`)
	h.write("b", `{"pin":"1234"}`, `{"pin":"1234"}`)
	h.settle("c", "ran", statement.Receipt{Site: lab.ID, Call: "c", Fate: statement.Ran}, siteKey)
	if v, err := h.verify(t); err != nil || v.Receipts != 3 || v.Deeds != (Deeds{Tools: 2, Arguments: 1}) {
		t.Errorf("got %+v, %v", v, err)
	}
	h.write("d", `{"zone":"lobby"}`, `{"zone":"vault"}`)
	if _, err := h.verify(t); err == nil || !strings.Contains(err.Error(), "other arguments") {
		t.Errorf("got %v", err)
	}
}
