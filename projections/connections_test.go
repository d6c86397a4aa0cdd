package projections

import (
	"fmt"
	"testing"
	"time"

	"sitehub/events"
)

func TestConnectionsTakeBoundedRoom(t *testing.T) {
	const idleLife = 30 * 24 * time.Hour
	s, now, ana := NewState(), time.Now(), events.Ref{ID: "1", Name: "ana"}
	s.putPerson(&Person{Ref: ana, Profile: events.Profile{Enabled: true}})
	secrets := func(access string) events.Secrets {
		return events.Secrets{Access: HashSecret(access), AccessExpires: now.Add(time.Hour), RefreshExpires: now.Add(idleLife)}
	}
	works := func(access string) bool {
		_, err := s.Authenticate(access, now)
		return err == nil
	}
	for connection := range 100 {
		id := fmt.Sprint("c", connection)
		s.applyCredential(events.AssistantConnected{Token: id, Person: ana, Secrets: secrets(id)}, now)
		for refresh := range 100 {
			s.applyCredential(events.AssistantRefreshed{Token: id, Secrets: secrets(fmt.Sprint(id, "r", refresh))}, now)
		}
		if !works(id+"r99") || !works(id+"r98") || works(id+"r97") {
			t.Fatal("the last two access tokens, and no others, should work")
		}
		caller := s.Token(id).Caller()
		if now = now.Add(time.Hour); works(id+"r99") || s.CheckCaller(caller, now) != nil {
			t.Fatal("the access token should expire, and the connection go on")
		}
		if connection%2 == 0 {
			s.applyCredential(events.TokenRevoked{Token: id}, now)
		} else {
			now = now.Add(idleLife)
		}
		if s.CheckCaller(caller, now) == nil || len(s.Connections(ana.ID, now)) > 0 {
			t.Fatal("the connection should have ended")
		}
	}
	if len(s.tokens) != 1 || len(s.tokensByHash) != 2 {
		t.Errorf("the state holds %d tokens and %d hashes", len(s.tokens), len(s.tokensByHash))
	}
}
