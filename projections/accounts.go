package projections

import (
	"time"

	"sitehub/events"
)

// Account is how a person signs in.
type Account struct {
	PasswordHash string
	// PasswordLink is the id of the one link that may set the password.
	PasswordLink string
	// Epoch rises when the password changes or the person is disabled. A browser sign-in ends with its epoch.
	Epoch        int
	Identity     events.Identity
	VouchedUntil time.Time
}

func (c *Credentials) applyAccount(body events.Body) {
	change := func(person events.Ref, edit func(*Account)) {
		account := c.accounts[person.ID]
		edit(&account)
		c.accounts[person.ID] = account
	}
	switch e := body.(type) {
	case events.LinkIssued:
		if e.Purpose == events.ToSetPassword {
			change(e.Person, func(a *Account) { a.PasswordLink = e.Link })
		}
	case events.PasswordSet:
		change(e.Person, func(a *Account) { a.PasswordHash, a.PasswordLink, a.Epoch = e.Hash, "", a.Epoch+1 })
	case events.PasswordRemoved:
		change(e.Person, func(a *Account) { a.PasswordHash, a.PasswordLink, a.Epoch = "", "", a.Epoch+1 })
	case events.ProviderVouched:
		change(e.Person, func(a *Account) { a.Identity, a.VouchedUntil = e.Identity, e.Until })
		c.identities[e.Identity] = e.Person.ID
	}
}

// Account returns a person's, which is empty until they are given a way to sign in.
func (c *Credentials) Account(personID string) Account { return c.accounts[personID] }

// PersonWith returns the person who has signed in with an identity, or nil.
func (s *State) PersonWith(identity events.Identity) *Person {
	return s.PersonByID(s.identities[identity])
}
