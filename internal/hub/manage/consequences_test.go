package manage

import (
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

func TestConsequencesNameWhatAChangeDoesNotSay(t *testing.T) {
	licensed := func(sites int) ledger.Decision {
		return happened(events.LicenseInstalled{License: events.License{ID: "l", Sites: sites}})
	}
	invited := func(tag string, life time.Duration) ledger.Decision {
		return happened(events.InvitationIssued{Invitation: "i", Tag: tag, Uses: 1, Expires: noon.Add(life)})
	}
	enable := func(enabled bool) ledger.Decision { return ChangePerson(PersonEntry{Name: "ana", Enabled: &enabled}) }
	addSite := AddSite(SiteEntry{Label: "another"})
	swapSites := happened(events.SiteRegistered{}, events.SiteRemoved{})
	anasToken := token("t", "root", TokenRequest{Person: "ana"}, 0)
	ending := endOf("ana", onePM)
	promote := ChangePerson(PersonEntry{Name: "ana", Console: new("administrator")})
	addDeputy := AddPerson(PersonEntry{Name: "cy", Console: new("administrator"), Until: new(onePM)})
	signsOn := func(s *projections.State) ([]events.Body, error) {
		return []events.Body{events.ProviderVouched{Person: s.Person("ana").Ref, Identity: events.Identity{Issuer: "i", Subject: "s"}}}, nil
	}

	for name, r := range map[string]rule{
		"a site past the limit":         {given: given(licensed(1)), when: addSite, then: "lockdown, with 2 sites under a license for 1"},
		"a site within the limit":       {given: given(licensed(2)), when: addSite},
		"a site with no license":        {when: addSite},
		"a site during a lockdown":      {given: given(licensed(0)), when: addSite},
		"a site in place of another":    {given: given(licensed(1)), when: swapSites},
		"a smaller license":             {when: licensed(0), then: "lockdown, with 1 site under a license for 0"},
		"a tag with an invitation":      {given: given(invited("East", time.Hour)), when: RemoveTag("east"), then: "revokes 1 invitation"},
		"an invitation that expired":    {given: given(invited("East", -time.Hour)), when: RemoveTag("East")},
		"another tag's invitation":      {given: given(invited("Labs", time.Hour)), when: RemoveTag("East")},
		"enabling someone with tokens":  {given: given(anasToken, enable(false)), when: enable(true), then: "makes 1 token"},
		"a token that was revoked":      {given: given(anasToken, RevokeToken("t"), enable(false)), when: enable(true)},
		"disabling":                     {given: given(anasToken), when: enable(false)},
		"an end":                        {when: ending},
		"an end for an administrator":   {given: given(promote), when: ending, then: "ana is an administrator"},
		"promoting someone with an end": {given: given(ending), when: promote, then: "ana is an administrator"},
		"adding both at once":           {when: addDeputy, then: "cy is an administrator"},
		"a later edit of them":          {given: given(promote, ending), when: enable(false)},
		"removing one who signs on":     {given: given(signsOn, ending), when: RemovePerson("ana"), then: "adds them with no end"},
		"removing one who does not":     {given: given(ending), when: RemovePerson("ana")},
		"approval with no definitions":  {when: Apply(Fleet{Settings: &Settings{ApproveToolChanges: new(true)}})},
	} {
		t.Run(name, func(t *testing.T) {
			s := withFleet(t)
			for _, decide := range r.given {
				if _, err := decided(t, s, decide); err != nil {
					t.Fatal(err)
				}
			}
			facts, err := r.when(s)
			said := strings.Join(Consequences(s, facts, noon), "\n")
			if err != nil || !strings.Contains(said, r.then) || (said == "") != (r.then == "") {
				t.Errorf("want %q, got %q and %v", r.then, said, err)
			}
		})
	}
}
