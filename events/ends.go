package events

import "time"

// These events of the directory stream limit access in time. They are types of their own, and not members
// of older ones, so that a node which does not know them stops taking calls rather than ignore a limit.
type (
	// PersonEndSet says when a person's access ends. Without Until it lifts the end.
	PersonEndSet struct {
		fact
		Person Ref       `json:"person"`
		Until  time.Time `json:"until,omitzero"`
	}
	// GrantEndSet says when a role's grant for a tag ends. Without Until it lifts the end.
	GrantEndSet struct {
		fact
		Role  string    `json:"role"`
		Tag   string    `json:"tag"`
		Until time.Time `json:"until,omitzero"`
	}
	// PersonEnded records that a person's end has passed. It took effect at Until, however much later this was logged.
	PersonEnded struct {
		fact
		Person Ref       `json:"person"`
		Until  time.Time `json:"until"`
	}
	// GrantEnded is PersonEnded for a grant.
	GrantEnded struct {
		fact
		Role  string    `json:"role"`
		Tag   string    `json:"tag"`
		Until time.Time `json:"until"`
	}
	// TokenLimitSet changes the setting OwnTokenDays.
	TokenLimitSet struct {
		fact
		Days int `json:"days"`
	}
)
