package events

import (
	"reflect"
	"time"
)

// Access is what a token opens.
type Access string

// The first two open /mcp; AdminAccess opens only the API.
const (
	ReadOnly    Access = "read-only"
	ReadWrite   Access = "read-write"
	AdminAccess Access = "admin"
)

// The events of the credentials stream, whose bodies are never shown or exported.
type (
	// TokenIssued records the hash of a new bearer token.
	TokenIssued struct {
		fact
		Token   string    `json:"token"` // its id
		Hash    Hash      `json:"hash"`
		Person  Ref       `json:"person"`
		Access  Access    `json:"access"`
		Expires time.Time `json:"expires,omitzero"`
	}
	// TokenRevoked ends a token.
	TokenRevoked struct {
		fact
		Token string `json:"token"`
	}
	// InvitationIssued records the hash of an invitation for one site, or for sites of a tag.
	InvitationIssued struct {
		fact
		Invitation string    `json:"invitation"` // its id
		Hash       Hash      `json:"hash"`
		Site       Ref       `json:"site,omitzero"`
		Tag        string    `json:"tag,omitzero"`
		Uses       int       `json:"uses"`
		Expires    time.Time `json:"expires"`
	}
	// InvitationRevoked ends an invitation.
	InvitationRevoked struct {
		fact
		Invitation string `json:"invitation"`
	}
)

func addCredentials(add func(reflect.Type, codec)) {
	add(current[TokenIssued]("TokenIssued", 1))
	add(current[TokenRevoked]("TokenRevoked", 1))
	add(current[InvitationIssued]("InvitationIssued", 1))
	add(current[InvitationRevoked]("InvitationRevoked", 1))
}
