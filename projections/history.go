package projections

import (
	"time"

	"sitehub/events"
)

// History is what a node needs to tell whether its log has lost events.
type History struct {
	// Certificates are those of every set of working keys, oldest first.
	Certificates []string
	// GapDeclared is when a gap was last declared. It accounts for every checkpoint from before then.
	GapDeclared time.Time
	// Loss is the evidence of lost events for which no gap has been declared, if there is any.
	Loss *events.LossDetected
}

func (h *History) apply(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.KeysCertified:
		h.Certificates = append(h.Certificates, e.Certificate)
	case events.HubRestored:
		h.GapDeclared = at
		h.Loss = nil
	case events.LossDetected:
		h.Loss = &e
	}
}
