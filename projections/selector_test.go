package projections

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sitehub/events"
)

// changeAtRandom gives one event that bears on the indexes.
func (h *history) changeAtRandom(random *rand.Rand) {
	label := fmt.Sprint("s", random.IntN(12))
	tag := []string{"A", "B", "C", AllSites}[random.IntN(4)]
	role := h.Roles()[random.IntN(2)]
	site := h.Site(label)
	switch choice := random.IntN(10); {
	case site == nil:
		h.connect(events.Ref{ID: fmt.Sprint(random.Int()), Name: label}, "t0")
	case choice == 0:
		h.given(events.Directory, events.SiteRemoved{Site: site.Ref})
	case choice < 3:
		h.report(site.Ref, func(r *events.Report) { r.Toolset = fmt.Sprint("t", random.IntN(3)) })
	case choice < 5 && slices.Contains(role.Tags(), tag):
		h.given(events.Directory, events.GrantRevoked{Role: role.Name, Tag: tag})
	case choice < 5:
		h.given(events.Directory, events.GrantGiven{Role: role.Name, Tag: tag})
	case site.Carries(tag):
		h.given(events.Directory, events.SiteUntagged{Site: site.Ref, Tag: tag})
	default:
		h.given(events.Directory, events.SiteTagged{Site: site.Ref, Tag: tag})
	}
}

func TestTheIndexesAgreeWithAVisitToEverySite(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 11))
	h := newHistory(t)
	h.given(events.Directory, events.RoleCreated{Role: "One"}, events.RoleCreated{Role: "Two"})
	h.defineToolset("t0", h.define("a", true))
	h.defineToolset("t1", h.define("a", false), h.define("b", true))
	h.defineToolset("t2", h.define("c", true))

	for range 2000 {
		role := h.Roles()[random.IntN(2)]
		toolsBefore, versionBefore := h.Tools(role), role.ToolsVersion()
		h.changeAtRandom(random)

		selector := Selector{
			Scope: []Scope{role.Scope(), role.Scope(), WholeHub, {}}[random.IntN(4)],
			Tag:   []string{"", "A", "B", AllSites}[random.IntN(4)],
			From:  []string{"", "s3"}[random.IntN(2)],
		}
		var want []*Site
		holders := map[string]int{}
		for site := range h.Sites("") {
			if selector.Matches(site) {
				want = append(want, site)
			}
			if role.Covers(site) {
				holders[site.Report.Toolset]++
			}
		}
		if got := slices.Collect(h.Select(selector)); !slices.Equal(got, want) {
			t.Fatalf("%+v takes %d sites, not %d", selector, len(got), len(want))
		}
		if got := h.Count(selector); got != len(want) {
			t.Fatalf("%+v counts %d sites, not %d", selector, got, len(want))
		}
		if !maps.Equal(role.holders, holders) {
			t.Fatalf("%s counts %v, not %v", role.Name, role.holders, holders)
		}
		tools := h.Tools(role)
		if role.ToolsVersion() == versionBefore && !maps.Equal(tools, toolsBefore) {
			t.Fatal("a role's tools changed, and their version did not")
		}
		if listed, _ := h.ListedTool(role, "a"); listed != tools["a"] {
			t.Fatalf("ListedTool gives %+v, and the list has %+v", listed, tools["a"])
		}
	}
}

func TestASelectorWithoutAScopeTakesNoSite(t *testing.T) {
	h := workingHub(t)
	if h.Any(Selector{Tag: "East"}) || h.Any(Selector{Scope: h.ScopeOf("nobody")}) || h.Count(Selector{Scope: h.ScopeOf(ana.ID)}) != 1 {
		t.Error("only ana's scope should hold the site")
	}
}

func TestOnlyTheLatestDeadCredentialsAreKept(t *testing.T) {
	h := workingHub(t)
	h.given(events.Credentials, events.TokenIssued{Token: "lasting", Hash: HashSecret("lasting"), Person: ana})
	for i := range 6 * keptDead {
		id := fmt.Sprintf("%05d", i)
		h.clock = noon.Add(time.Duration(i) * time.Hour)
		h.given(events.Credentials,
			events.TokenIssued{Token: id, Hash: HashSecret(id), Person: ana},
			events.TokenRevoked{Token: id},
			events.InvitationIssued{Invitation: id, Hash: HashSecret(id), Uses: 1, Expires: noon.Add(-time.Second)},
		)
	}
	if kept := len(h.tokensByHash) + len(h.invitationByHash); kept > 4*keptDead || len(h.tokens)+len(h.invitations) != kept {
		t.Errorf("%d credentials are kept", kept)
	}
	if h.Token("lasting") == nil || h.Token(fmt.Sprintf("%05d", 6*keptDead-1)) == nil {
		t.Error("a live token, or the latest dead one, is gone")
	}
	if _, err := h.Authenticate("00000", noon); err == nil {
		t.Error("a forgotten token works")
	}
}
