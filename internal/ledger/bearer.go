package ledger

import (
	"errors"
	"time"

	"sitehub/projections"
)

// Bearer returns who holds a token that was sent to the URL audience. An
// assistant uses a token as soon as it has it, so before calling one unknown
// it reads what other nodes have just written.
func (l *Ledger) Bearer(secret, audience string) (projections.Caller, error) {
	authenticate := func(s *projections.State) (projections.Caller, error) {
		caller, err := s.Authenticate(secret, time.Now())
		if err != nil {
			return caller, err
		}
		if connection := s.Token(caller.Token).Connection; connection != nil && connection.Audience != audience {
			return caller, errors.New("the token was issued for " + connection.Audience)
		}
		return caller, nil
	}
	caller, err := Get2(l, authenticate)
	if errors.Is(err, projections.ErrUnknownToken) && l.CatchUp() == nil {
		return Get2(l, authenticate)
	}
	return caller, err
}
