package webhook

import (
	"context"
	"errors"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const (
	entryType = "WebhookProgress"
	// outboxLife is how long a notice waits for its receiver, and how long a position outlives a hub that is off.
	outboxLife = 30 * 24 * time.Hour
	// recapEvery is how often what a webhook knows is written again, so that it does not expire.
	recapEvery = 24 * time.Hour
)

var errOutboxGone = errors.New("its position is no longer in the store")

// Status is how delivery to a webhook stands.
type Status struct {
	// Waiting counts the notices that it has yet to take.
	Waiting       int       `json:"waiting"`
	LastDelivered time.Time `json:"lastDelivered,omitzero"`
	// Failure is that of the last attempt, if it failed.
	Failure      string    `json:"failure,omitzero"`
	FailingSince time.Time `json:"failingSince,omitzero"`
	NextAttempt  time.Time `json:"nextAttempt,omitzero"`
}

// progress is in every entry, so the last one tells any node how the webhook stands.
type progress struct {
	Status
	Noticed  events.Position `json:"noticed"`  // of the last event that was looked at for notices
	Streamed events.Position `json:"streamed"` // of the last event that was delivered in a batch
	Sent     int64           `json:"sent"`     // the revision of the last notice that was delivered
	Recapped time.Time       `json:"recapped"`
}

type entry struct {
	progress
	Notice *Notice `json:"notice,omitzero"`
	// Send is false for a notice that is only to be known.
	Send bool `json:"send,omitzero"`
}

// An outbox is a webhook's position and undelivered notices. It is a passing stream, so saving
// a position is no event that would itself have to be sealed and sent. It appends at the revision
// that it has read or written, so of two nodes that think a webhook theirs only one can go on.
type outbox struct {
	ledger   *ledger.Ledger
	stream   string
	revision int64

	progress
	saved progress
	known known
	queue []int64 // the revisions of the notices to send
}

func outboxStream(name string) string { return events.PassingStream("webhook-" + name) }

// createOutbox starts an outbox at the end of the log.
func createOutbox(ctx context.Context, l *ledger.Ledger, name string) error {
	o := outbox{ledger: l, stream: outboxStream(name)}
	for newest, err := range l.Store.Read(ctx, events.Query{Backward: true, NoBodies: true}) {
		if err != nil {
			return err
		}
		o.progress = progress{Noticed: newest.Position, Streamed: newest.Position, Recapped: time.Now()}
		break
	}
	return o.append(nil, false)
}

func openOutbox(ctx context.Context, l *ledger.Ledger, name string) (*outbox, error) {
	o := &outbox{ledger: l, stream: outboxStream(name), known: newKnown()}
	for event, err := range l.Store.ReadStream(ctx, o.stream, 0) {
		if err != nil {
			return nil, err
		}
		stored, err := rawjson.Decode[entry](event.Body)
		if err != nil {
			return nil, err
		}
		o.fold(stored, event.Revision)
	}
	if o.revision == 0 {
		return nil, errOutboxGone
	}
	return o, nil
}

func (o *outbox) fold(stored entry, revision int64) {
	o.revision = revision
	o.progress = stored.progress
	o.saved = stored.progress
	if stored.Notice != nil {
		o.known.learn(*stored.Notice)
	}
	if stored.Send {
		o.queue = append(o.queue, revision)
	}
	o.dropThrough(o.Sent)
}

// dropThrough takes the notices up to a revision off the queue.
func (o *outbox) dropThrough(revision int64) {
	done, _ := slices.BinarySearch(o.queue, revision+1)
	o.queue = o.queue[done:]
	o.Waiting = len(o.queue)
}

func (o *outbox) append(notice *Notice, send bool) error {
	next := entry{o.progress, notice, send}
	if send {
		next.Waiting++
	}
	err := o.ledger.Log.Append(o.stream, o.revision, events.Passing(entryType, rawjson.Encode(next), outboxLife))
	if err == nil {
		o.fold(next, o.revision+1)
	}
	return err
}

// save makes the progress durable, if it has changed.
func (o *outbox) save() error {
	if o.progress == o.saved {
		return nil
	}
	return o.append(nil, false)
}

// add stores notices, and queues those that the webhook is to be sent.
// noticed is stored only with the last, so a crash in between repeats notices and loses none.
func (o *outbox) add(webhook projections.Webhook, notices []Notice, noticed events.Position) error {
	for i, notice := range notices {
		before := o.Noticed
		if i == len(notices)-1 {
			o.Noticed = noticed
		}
		// People need only the first part, which has the total.
		forPeople := webhook.Format == events.WebhookSlack
		send := webhook.Wants(notice.Type) && (!forPeople || notice.Data.Part <= 1)
		if err := o.append(&notice, send); err != nil {
			o.Noticed = before
			return err
		}
	}
	return nil
}

// recap writes again what the webhook knows.
func (o *outbox) recap(now time.Time) error {
	for _, notice := range o.known.recap(now) {
		if err := o.append(&notice, false); err != nil {
			return err
		}
	}
	o.Recapped = now
	return o.save()
}

// A queued is a notice that waits to be sent.
type queued struct {
	Notice
	id       string
	revision int64
}

// next returns the oldest notice that waits and has not expired, or nil.
func (o *outbox) next(ctx context.Context) (*queued, error) {
	if len(o.queue) == 0 {
		return nil, nil
	}
	for event, err := range o.ledger.Store.ReadStream(ctx, o.stream, o.queue[0]-1) {
		if err != nil {
			return nil, err
		}
		stored, err := rawjson.Decode[entry](event.Body)
		if err != nil {
			return nil, err
		}
		if stored.Send {
			return &queued{*stored.Notice, "msg_" + event.ID, event.Revision}, nil
		}
	}
	o.dropThrough(o.revision)
	return nil, nil
}

// statusOf reads how a webhook stands without opening its outbox.
func statusOf(ctx context.Context, store events.Store, name string) (Status, error) {
	last, err := store.Last(ctx, outboxStream(name))
	if err != nil || last.Revision == 0 {
		return Status{}, err
	}
	stored, err := rawjson.Decode[progress](last.Body)
	return stored.Status, err
}
