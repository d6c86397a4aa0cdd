package ledger

import "sitehub/projections"

// Authorize is the state's. A rule's condition may take a while over large
// arguments, so it is judged after the lock is let go, where it holds up no revocation.
func (l *Ledger) Authorize(request projections.Request) (projections.Permit, *projections.Refusal) {
	begun := Get(l, func(s *projections.State) projections.Authorization { return s.BeginAuthorize(request) })
	return begun.Finish()
}
