package webhook

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

const (
	// roundEvery is how often a courier looks for news. It is also the least time for which events are batched.
	roundEvery = 500 * time.Millisecond
	maxBackoff = 5 * time.Minute
	// maxRetryAfter bounds the wait that a receiver may ask for.
	maxRetryAfter = time.Hour
	// Past a burst, the position of a steady stream of batches is saved only this often.
	saveEvery, saveBurst = 15 * time.Second, 20
)

var errNotSender = errors.New("another node sends to the webhooks now")

// A courier serves one webhook: it puts news in the outbox, and sends one message at a time, in order.
// It only reads what calls write, so a slow or dead receiver costs them nothing.
type courier struct {
	service  *Service
	webhook  projections.Webhook
	receiver *receiver
	outbox   *outbox
	watch    *watch
	tail     *tail

	// seen is the state's position when the tail last read to the end.
	seen events.Position
	// unsent is a batch that has failed. It is kept so that each attempt is the same message.
	unsent  batch
	backoff *backoff.ExponentialBackOff
	saves   *rate.Limiter
}

func (s *Service) newCourier(ctx context.Context, webhook projections.Webhook) (*courier, error) {
	to, err := s.receiverOf(webhook)
	if err != nil {
		return nil, err
	}
	box, err := openOutbox(ctx, s.Ledger, webhook.Outbox)
	if err != nil {
		return nil, err
	}
	box.NextAttempt = time.Time{} // a restart may be what mends it
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval = time.Second
	waits.Multiplier = 2
	waits.MaxInterval = maxBackoff
	waits.RandomizationFactor = 0.1
	return &courier{
		service: s, webhook: webhook, receiver: to, outbox: box,
		watch: newWatch(webhook, s.started), tail: newTail(webhook, box.Noticed),
		backoff: waits, saves: rate.NewLimiter(rate.Every(saveEvery), saveBurst),
	}, nil
}

// run goes on until ctx ends or the store fails. After an error the courier's memory may be ahead of the store's.
func (c *courier) run(ctx context.Context) error {
	for ticks := time.Tick(roundEvery); ; {
		if err := c.round(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		c.service.noteStatus(c.webhook.Webhook.ID, c.outbox.Status)
		select {
		case <-ticks:
		case <-ctx.Done():
			return c.outbox.save()
		}
	}
}

func (c *courier) round(ctx context.Context) error {
	if err := c.refresh(); err != nil {
		return err
	}
	if err := c.readLog(ctx); err != nil {
		return err
	}
	if err := c.readState(); err != nil {
		return err
	}
	// A backlog is sent without a pause, but does not keep the courier from looking for news.
	for began := time.Now(); time.Since(began) < roundEvery && !time.Now().Before(c.outbox.NextAttempt); {
		more, err := c.sendNext(ctx)
		if err != nil {
			return err
		}
		if !more {
			break
		}
	}
	if c.outbox.progress != c.outbox.saved && c.saves.Allow() {
		return c.outbox.save()
	}
	return nil
}

// refresh checks that the webhook is still this node's to serve.
func (c *courier) refresh() error {
	if err := c.service.Ledger.Ready(); err != nil {
		return err
	}
	current, serves := ledger.Get2(c.service.Ledger, func(s *projections.State) (projections.Webhook, bool) {
		webhook, exists := s.Webhooks.ByID(c.webhook.Webhook.ID)
		return webhook, exists && c.service.isSender(s)
	})
	if !serves {
		return errNotSender
	}
	if current.TestsPassed > c.webhook.TestsPassed {
		c.outbox.NextAttempt = time.Time{} // the receiver is back
	}
	c.webhook = current
	return nil
}

func (c *courier) readLog(ctx context.Context) error {
	query := events.Query{After: c.tail.read, Categories: c.tail.categories()}
	newest := ledger.Get(c.service.Ledger, func(s *projections.State) events.Position { return s.Position })
	if len(query.Categories) > 0 && newest > c.seen {
		for event, err := range c.service.Ledger.Store.Read(ctx, query) {
			if err != nil {
				return err
			}
			notices, err := c.tail.take(&event)
			if err != nil {
				return err
			}
			if err := c.outbox.add(c.webhook, notices, c.tail.position()); err != nil {
				return err
			}
		}
		c.seen = newest
		c.tail.read = max(c.tail.read, newest)
	}
	notices := c.tail.due(time.Now())
	return c.outbox.add(c.webhook, notices, c.tail.position())
}

func (c *courier) readState() error {
	now := time.Now().UTC().Truncate(time.Millisecond)
	notices := ledger.Get(c.service.Ledger, func(s *projections.State) []Notice { return c.watch.look(s, &c.outbox.known, now) })
	if err := c.outbox.add(c.webhook, notices, c.tail.position()); err != nil {
		return err
	}
	if now.Sub(c.outbox.Recapped) < recapEvery {
		return nil
	}
	c.service.Ledger.View(c.outbox.known.forgetRemoved)
	c.outbox.Noticed = c.tail.position()
	return c.outbox.recap(now)
}

// sendNext makes one attempt if anything waits, and reports whether another should follow at once.
func (c *courier) sendNext(ctx context.Context) (more bool, _ error) {
	notice, err := c.outbox.next(ctx)
	switch {
	case err != nil:
		return false, err
	case notice != nil:
		return c.sendNotice(ctx, notice)
	case c.webhook.Wants(events.OnEveryEvent):
		return c.sendBatch(ctx)
	}
	return false, nil
}

func (c *courier) sendNotice(ctx context.Context, notice *queued) (more bool, _ error) {
	delivered, err := c.attempt(ctx, notice.message(notice.id, c.webhook.Format, c.service.HubURL))
	if !delivered {
		return false, err
	}
	c.outbox.Sent = notice.revision
	c.outbox.dropThrough(notice.revision)
	return true, c.outbox.save()
}

func (c *courier) sendBatch(ctx context.Context) (more bool, err error) {
	if len(c.unsent.records) == 0 {
		c.unsent, err = readBatch(ctx, c.service.Ledger.Store, c.outbox.Streamed, c.webhook.Format)
		if err != nil || len(c.unsent.records) == 0 {
			return false, err
		}
	}
	m, err := c.unsent.message(c.webhook.Format, c.service.HubURL)
	if err != nil {
		return false, c.fail(err)
	}
	delivered, err := c.attempt(ctx, m)
	if !delivered {
		return false, err
	}
	c.outbox.Streamed = c.unsent.last().Position
	more = c.unsent.full
	c.unsent = batch{}
	return more, nil
}

// attempt returns an error only for a failure of the hub's own.
func (c *courier) attempt(ctx context.Context, m message) (delivered bool, _ error) {
	if err := c.refresh(); err != nil {
		return false, err
	}
	if failure := c.receiver.send(ctx, m); failure != nil {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		return false, c.fail(failure)
	}
	if c.outbox.Failure != "" {
		c.service.Logger.Info("a webhook takes messages again", "webhook", c.webhook.Webhook.Name)
	}
	c.backoff.Reset()
	c.outbox.Status = Status{Waiting: c.outbox.Waiting, LastDelivered: time.Now().UTC()}
	return true, nil
}

// fail puts the next attempt off, and saves why.
func (c *courier) fail(failure error) error {
	now := time.Now().UTC()
	if c.outbox.Failure == "" {
		c.outbox.FailingSince = now
		c.service.Logger.Warn("a webhook does not take its messages", "webhook", c.webhook.Webhook.Name, "error", failure)
	}
	wait := c.backoff.NextBackOff()
	if refused, ok := errors.AsType[refusal](failure); ok {
		wait = max(wait, min(refused.retryAfter, maxRetryAfter))
	}
	c.outbox.Failure = failure.Error()
	c.outbox.NextAttempt = now.Add(wait)
	return c.outbox.save()
}
