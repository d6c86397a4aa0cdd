package statement

import (
	"crypto/ed25519"
	"strconv"
	"time"

	"sitehub/internal/rawjson"
)

// Kind is the step of a call that a statement stands for.
type Kind string

// A call starts with one KindCall statement. Each question is answered by a
// KindConfirm, and a KindCancel ends the call at any point.
const (
	KindCall    Kind = "call"
	KindConfirm Kind = "confirm"
	KindCancel  Kind = "cancel"
)

// Class says whether a tool may change something.
type Class string

// The classes of tools.
const (
	Read  Class = "read"
	Write Class = "write"
)

// ReadWrite is the access that covers tools of class Write.
const ReadWrite = "read-write"

// Subject is who calls what. Every statement of one call has the same.
type Subject struct {
	Hub        string `json:"iss"`
	Site       string `json:"aud"`
	Person     string `json:"sub"`
	PersonName string `json:"name"`
	Role       string `json:"role"`
	Access     string `json:"access"`
	Call       string `json:"call"`
	Tool       string `json:"tool"`
	Definition string `json:"definition"`
	Class      Class  `json:"class"`
	CanAsk     bool   `json:"canAsk"`
	Arguments  string `json:"arguments"` // Digest of the exact bytes
	ReadCap    int    `json:"readCap"`
	Nonce      string `json:"nonce"` // of the one tunnel on which it is good

	// Rollout is the id of the rollout that the call is part of, and ConfirmedBy the name of the person who
	// confirmed its plan. They are sent only where both sides of the tunnel have the capability for rollouts.
	Rollout     string `json:"rollout,omitzero"`
	ConfirmedBy string `json:"confirmedBy,omitzero"`

	// Approval is the id of a second person's approval of this call, and Approver that person's.
	// A site that does not know of them loses nothing, so they need no capability.
	Approval     string `json:"approval,omitzero"`
	Approver     string `json:"approver,omitzero"`
	ApproverName string `json:"approverName,omitzero"`
}

// Statement is the hub's word for one step of one call.
type Statement struct {
	Subject
	Kind     Kind `json:"kind"`
	IssuedAt Date `json:"iat"`
	Deadline Date `json:"exp"`
	// RunUntil, if set, lets the tool run on past the Deadline, by which the statement must still have arrived.
	RunUntil Date `json:"runUntil,omitzero"`

	// A KindCall statement may carry the assistant's _meta and ask for progress.
	Meta     rawjson.Value `json:"meta,omitzero"`
	Progress bool          `json:"progress,omitzero"`
	// Salt, in the KindCall statement of a write, asks for a receipt with the call's Deed.
	Salt string `json:"salt,omitzero"`

	// A KindConfirm statement gives the number of the question and the Digest of the reply.
	Question int    `json:"question,omitzero"`
	Reply    string `json:"reply,omitzero"`

	// ByTunnelKey is not a claim. A Verifier sets it if the tunnel key signed the statement.
	ByTunnelKey bool `json:"-"`
}

const (
	// ShortCall is the most time that a Deadline gives. A call that has more needs a RunUntil.
	ShortCall = time.Minute
	// LongestCall is the most time that a RunUntil gives.
	LongestCall = time.Hour
)

// Allow gives the tool the time from now until end. However long that is, the
// statement itself soon expires, so a site need not remember it for long.
func (s *Statement) Allow(now, end time.Time) {
	s.IssuedAt = DateOf(now)
	s.Deadline = DateOf(end)
	if end.Sub(now) > ShortCall {
		s.Deadline = DateOf(now.Add(ShortCall))
		s.RunUntil = DateOf(end)
	}
}

// End is when the tool must have answered.
func (s *Statement) End() time.Time { return max(s.Deadline, s.RunUntil).Time() }

// Sign returns s as a JWT under the working key with that number.
func (s *Statement) Sign(keyNumber int, key ed25519.PrivateKey) (string, error) {
	return sign(typeStatement, strconv.Itoa(keyNumber), key, s)
}
