package manage

import (
	"fmt"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// Consequences returns a sentence for each thing that facts would bring about
// without saying so. The console asks about them first, and the API warns of them.
func Consequences(s *projections.State, facts []events.Body, now time.Time) []string {
	sentences := append([]string{lockdownBy(s, facts)}, endsThatDoNotBind(s, facts, now)...)
	for _, fact := range facts {
		switch e := fact.(type) {
		case events.TagRemoved:
			sentences = append(sentences, invitationsRevokedBy(s, e, now))
		case events.SettingsChanged:
			sentences = append(sentences, definitionsApprovedBy(s, e), eventsDiscardedBy(s, e))
		case events.PersonChanged:
			sentences = append(sentences, tokensRevivedBy(s, e, now), stillEnded(s, e, facts))
		case events.PersonEndSet:
			sentences = append(sentences, endsAtOnce("the access of "+e.Person.Name, e.Until, now), tokensRenewedBy(s, e, now))
		case events.PersonRemoved:
			sentences = append(sentences, endForgottenBy(s, e))
		case events.GrantEndSet:
			sentences = append(sentences, endsAtOnce("the grant of "+e.Role+" for "+e.Tag, e.Until, now))
		case events.RulesSet:
			sentences = append(sentences, ruleWarnings(s, e, facts)...)
		}
	}
	return slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
}

func lockdownBy(s *projections.State, facts []events.Body) string {
	license := s.Licensing.License
	sites := s.SiteCount()
	if exceeds(sites, license) {
		return ""
	}
	for _, fact := range facts {
		switch e := fact.(type) {
		case events.SiteRegistered:
			sites++
		case events.SiteRemoved:
			sites--
		case events.LicenseInstalled:
			license = e.License
		}
	}
	if !exceeds(sites, license) {
		return ""
	}
	const warning = "This puts the hub in a lockdown, with %s under a license for %d. " +
		"It sends no calls until sites are removed or a larger license is installed."
	return fmt.Sprintf(warning, counted(sites, "site"), license.Sites)
}

func exceeds(sites int, license events.License) bool {
	return license.ID != "" && sites > license.Sites
}

func invitationsRevokedBy(s *projections.State, removed events.TagRemoved, now time.Time) string {
	open := 0
	for _, invitation := range s.Invitations() {
		works := !invitation.Revoked && now.Before(invitation.Expires) && s.Uses(invitation) < invitation.Uses
		if works && invitation.Tag == removed.Tag {
			open++
		}
	}
	if open == 0 {
		return ""
	}
	return fmt.Sprintf("Removing the tag %s revokes %s that sites could still join with.", removed.Tag, counted(open, "invitation"))
}

func definitionsApprovedBy(s *projections.State, changed events.SettingsChanged) string {
	if s.Settings.ApproveToolChanges || !changed.Settings.ApproveToolChanges {
		return ""
	}
	unapproved := 0
	for _, variants := range s.Variants() {
		for _, variant := range variants {
			if len(variant.Sites) > 0 && !variant.Approved {
				unapproved++
			}
		}
	}
	if unapproved == 0 {
		return ""
	}
	const warning = "Turning approval on approves %s that sites hold now, without review. Only later changes wait."
	return fmt.Sprintf(warning, counted(unapproved, "tool definition"))
}

func tokensRevivedBy(s *projections.State, changed events.PersonChanged, now time.Time) string {
	person := s.PersonByID(changed.Person.ID)
	if !changed.Profile.Enabled || person.Enabled || person.Ended {
		return ""
	}
	revived := revivable(s, person.ID, now)
	if revived == 0 {
		return ""
	}
	const warning = "Enabling %s makes %s of theirs work again, counting those of connected assistants."
	return fmt.Sprintf(warning, changed.Person.Name, counted(revived, "token"))
}

// revivable counts a person's tokens that are neither revoked nor expired.
func revivable(s *projections.State, personID string, now time.Time) int {
	count := 0
	for _, token := range s.Tokens() {
		if token.Person.ID == personID && !token.Revoked && !hasPassed(token.Expires, now) {
			count++
		}
	}
	return count
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
