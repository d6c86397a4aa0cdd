package audit

import (
	"io"
	"strings"
	"testing"

	"sitehub/events"
)

func TestADamagedBodyIsReportedNotPrinted(t *testing.T) {
	record := NewRecord(events.Event{Header: events.Header{Stream: "directory", Revision: 3, Type: "TagCreated", Version: 1}, Body: []byte(`{"by":{"kind":"hub"},`)})
	if err := must(NewPrinter("jsonl", io.Discard))(record); err == nil || !strings.Contains(err.Error(), "revision 3, is damaged") {
		t.Errorf("got %v", err)
	}
	if summary := record.Summary(); !strings.Contains(summary, "cannot be read") {
		t.Errorf("the summary is %q", summary)
	}
}
