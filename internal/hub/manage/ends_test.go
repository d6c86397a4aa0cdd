package manage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rules"
	"sitehub/internal/yamlfile"
	"sitehub/projections"
)

const onePM = "2026-03-02T13:00:00Z"

func endOf(person, until string) ledger.Decision {
	return ChangePerson(PersonEntry{Name: person, Until: &until})
}

func aDayPasses(s *projections.State) ([]events.Body, error) {
	s.PassTime(noon.Add(24 * time.Hour))
	return nil, nil
}

func TestDecisionsAboutEnds(t *testing.T) {
	ending := given(endOf("ana", onePM), GrantUntil("Operators", "east", onePM))
	ended := append(slices.Clone(ending), aDayPasses)
	blankEnd := RoleEntry{Name: "Operators", MCPUntil: map[string]string{"East": ""}}
	deputy := ChangePerson(PersonEntry{Name: "ana", Console: new("administrator")})
	check(t, map[string]rule{
		"a person is added with an end":       {when: AddPerson(PersonEntry{Name: "cy", Until: new(onePM)}), then: "PersonAdded PersonEndSet"},
		"a grant is given with an end":        {when: GrantUntil("Operators", "Labs", onePM), then: "GrantGiven GrantEndSet"},
		"a file gives no duration":            {when: endOf("ana", "4h"), kind: Invalid, then: "is not a time"},
		"a blank lifts no person's end":       {given: ending, when: endOf("ana", " "), kind: Invalid, then: "until: it is empty"},
		"a blank lifts no grant's end":        {given: ending, when: ChangeRole(blankEnd), kind: Invalid, then: "East: it is empty"},
		"another edit leaves an end":          {given: ending, when: ChangePerson(PersonEntry{Name: "ana", Email: new("")}), then: "PersonChanged"},
		"a plain grant leaves an end":         {given: ending, when: SetGrant("Operators", "East", true)},
		"a plain grant renews nothing":        {given: ended, when: SetGrant("Operators", "East", true), kind: Conflict, then: "ended on " + onePM},
		"another grant leaves an ended one":   {given: ended, when: SetGrant("Operators", "Labs", true), then: "GrantGiven"},
		"an ended grant is revoked":           {given: ended, when: SetGrant("Operators", "East", false), then: "GrantRevoked"},
		"an ended grant goes with its tag":    {given: ended, when: RemoveTag("East"), then: "GrantRevoked SiteUntagged TagRemoved"},
		"a person's end is lifted":            {given: ended, when: endOf("ana", "never"), then: "PersonEndSet"},
		"a grant's end is lifted":             {given: ended, when: LiftGrantEnd("Operators", "East"), then: "GrantEndSet"},
		"lifting gives no grant":              {when: LiftGrantEnd("Operators", "Labs"), kind: Invalid, then: "not among its mcpTags"},
		"the last administrator has no end":   {when: endOf("root", onePM), kind: Invalid, then: "last administrator"},
		"one of two administrators has one":   {given: given(deputy), when: endOf("root", onePM), then: "PersonEndSet"},
		"one with an end replaces no other":   {given: given(deputy, endOf("ana", onePM)), when: RemovePerson("root"), kind: Invalid, then: "last administrator"},
		"the limit on tokens is its own fact": {when: Apply(Fleet{Settings: &Settings{OwnTokenDays: new(7)}}), then: "TokenLimitSet"},
	})
}

func TestNoFileChangesAnEndTwiceOrLiftsOneInSilence(t *testing.T) {
	file := edited("      - East\n", "      - East\n    mcpUntil: {east: 2026-03-02}\n", "name: ana,", "name: ana, until: "+onePM+",")
	s := withFleet(t)
	changes, err := applied(t, s, file, false)
	want := []string{"set role Operators's grant for tag East to end on 2026-03-03T00:00:00Z", "set the access of ana to end on " + onePM}
	if err != nil || !slices.Equal(changes, want) {
		t.Fatalf("the changes are %q: %v", changes, err)
	}
	exported, err := yamlfile.EncodeByLine(Export(s))
	if err != nil {
		t.Fatal(err)
	}
	for _, now := range []time.Time{noon, noon.AddDate(0, 0, 2)} {
		s.PassTime(now)
		for _, text := range []string{file, string(exported), fleetFile} {
			changes, err := applied(t, s, text, true)
			if err != nil || len(changes) > 0 {
				t.Errorf("at %v, this gives %q and %v:\n%s", now, changes, err, text)
			}
		}
	}

	other := projections.NewState()
	if _, err := applied(t, other, string(exported), false); err != nil {
		t.Fatal(err)
	}
	if again, _ := yamlfile.EncodeByLine(Export(other)); string(again) != string(exported) {
		t.Errorf("another hub exports\n%s\nafter applying\n%s", again, exported)
	}
}

func TestAnEndWithNothingAfterItIsAnError(t *testing.T) {
	for _, file := range []string{"people:\n  - name: ana\n    until:\n", "roles:\n  - name: Operators\n    mcpUntil:\n      East:\n"} {
		if _, err := applied(t, withFleet(t), file, false); err == nil || !strings.Contains(err.Error(), "it is empty") {
			t.Errorf("got %v for\n%s", err, file)
		}
	}
}

func TestTheSettingLimitsOnlyTokensThatPeopleMakeForThemselves(t *testing.T) {
	limited := given(happened(events.TokenLimitSet{Days: 7}))
	lasting := func(asker string, expires time.Time) ledger.Decision {
		return func(s *projections.State) ([]events.Body, error) {
			by := events.ByPerson(s.Person(asker).Ref, "")
			return issueToken(by, TokenRequest{Person: "ana"}, Issued{Expires: expires}, noon)(s)
		}
	}
	week := noon.AddDate(0, 0, 7)
	check(t, map[string]rule{
		"at the limit":        {given: limited, when: lasting("ana", week), then: "TokenIssued"},
		"past the limit":      {given: limited, when: lasting("ana", week.Add(time.Second)), kind: Invalid, then: "at most 7 days"},
		"for ever":            {given: limited, when: lasting("ana", time.Time{}), kind: Invalid, then: "at most 7 days"},
		"by an administrator": {given: limited, when: lasting("root", time.Time{}), then: "TokenIssued"},
		"with no limit":       {when: lasting("ana", time.Time{}), then: "TokenIssued"},
	})
}

func TestATagStaysWhileARuleNamesIt(t *testing.T) {
	list := &[]rules.Rule{{Tools: []string{"*"}, When: `"Labs" in site.tags`, Effect: rules.Deny}}
	ruled := given(ChangeRole(RoleEntry{Name: "Operators", Rules: list}))
	pruned := Fleet{Roles: []RoleEntry{{Name: "Operators", Rules: list}}, People: []PersonEntry{{Name: "root", Console: new("administrator")}}}
	check(t, map[string]rule{
		"by itself":   {given: ruled, when: RemoveTag("labs"), kind: Conflict, then: "a rule of the role Operators names the tag Labs"},
		"in a prune":  {given: ruled, when: Prune(pruned, ""), kind: Invalid, then: `"Labs"`},
		"another tag": {given: ruled, when: RemoveTag("East"), then: "GrantRevoked SiteUntagged TagRemoved"},
	})
}
