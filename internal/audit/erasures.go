package audit

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/checkpoint"
	"sitehub/internal/wire/statement"
)

const declarationMember = `,"declaration":`

// erasableCategories hold the events of calls.
var erasableCategories = []string{events.CallsCategory, events.CallCategory, events.JobCategory, events.Rollouts, events.Approvals}

// Erasure is one order to erase, however many events it took to declare.
type Erasure struct {
	Event  int64        `json:"event"` // the first of those
	Time   time.Time    `json:"time"`
	By     events.Cause `json:"by"`
	Call   string       `json:"call,omitzero"`
	Person events.Ref   `json:"person"`
	Reason string       `json:"reason"`
	// Remainders and Until grow with each of those events, so that none can hide behind an earlier one by repeating its words.
	Remainders int       `json:"erasedEvents"`
	Until      time.Time `json:"until"`
}

// A SealKey signs for a hub.
type SealKey struct {
	Hub    string
	Number int
	Key    ed25519.PrivateKey
}

// DeclareErasure returns erased with the declaration that lets these remainders verify, once it is logged with this cause.
func DeclareErasure(
	by events.Cause, erased events.ArgumentsErased, remainders []events.Event, key SealKey,
) (events.ArgumentsErased, error) {
	declared := checkpoint.Erasure{Hub: key.Hub, Account: sha256.Sum256(events.Encode(by, erased).Body)}
	for i := range remainders {
		declared.Remainders = append(declared.Remainders, tlog.Hash(remainders[i].HashRemainder()))
	}
	var err error
	erased.Declaration, err = declared.Sign(key.Number, key.Key)
	return erased, err
}

// erasures matches each erased event with a declaration.
type erasures struct {
	// undeclared are the erased events that wait for theirs, which in a log comes later.
	undeclared map[events.Hash]erasedEvent
	// vouched are the remainders that a part declares before its events.
	vouched map[events.Hash]bool
}

type erasedEvent struct {
	number int64
	place  string
}

func newErasures() erasures {
	return erasures{undeclared: map[events.Hash]erasedEvent{}, vouched: map[events.Hash]bool{}}
}

// takeErased checks an event whose header cannot vouch for its body.
func (v *verifier) takeErased(e *events.Event) error {
	if !e.IsErasable() || !slices.Contains(erasableCategories, events.Category(e.Stream)) {
		return errors.New("its salt has been removed, and no event of its kind is ever erased")
	}
	if _, differs := e.Remainder(); differs {
		return errors.New("its salt has been removed, yet it holds what an erasure takes out: its body may have been changed")
	}
	v.Erased++
	if hash := e.HashRemainder(); !v.erasures.vouched[hash] {
		v.erasures.undeclared[hash] = erasedEvent{v.Events, place(v.Events, e)}
	}
	return nil
}

// takeErasure checks an event that declares an erasure.
func (v *verifier) takeErasure(e *events.Event, erased events.ArgumentsErased) error {
	declared, err := v.openErasure(erased.Declaration)
	if err != nil {
		return err
	}
	account, rest, _ := bytes.Cut(e.Body, []byte(declarationMember))
	isLast := rawjson.Value(bytes.TrimSuffix(rest, []byte("}"))).IsValid()
	if !isLast || sha256.Sum256(slices.Concat(account, []byte("}"))) != declared.Account {
		return errors.New("it does not say what its declaration was signed for")
	}
	for _, remainder := range declared.Remainders {
		delete(v.erasures.undeclared, events.Hash(remainder))
	}

	order := Erasure{By: NewRecord(*e).By, Call: erased.Call, Person: erased.Person, Reason: erased.Reason}
	if len(v.Erasures) == 0 || !v.Erasures[len(v.Erasures)-1].isOrder(order) {
		order.Event = v.Events
		order.Time = e.Time
		v.Erasures = append(v.Erasures, order)
	}
	listed := &v.Erasures[len(v.Erasures)-1]
	listed.Remainders += len(declared.Remainders)
	listed.Until = e.Time
	return nil
}

func (e Erasure) isOrder(order Erasure) bool {
	return e.By == order.By && e.Call == order.Call && e.Person == order.Person && e.Reason == order.Reason
}

func (v *verifier) openErasure(signed string) (checkpoint.Erasure, error) {
	declared, err := checkpoint.OpenErasure(signed, v.seals.keys...)
	if err == nil && declared.Hub != statement.HubID(v.seals.root) {
		err = errors.New("it declares an erasure at another hub")
	}
	return declared, err
}

func (e *erasures) finish() error {
	if len(e.undeclared) == 0 {
		return nil
	}
	byNumber := func(a, b erasedEvent) int { return cmp.Compare(a.number, b.number) }
	first := slices.MinFunc(slices.Collect(maps.Values(e.undeclared)), byNumber)
	return findingf("%s: its body has been changed, and no signed erasure declares what is left of it", first.place)
}
