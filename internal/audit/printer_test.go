package audit

import (
	"io"
	"strings"
	"testing"

	"sitehub/events"
)

func TestACellStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\u00a0＝1": "'\u00a0＝1",
		"\t=1": `\u0009=1`, "a\r\n=1": `a\u000d\u000a=1`, "a;=1": "a;'=1", `a;"=1`: `a;'"=1`,
		"0042": "'0042", "3-4": "'3-4", "1e5": "'1e5",
		"east-lab": "east-lab", "a=b": "a=b", "2 refusals": "2 refusals", "": "",
	} {
		if got := cell(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestADamagedBodyIsReportedNotPrinted(t *testing.T) {
	record := NewRecord(events.Event{Header: events.Header{Stream: "directory", Revision: 3, Type: "TagCreated", Version: 1}, Body: []byte(`{"by":{"kind":"hub"},`)})
	if err := must(NewPrinter("jsonl", io.Discard))(record); err == nil || !strings.Contains(err.Error(), "revision 3, is damaged") {
		t.Errorf("got %v", err)
	}
	if summary := record.Summary(); !strings.Contains(summary, "cannot be read") {
		t.Errorf("the summary is %q", summary)
	}
}
