package webhook

import (
	"bytes"
	"context"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/rawjson"
)

const maxBatchEvents = 500

// A batch is consecutive events of the log, as auditors are shown them.
type batch struct {
	records []audit.Record
	full    bool // so more events are waiting
}

// readBatch returns the events after a position, as many as one message in a format takes.
func readBatch(ctx context.Context, store events.Store, after events.Position, format events.WebhookFormat) (batch, error) {
	most := maxBatchEvents
	if format == events.WebhookSlack {
		most = slackLines
	}
	var b batch
	size := 0
	for event, err := range store.Read(ctx, events.Query{After: after}) {
		if err != nil {
			return batch{}, err
		}
		size += event.Size()
		b.full = len(b.records) == most || len(b.records) > 0 && size > maxPartBytes
		if b.full {
			break
		}
		b.records = append(b.records, audit.NewRecord(event)) // which withholds the bodies of credentials
	}
	if len(b.records) == 0 {
		return b, nil
	}
	return b, events.Confirm(ctx, store) // no event may leave that a failover could lose
}

func (b batch) last() *audit.Record { return &b.records[len(b.records)-1] }

// message has the same id and body whenever it holds the same events.
func (b batch) message(format events.WebhookFormat, hubURL string) (message, error) {
	id := "msg_" + b.records[0].ID + "_" + b.last().ID
	notice := Notice{Type: events.OnEveryEvent, Timestamp: b.last().Time}
	if format == events.WebhookSlack {
		var lines []string
		for i := range b.records {
			lines = append(lines, lineOfRecord(&b.records[i]))
		}
		return message{id, slackBody(lines, hubURL+notice.page())}, nil
	}
	var lines bytes.Buffer
	show, err := audit.NewPrinter("jsonl", &lines)
	if err != nil {
		return message{}, err
	}
	for _, record := range b.records {
		if err := show(record); err != nil {
			return message{}, err
		}
	}
	for line := range bytes.Lines(lines.Bytes()) {
		notice.Data.Events = append(notice.Data.Events, line)
	}
	return message{id, rawjson.Encode(notice)}, nil
}
