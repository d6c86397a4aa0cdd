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
		Name    string    `json:"name,omitzero"`
		Hash    Hash      `json:"hash"`
		Person  Ref       `json:"person"`
		Access  Access    `json:"access"`
		Expires time.Time `json:"expires,omitzero"`
		// Vouched marks a token got through single sign-on. It works only while a ProviderVouched holds.
		Vouched bool `json:"vouched,omitzero"`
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
		// RegisteredOnly keeps an invitation for a tag from making a new site.
		RegisteredOnly bool `json:"registeredOnly,omitzero"`
	}
	// InvitationRevoked ends an invitation.
	InvitationRevoked struct {
		fact
		Invitation string `json:"invitation"`
	}

	// LinkIssued records that someone made a one-time link for a person. Its secret is passing data.
	LinkIssued struct {
		fact
		Link    string      `json:"link"` // its id
		Person  Ref         `json:"person"`
		Purpose LinkPurpose `json:"purpose"`
		Expires time.Time   `json:"expires"`
	}
	// PasswordSet replaces a person's password, and ends their browser sign-ins.
	PasswordSet struct {
		fact
		Person Ref    `json:"person"`
		Hash   string `json:"hash"` // argon2id, in PHC string format
	}
	// PasswordRemoved ends a person's password, password link and browser sign-ins.
	PasswordRemoved struct {
		fact
		Person Ref `json:"person"`
	}
	// ProviderVouched records a single sign-on, which holds until the provider must be asked again.
	ProviderVouched struct {
		fact
		Person   Ref       `json:"person"`
		Identity Identity  `json:"identity"`
		Until    time.Time `json:"until"`
	}

	// AssistantConnected records an OAuth grant. It is a token whose secrets
	// change, and TokenRevoked ends it.
	AssistantConnected struct {
		fact
		Token     string    `json:"token"` // its id
		Person    Ref       `json:"person"`
		Access    Access    `json:"access"`
		Assistant Assistant `json:"assistant"`
		Audience  string    `json:"audience"`         // the URL of /mcp
		Vouched   bool      `json:"vouched,omitzero"` // as in TokenIssued
		Secrets   Secrets   `json:"secrets"`
	}
	// AssistantRefreshed replaces the secrets of an OAuth grant.
	AssistantRefreshed struct {
		fact
		Token   string  `json:"token"`
		Secrets Secrets `json:"secrets"`
	}
)

// LinkPurpose is what a one-time link does.
type LinkPurpose string

// The purposes of links.
const (
	ToSignIn      LinkPurpose = "sign-in"
	ToSetPassword LinkPurpose = "password"
)

// Identity is who an OpenID Connect provider takes a person to be.
type Identity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
}

// Assistant is an OAuth client, as a person saw it when they consented.
type Assistant struct {
	Client Hash   `json:"client"` // of its client id
	Name   string `json:"name"`
	Host   string `json:"host"` // where its code was sent
}

// Secrets are the hashes of an access token and of the refresh token that came with it.
type Secrets struct {
	Access         Hash      `json:"access"`
	AccessExpires  time.Time `json:"accessExpires"`
	Refresh        Hash      `json:"refresh"`
	RefreshExpires time.Time `json:"refreshExpires"`
}

func addCredentials(add func(reflect.Type, codec)) {
	add(current[TokenIssued]("TokenIssued", 1))
	add(current[TokenRevoked]("TokenRevoked", 1))
	add(current[InvitationIssued]("InvitationIssued", 1))
	add(current[InvitationRevoked]("InvitationRevoked", 1))
	add(current[LinkIssued]("LinkIssued", 1))
	add(current[PasswordSet]("PasswordSet", 1))
	add(current[PasswordRemoved]("PasswordRemoved", 1))
	add(current[ProviderVouched]("ProviderVouched", 1))
	add(current[AssistantConnected]("AssistantConnected", 1))
	add(current[AssistantRefreshed]("AssistantRefreshed", 1))
}
