package manage

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// noon is when every event of these tests happens.
var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// A rule says what a decision comes to, on a hub that has applied fleetFile and then the given decisions.
type rule struct {
	given []ledger.Decision
	when  ledger.Decision
	then  string // the events' types, or a part of the refusal's message
	kind  Kind   // of the refusal
}

func given(decisions ...ledger.Decision) []ledger.Decision { return decisions }

func happened(facts ...events.Body) ledger.Decision {
	return func(*projections.State) ([]events.Body, error) { return facts, nil }
}

func check(t *testing.T, rules map[string]rule) {
	for name, r := range rules {
		t.Run(name, func(t *testing.T) {
			s := withFleet(t)
			for _, decide := range r.given {
				if _, err := decided(t, s, decide); err != nil {
					t.Fatal(err)
				}
			}
			facts, err := r.when(s)
			if r.kind != 0 {
				refusal, ok := errors.AsType[*Error](err)
				if !ok || refusal.Kind != r.kind || !strings.Contains(refusal.Message, r.then) || facts != nil {
					t.Errorf("want a refusal of kind %d with %q, got %#v and %v", r.kind, r.then, err, facts)
				}
				return
			}
			var types []string
			for _, fact := range facts {
				types = append(types, events.Encode(events.Cause{}, fact).Type)
			}
			if err != nil || !slices.Equal(types, strings.Fields(r.then)) {
				t.Errorf("want %q, got %q and %v", r.then, types, err)
			}
		})
	}
}

// streamOf returns the stream that a fact of these tests belongs on.
func streamOf(fact events.Body) string {
	switch fact.(type) {
	case events.ProviderVouched, events.TokenIssued, events.TokenRevoked, events.InvitationIssued, events.InvitationRevoked:
		return events.Credentials
	case events.ToolDefined, events.ToolsetDefined, events.ToolApproved:
		return events.Catalog
	}
	return events.Directory
}

func TestDirectoryDecisions(t *testing.T) {
	shop := given(AddSite(SiteEntry{Label: "shop"}))
	check(t, map[string]rule{
		"a site is added with its tags":      {when: AddSite(SiteEntry{Label: "shop", Tags: &[]string{"east"}}), then: "SiteRegistered SiteTagged"},
		"a label is taken in any case":       {given: shop, when: AddSite(SiteEntry{Label: "SHOP"}), kind: Conflict, then: "already a site"},
		"a label is a DNS label":             {when: AddSite(SiteEntry{Label: "a_b"}), kind: Invalid, then: "not a valid label"},
		"changing adds no site":              {when: ChangeSite(SiteEntry{Label: "shop"}), kind: NotFound, then: "no site"},
		"a site is removed":                  {when: RemoveSite("0042"), then: "SiteRemoved"},
		"a tag that a site has is no change": {when: SetSiteTag("0042", "EAST", true)},
		"no site loses the built-in tag":     {when: SetSiteTag("0042", "all sites", false), kind: Invalid, then: "every site carries"},
		"a selection counts a site once":     {given: shop, when: SetSitesEnabled([]string{"shop", "0042", "SHOP"}, false), then: "SiteDisabled"},
		"a selection changes whole or not":   {when: SetSitesTag([]string{"0042", "gone"}, "East", false), kind: NotFound, then: `"gone"`},
		"a selection is not empty":           {when: SetSitesEnabled(nil, true), kind: Invalid, then: "select one"},
		"a grant is given":                   {when: SetGrant("operators", "labs", true), then: "GrantGiven"},
		"a grant is revoked":                 {when: SetGrant("Operators", "East", false), then: "GrantRevoked"},
		"a grant is for a tag that exists":   {when: SetGrant("Operators", "West", true), kind: NotFound, then: "no tag"},
		"a tag goes with grants and sites":   {when: RemoveTag("east"), then: "GrantRevoked SiteUntagged TagRemoved"},
		"the built-in tag stays":             {when: RemoveTag("All sites"), kind: Invalid, then: "built in"},
		"a role in use stays":                {when: RemoveRole("Operators"), kind: Conflict, then: "ana still has the role"},
		"a role goes with its grants":        {given: given(RemovePerson("ana")), when: RemoveRole("Operators"), then: "GrantRevoked RoleRemoved"},
		"a person's name is taken":           {when: AddPerson(PersonEntry{Name: " Ana"}), kind: Conflict, then: "already a person"},
		"an administrator can be replaced": {
			given: given(ChangePerson(PersonEntry{Name: "ana", Console: new("administrator")})), when: RemovePerson("root"), then: "PersonRemoved",
		},
	})
}

// token is the decision on a request by a person, or by the hub for "", some time after noon.
func token(id, asker string, request TokenRequest, after time.Duration) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		by := events.ByHub("test")
		if asker != "" {
			by = events.ByPerson(s.Person(asker).Ref, "")
		}
		return issueToken(by, request, Issued{ID: id, Secret: id}, noon.Add(after))(s)
	}
}

func TestTokenDecisions(t *testing.T) {
	forAna := TokenRequest{Person: "ana"}
	var full, churned []ledger.Decision
	for i := range maxOwnTokens {
		full = append(full, token(fmt.Sprint("t", i), "ana", forAna, 0))
	}
	for i := range maxTokensADay {
		id := fmt.Sprint("t", i)
		churned = append(churned, token(id, "ana", forAna, 0), RevokeToken(id))
	}
	one, own := full[:1], token("new", "ana", forAna, 0)
	check(t, map[string]rule{
		"a person makes their own":        {when: own, then: "TokenIssued"},
		"and nobody else's":               {when: token("new", "ana", TokenRequest{Person: "root"}, 0), kind: Forbidden, then: "only an administrator"},
		"and learns no names":             {when: token("new", "ana", TokenRequest{Person: "zed"}, 0), kind: Forbidden, then: "only an administrator"},
		"a token is for someone":          {when: token("new", "root", TokenRequest{Person: "zed"}, 0), kind: NotFound, then: "no person"},
		"access is one of three":          {when: token("new", "root", TokenRequest{Person: "ana", Access: "all"}, 0), kind: Invalid, then: "access must"},
		"working tokens are limited":      {given: full, when: own, kind: Conflict, then: "limit of 50 tokens"},
		"revoking one makes room":         {given: slices.Concat(full, given(RevokeToken("t0"))), when: own, then: "TokenIssued"},
		"revoked ones count for a day":    {given: churned, when: token("new", "ana", forAna, 23*time.Hour), kind: TooOften, then: "100 new tokens a day"},
		"and then no more":                {given: churned, when: token("new", "ana", forAna, 24*time.Hour), then: "TokenIssued"},
		"an administrator has no quota":   {given: full, when: token("new", "root", forAna, 0), then: "TokenIssued"},
		"nor has the hub":                 {given: full, when: token("new", "", forAna, 0), then: "TokenIssued"},
		"a token is revoked":              {given: one, when: RevokeToken("T0"), then: "TokenRevoked"},
		"revoking it again is no change":  {given: given(one[0], RevokeToken("t0")), when: RevokeToken("t0")},
		"an unknown token is not revoked": {when: RevokeToken("t0"), kind: NotFound, then: "no token has that id"},
		"an admin token needs a console role": {
			when: token("new", "root", TokenRequest{Person: "ana", Access: events.AdminAccess}, 0), kind: Invalid, then: "no console role",
		},
	})
}

func keyOf(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize))
}

func publicKeyOf(seed byte) ed25519.PublicKey { return keyOf(seed).Public().(ed25519.PublicKey) }

func TestInvitationAndJoinDecisions(t *testing.T) {
	inviting := func(request InvitationRequest) ledger.Decision {
		return invite(request, Issued{ID: "i", Secret: "secret", Expires: noon.Add(time.Hour)})
	}
	joining := func(label string, key byte, after time.Duration) ledger.Decision {
		return func(s *projections.State) ([]events.Body, error) {
			request := tunnel.JoinRequest{Invitation: "secret", PublicKey: publicKeyOf(key), Label: label}
			_, facts, err := join(s, request, "id of "+label, noon.Add(after))
			return facts, err
		}
	}
	forSite, forTag := inviting(InvitationRequest{Label: "0042"}), inviting(InvitationRequest{Tag: "east", Uses: 2})
	onlyKnown := inviting(InvitationRequest{Tag: "east", RegisteredOnly: true})
	first := joining("0042", 1, 0)
	oneSite := happened(events.LicenseInstalled{License: events.License{ID: "l", Sites: 1}})
	check(t, map[string]rule{
		"an invitation is issued":        {when: forTag, then: "InvitationIssued"},
		"it is for a site or for a tag":  {when: inviting(InvitationRequest{Label: "0042", Tag: "East"}), kind: Invalid, then: "or for a tag"},
		"one for a site has one use":     {when: inviting(InvitationRequest{Label: "0042", Uses: 2}), kind: Invalid, then: "goes with a tag"},
		"its site is registered":         {when: inviting(InvitationRequest{Label: "shop"}), kind: NotFound, then: "register it first"},
		"its tag exists":                 {when: inviting(InvitationRequest{Tag: "West"}), kind: NotFound, then: "no tag"},
		"a site joins":                   {given: given(forSite), when: first, then: "SiteJoined"},
		"a repeated join is no change":   {given: given(forSite, first), when: first},
		"a site names itself":            {given: given(forTag), when: joining("shop", 1, 0), then: "SiteRegistered SiteTagged SiteJoined"},
		"registered-only admits one":     {given: given(onlyKnown), when: first, then: "SiteJoined"},
		"registered-only makes none":     {given: given(onlyKnown), when: joining("0043", 1, 0), kind: Forbidden, then: "is not one"},
		"not without an invitation":      {when: first, kind: Forbidden, then: "did not issue"},
		"not with a used one":            {given: given(forSite, first), when: joining("0042", 2, 0), kind: Forbidden, then: "used up"},
		"not with an expired one":        {given: given(forSite), when: joining("0042", 1, time.Hour), kind: Forbidden, then: "expired"},
		"not with a revoked one":         {given: given(forSite, RevokeInvitation("i")), when: first, kind: Forbidden, then: "revoked"},
		"not with another site's":        {given: given(forSite), when: joining("shop", 1, 0), kind: Forbidden, then: "is for the site 0042"},
		"not over a site that has a key": {given: given(forTag, first), when: joining("0042", 2, 0), kind: Forbidden, then: "belongs to another"},
		"not past the licence":           {given: given(forTag, oneSite), when: joining("shop", 1, 0), kind: Forbidden, then: "license allows"},
	})
}

func TestLicenseDecisions(t *testing.T) {
	install := func(signer byte, issued time.Time) ledger.Decision {
		signed, err := statement.License{ID: "l", IssuedAt: statement.DateOf(issued), Sites: 5}.Sign(keyOf(signer))
		if err != nil {
			t.Fatal(err)
		}
		return InstallLicense(signed[:30]+"\r\n  "+signed[30:]+"\n", publicKeyOf(1)) // as pasted from a mail
	}
	current := install(1, noon)
	terms := events.License{ID: "l", Sites: 5, GraceSeconds: 60}
	installed := happened(events.LicenseInstalled{License: terms})
	failing := func(after time.Duration) ledger.Decision {
		return CheckedIn(terms, errors.New("no answer"), noon.Add(after))
	}
	check(t, map[string]rule{
		"a licence is installed":         {when: current, then: "LicenseInstalled"},
		"the same one is no change":      {given: given(current), when: current},
		"an older one is refused":        {given: given(current), when: install(1, noon.Add(-time.Hour)), kind: Invalid, then: "older"},
		"another issuer's is refused":    {when: install(2, noon), kind: Invalid, then: "not a license from this hub's issuer"},
		"a good check-in is not logged":  {given: given(installed), when: CheckedIn(terms, nil, noon)},
		"the first failure is":           {given: given(installed), when: failing(0), then: "CheckInFailed"},
		"a failure within grace is not":  {given: given(installed, failing(0)), when: failing(time.Minute)},
		"the end of the grace is":        {given: given(installed, failing(0)), when: failing(2 * time.Minute), then: "ConnectionsBlocked"},
		"and so is the recovery":         {given: given(installed, failing(0)), when: CheckedIn(terms, nil, noon), then: "CheckInRecovered"},
		"a replaced licence is not held": {given: given(current), when: failing(0)},
	})
}

func TestApprovalDecisions(t *testing.T) {
	entry := events.ToolsetEntry{Definition: "hash", ReadOnly: true}
	defined := happened(
		events.ToolDefined{Tool: "status", Hash: entry.Definition, Definition: []byte(`{"name":"status","inputSchema":{"type":"object"}}`)},
		events.ToolsetDefined{Hash: "set", Tools: []events.ToolsetEntry{entry}},
	)
	id := entry.ID()[:ShortID]
	approve := SetApproval(id, true)
	check(t, map[string]rule{
		"a definition is approved":     {given: given(defined), when: approve, then: "ToolApproved"},
		"a repeat is no change":        {given: given(defined, approve), when: approve},
		"an approval is revoked":       {given: given(defined, approve), when: SetApproval(id, false), then: "ToolApprovalRevoked"},
		"too short an id names none":   {given: given(defined), when: SetApproval(id[:ShortID-1], true), kind: NotFound, then: "no definition"},
		"an unknown one is not agreed": {when: approve, kind: NotFound, then: "no definition"},
	})
}
