package admin

import "sitehub/internal/hub/manage"

// The bodies that the API takes from, and passes on to, package manage. With
// these names a client of the API needs this package only.
type (
	// Fleet is the fleet file.
	Fleet = manage.Fleet
	// Settings are the hub's, each optional.
	Settings = manage.Settings
	// SiteEntry adds or changes a site.
	SiteEntry = manage.SiteEntry
	// RoleEntry adds a role.
	RoleEntry = manage.RoleEntry
	// PersonEntry adds or changes a person.
	PersonEntry = manage.PersonEntry
	// TokenRequest asks for a token.
	TokenRequest = manage.TokenRequest
	// InvitationRequest asks for an invitation.
	InvitationRequest = manage.InvitationRequest
	// Issued is a new token or invitation.
	Issued = manage.Issued
	// Changes says what a request did.
	Changes = manage.Changes
)

// ShortID is the least of a definition's id that the API takes.
const ShortID = manage.ShortID
