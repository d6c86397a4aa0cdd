package auth

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Why a ticket does not work.
var (
	errNoTicket = errors.New("the ticket is unknown or has expired")
	errSpent    = errors.New("the ticket has been used")
)

// A ticket is a kind of secret that stands for a T until it expires or is
// spent. Each has a passing stream, named by the secret's hash.
type ticket[T any] struct {
	kind string
	life time.Duration
}

func (t ticket[T]) stream(secret string) string {
	return events.PassingStream(t.kind + "-" + projections.HashSecret(secret).String())
}

func (t ticket[T]) issue(l *ledger.Ledger, value T) (secret string, err error) {
	secret = rand.Text()
	_, err = t.issueAs(l, secret, value)
	return secret, err
}

// issueAs is issue for a secret that the caller has made. A repeat changes nothing.
func (t ticket[T]) issueAs(l *ledger.Ledger, secret string, value T) (isNew bool, err error) {
	err = l.Log.Append(t.stream(secret), events.NoStream, events.Passing("TicketIssued", rawjson.Encode(value), t.life))
	if errors.Is(err, events.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// read returns the value along with errSpent too.
func (t ticket[T]) read(ctx context.Context, l *ledger.Ledger, secret string) (value T, err error) {
	err = errNoTicket
	for event, failure := range l.Store.ReadStream(ctx, t.stream(secret), 0) {
		switch {
		case failure != nil:
			return value, failure
		case event.Revision == 1 && time.Since(event.Time) < t.life: // the store's clock may be behind
			value, err = rawjson.Decode[T](event.Body)
		case err == nil:
			err = errSpent
		}
	}
	return value, err
}

// spend follows a read. It succeeds once, however many nodes try.
func (t ticket[T]) spend(l *ledger.Ledger, secret string) error {
	err := l.Log.Append(t.stream(secret), 1, events.Passing("TicketSpent", []byte("{}"), t.life))
	if errors.Is(err, events.ErrConflict) {
		return errSpent
	}
	return err
}

// spendOn reads and spends a ticket. It succeeds for one claim, however often that is made.
func (t ticket[T]) spendOn(ctx context.Context, l *ledger.Ledger, secret, claim string) (T, error) {
	spentOn := rawjson.Encode(map[string]events.Hash{"on": projections.HashSecret(claim)})
	value, err := t.read(ctx, l, secret)
	if err == nil {
		err = l.Log.Append(t.stream(secret), 1, events.Passing("TicketSpent", spentOn, t.life))
	}
	if !errors.Is(err, errSpent) && !errors.Is(err, events.ErrConflict) {
		return value, err
	}
	last, err := l.Store.Last(ctx, t.stream(secret))
	if err == nil && !bytes.Equal(last.Body, spentOn) {
		err = errSpent
	}
	return value, err
}

// noteReuse records, for whoever spent a ticket, that someone else has tried to.
func (t ticket[T]) noteReuse(l *ledger.Ledger, secret string) error {
	if err := l.Log.Append(t.stream(secret), 2, events.Passing("TicketReused", []byte("{}"), t.life)); !errors.Is(err, events.ErrConflict) {
		return err
	}
	return nil
}

func (t ticket[T]) wasReused(ctx context.Context, l *ledger.Ledger, secret string) (bool, error) {
	last, err := l.Store.Last(ctx, t.stream(secret))
	return last.Revision > 2, err
}

// isVoid tells a ticket that does not work from a store that does not.
func isVoid(err error) bool { return errors.Is(err, errNoTicket) || errors.Is(err, errSpent) }
