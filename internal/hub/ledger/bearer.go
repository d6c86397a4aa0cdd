package ledger

import (
	"errors"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// Bearer returns who holds a token that was sent to the URL audience.
func (l *Ledger) Bearer(secret, audience string) (projections.Caller, error) {
	return Get2(l, func(s *projections.State) (projections.Caller, error) {
		caller, err := s.Authenticate(secret, time.Now())
		if err != nil {
			return caller, err
		}
		if s.Unknown != nil { // it may have been a revocation
			return caller, s.Unknown
		}
		connection := s.Token(caller.Token).Connection
		if connection != nil && connection.Audience != audience {
			return caller, errors.New("the token was issued for " + connection.Audience)
		}
		// An assistant's refreshes show that it is in use, and an admin token opens nothing here.
		if connection == nil && caller.Access != events.AdminAccess {
			l.NoteUse(caller.Token)
		}
		return caller, nil
	})
}
