package audit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

// Trust is what an auditor brings from outside the log.
type Trust struct {
	// Root is the hub's public root key. Without it the log's own word is taken.
	Root ed25519.PublicKey
	// Checkpoints are signed notes that were kept elsewhere.
	Checkpoints []string
}

// Verdict is what a log that verifies holds.
type Verdict struct {
	Hub         string    `json:"hub"`    // the fingerprint of its root key
	Events      int64     `json:"events"` // with those left out
	Omitted     int64     `json:"omitted"`
	Last        time.Time `json:"lastEvent"`
	Sealed      int64     `json:"sealed"`
	Unsealed    int64     `json:"unsealed"` // not counting the seals themselves
	Seals       int64     `json:"seals"`
	Withheld    int64     `json:"withheldBodies"`
	Receipts    int64     `json:"receipts"`
	Deeds       Deeds     `json:"receiptsBearOut"`
	Checkpoints int       `json:"checkpoints"` // of the Trust's, that the log agrees with
	Witnessed   int64     `json:"witnessed"`   // how many events the largest of those covers
	// Uncompared checkpoints are genuine, but end among events that are left out.
	Uncompared int       `json:"uncomparedCheckpoints"`
	Gaps       []Gap     `json:"declaredGaps"`
	Pruned     Pruned    `json:"pruned"`
	Setbacks   []Setback `json:"clockSetbacks"` // the first few
	// Erased counts the events whose bodies rest on the signature of an erasure, and not on their headers.
	Erased   int64     `json:"erasedEvents"`
	Erasures []Erasure `json:"erasures"`
	// Part is set for a partial bundle, which does not show that no event is missing.
	Part *Part `json:"part,omitzero"`
	// Indexed is left for whoever also calls CheckIndex.
	Indexed int64 `json:"indexed,omitzero"`

	ChainTime   time.Duration `json:"-"`
	ReceiptTime time.Duration `json:"-"` // in all, across cores

	selectable map[string]head
}

// Gap is a restore from a backup, which the hub has declared.
type Gap struct {
	After    int64     `json:"afterEvent"`
	From     time.Time `json:"from"`
	Restored time.Time `json:"restored"`
	// Lost is the most events that a kept checkpoint shows to have been in it.
	Lost int64 `json:"eventsKnownLost"`
}

// Setback is an event dated well before the one that it follows.
type Setback struct {
	Event int64     `json:"event"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
}

const (
	// maxSkew is how far apart the clocks of a hub's nodes may be without remark.
	maxSkew     = time.Minute
	maxSetbacks = 10
)

// A Finding says where a record is not as the hub wrote it. Any other error
// means that the record could not be read, and says nothing against it.
type Finding string

func (f Finding) Error() string { return string(f) }

func findingf(format string, args ...any) error { return Finding(fmt.Sprintf(format, args...)) }

func place(number int64, e *events.Event) string {
	return fmt.Sprintf("event %d (stream %s, revision %d, %s)", number, e.Stream, e.Revision, e.Time.Format(timeLayout))
}

// Verify checks every body against its header, every stream's chain, every
// seal and receipt, and the checkpoints given. Its Finding names the first bad place.
func Verify(ctx context.Context, source Source, trust Trust) (Verdict, error) {
	began := time.Now()
	v := &verifier{receipts: startReceipts(), erasures: newErasures()}
	v.account = newPrunings(v)
	v.chains = newChains(func(stream string) bool { return v.account.mayLack(stream) })
	v.seals.root, v.seals.verdict, v.selectable = trust.Root, &v.Verdict, v.chains.lasting
	err := v.seals.expect(trust.Checkpoints)
	if err == nil {
		err = v.readAll(ctx, source)
	}
	if err == nil {
		err = v.chains.checkLate(ctx, source)
	}
	if err == nil {
		err = v.account.finish()
	}
	if err == nil {
		err = v.erasures.finish()
	}
	if err == nil {
		err = v.seals.finish()
	}
	v.ChainTime = time.Since(began) - v.receipts.waited
	var badReceipt error
	if v.Receipts, v.ReceiptTime, badReceipt = v.receipts.finish(); badReceipt != nil {
		err = badReceipt // it was read before whatever ended the reading
	}
	v.Deeds = v.receipts.deeds
	return v.Verdict, err
}

type verifier struct {
	Verdict
	account  account
	chains   *chains
	seals    seals
	receipts *receipts
	erasures erasures
}

func (v *verifier) readAll(ctx context.Context, source Source) error {
	for event, err := range source.Read(ctx, events.Query{Omissions: true}) {
		switch {
		case err != nil:
		case event.Omitted == proofMark:
			err = v.takeProof(event.Body)
		case event.Omitted != nil:
			err = v.omit(event.Omitted)
		default:
			err = v.take(&event)
		}
		if err != nil {
			return err
		}
	}
	if v.Events == 0 {
		return Finding("the log is empty")
	}
	v.Hub = statement.HubID(v.seals.root)
	return nil
}

func (v *verifier) take(e *events.Event) error {
	v.Events++
	if v.Last.Sub(e.Time) > maxSkew && len(v.Setbacks) < maxSetbacks {
		v.Setbacks = append(v.Setbacks, Setback{v.Events, v.Last, e.Time})
	}
	v.Last = e.Time
	if err := v.check(e); err != nil {
		return findingf("%s: %v", place(v.Events, e), err)
	}
	return nil
}

func (v *verifier) check(e *events.Event) error {
	switch {
	case e.Body == nil && withheld(e):
		v.Withheld++
	case e.Body == nil:
		return errors.New("its body has been removed")
	case e.IsErased():
		if err := v.takeErased(e); err != nil {
			return err
		}
	case len(e.Salt) != events.SaltSize || e.HashBody() != e.BodyHash:
		return errors.New("its body, or the hash of it in its header, has been changed")
	}
	if v.Events == 1 && (e.Stream != events.Directory || e.Type != "HubCreated") {
		return errors.New("the log does not start with the hub's creation: events were removed or moved")
	}
	hash := e.Hash()
	if err := v.chains.check(v.Events, e, hash); err != nil {
		return err
	}
	var body events.Body
	if e.Stream == events.Directory || e.Stream == events.Seals || e.Stream == events.Erasures {
		var err error
		if body, err = e.Decode(); err != nil && !errors.Is(err, events.ErrUnknownType) {
			return err
		}
	}
	if joined, ok := body.(events.SiteJoined); ok {
		v.receipts.learn(joined)
	}
	if erased, ok := body.(events.ArgumentsErased); ok {
		if err := v.takeErasure(e, erased); err != nil {
			return err
		}
	}
	if rotated, ok := body.(events.SiteKeyRotated); ok {
		if err := v.receipts.follow(rotated); err != nil {
			return err
		}
	}
	v.receipts.check(v.Events, e)
	if err := v.seals.take(e, hash, body); err != nil {
		return err
	}
	return v.account.take(v.Events, e, body)
}
