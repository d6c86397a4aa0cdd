package events

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

func TestARemainderKeepsAllButWhatMayQuoteArguments(t *testing.T) {
	const secret = "12 Elm Street"
	call := Call{ID: "id", Site: Ref{Name: "lab"}, Tool: "ship"}
	request := Request{Role: "Ops", Arguments: secret, ArgumentsMAC: secret, ArgumentsBytes: 13}
	selection := Selection{Tag: "East", Where: secret, SitesFrom: &SitesFrom{JobID: "job", Filter: secret}}
	rollout := OfRollout{Call: call}
	for _, body := range []Body{
		CallStarted{Call: call, Request: request, Sent: Sent{Digest: "digest", Salt: secret, Spaced: secret}},
		CallFinished{Call: call, Request: request, Outcome: Refused, Reason: secret},
		JobStarted{Call: call, Request: request, Selection: &selection},
		ApprovalAsked{Call: call, Request: request, Binding: secret},
		RolloutPlanned{OfRollout: rollout, Plan: RolloutPlan{
			Request: request, Selection: selection, Check: &RolloutCheck{Tool: "look", Arguments: secret, Expect: secret},
		}},
		RolloutResultsKnown{OfRollout: rollout, Results: []RolloutResult{{Site: 1}, {Site: 2, Reason: secret}}},
		RolloutHeld{OfRollout: rollout, Reason: secret},
	} {
		event := Encode(ByHub("run"), body)
		event.Salt = make([]byte, SaltSize)
		remainder, differs := event.Remainder()
		if !differs || !remainder.IsErased() || bytes.Contains(remainder.Body, []byte(secret)) {
			t.Errorf("%s leaves %s", event.Type, remainder.Body)
		}
		kept := strings.NewReplacer(`\"[erased]\"`, "", ErasedText, "").Replace(string(remainder.Body))
		if want := strings.ReplaceAll(string(event.Body), secret, ""); kept != want {
			t.Errorf("%s leaves\n%s, not\n%s", event.Type, kept, want)
		}
		if _, again := remainder.Remainder(); again {
			t.Errorf("%s can be erased twice", event.Type)
		}
	}
}

func TestAnEventWithoutArgumentsIsLeftAlone(t *testing.T) {
	for _, body := range []Body{CallFinished{Outcome: Done, Receipt: "receipt"}, RolloutStopped{Reason: "cancelled"}, TagCreated{Tag: "East"}} {
		event := Encode(ByHub("run"), body)
		if _, differs := event.Remainder(); differs {
			t.Errorf("%s changes", event.Body)
		}
	}
}

func TestEveryTypeThatHoldsARequestCanBeErased(t *testing.T) {
	for goType, codec := range writers {
		if holdsRequest(goType) && erasable[codec.name] == nil {
			t.Errorf("%s holds a Request, and is not in erasable", codec.name)
		}
	}
}

func holdsRequest(goType reflect.Type) bool {
	switch goType.Kind() {
	case reflect.Pointer, reflect.Slice:
		return holdsRequest(goType.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(goType) {
			if field.IsExported() && holdsRequest(field.Type) {
				return true
			}
		}
	}
	return goType == reflect.TypeFor[Request]()
}
