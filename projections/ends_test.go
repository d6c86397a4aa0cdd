package projections

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"sitehub/events"
)

var (
	halfPast  = noon.Add(30 * time.Minute)
	anasToken = Caller{Person: ana, Token: "token", Access: events.ReadWrite}
)

func (h *history) refusalAt(at time.Time) *Refusal {
	_, refusal := h.Authorize(Request{Call: Call{Caller: anasToken, Tool: "read"}, Site: "east", Time: at})
	return refusal
}

func TestAnEndHoldsFromItsMomentWithNoEvent(t *testing.T) {
	for cause, end := range map[Cause]events.Body{
		CauseToken:   events.PersonEndSet{Person: ana, Until: halfPast},
		CauseNoGrant: events.GrantEndSet{Role: "Operators", Tag: "East", Until: halfPast},
	} {
		h := workingHub(t)
		h.given(events.Directory, end, events.PersonChanged{Person: ana, Profile: events.Profile{Role: "Operators", Email: "a@b.c", Enabled: true}})
		before := halfPast.Add(-time.Nanosecond)
		h.PassTime(before)
		if refusal := h.refusalAt(before); refusal != nil || len(h.Tools(h.RoleOf(ana.ID))) != 2 {
			t.Errorf("%T holds before its moment: %v", end, refusal)
		}
		refusal := h.refusalAt(halfPast)
		if refusal == nil || refusal.Cause != cause || !strings.Contains(refusal.Reason, "ended on 2026-06-01T12:30:00Z") {
			t.Errorf("at its moment %T gives %+v", end, refusal)
		}
		if h.Revoked(anasToken, east.ID, halfPast) == nil {
			t.Errorf("%T does not stop a call under way", end)
		}

		version := h.ToolsVersion()
		h.PassTime(halfPast)
		if h.Any(Selector{Scope: h.ScopeOf(ana.ID)}) || len(h.Tools(h.RoleOf(ana.ID))) != 0 || h.ToolsVersion() == version {
			t.Errorf("%T leaves sites or tools in view", end)
		}
		unlogged := h.UnloggedEnds()
		h.given(events.Directory, unlogged...)
		if len(unlogged) != 1 || len(h.UnloggedEnds()) != 0 {
			t.Errorf("%T is logged as %v, and then as %v", end, unlogged, h.UnloggedEnds())
		}
	}
}

func TestAQuestionAboutAPersonSaysThatTheirAccessEnded(t *testing.T) {
	h := workingHub(t)
	h.given(events.Directory, events.PersonEndSet{Person: ana, Until: halfPast})
	_, refusal := h.Authorize(RequestBy(h.Person("ana"), h.Site("east"), halfPast))
	if refusal == nil || refusal.Cause != CauseAccessEnded {
		t.Errorf("the refusal is %+v", refusal)
	}
}

func TestRenewedAccessRevivesTokensAndNoSignIn(t *testing.T) {
	h := workingHub(t)
	h.given(events.Directory, events.PersonEndSet{Person: ana, Until: noon.Add(time.Minute)}, events.PersonEndSet{Person: ana, Until: halfPast})
	if epoch := h.Account(ana.ID).Epoch; epoch != 0 {
		t.Errorf("moving an end that has not come signs the person out: the epoch is %d", epoch)
	}
	h.clock = halfPast
	h.given(events.Directory, events.PersonEndSet{Person: ana})
	if refusal := h.refusalAt(halfPast); refusal != nil || h.Account(ana.ID).Epoch != 1 {
		t.Errorf("the refusal is %v, and the epoch %d", refusal, h.Account(ana.ID).Epoch)
	}
}

// A node passes time as it runs, and one that starts later does so once. They must agree.
func TestWhenTimeIsPassedMakesNoDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		running, restarted := workingHub(t), workingHub(t)
		now := noon
		for range 12 {
			now = now.Add(time.Minute)
			tag := []string{"East", AllSites}[random.IntN(2)]
			until := []time.Time{{}, now.Add(-time.Minute), now.Add(time.Minute), now.Add(5 * time.Minute)}[random.IntN(4)]
			var toggle events.Body = events.GrantGiven{Role: "Operators", Tag: tag}
			if _, held := running.Role("Operators").GrantFor(tag); held {
				toggle = events.GrantRevoked{Role: "Operators", Tag: tag}
			}
			facts := []events.Body{toggle, events.GrantEndSet{Role: "Operators", Tag: tag, Until: until}, events.PersonEndSet{Person: ana, Until: until}}
			fact := facts[random.IntN(len(facts))]
			for _, h := range []*history{running, restarted} {
				h.clock = now
				h.given(events.Directory, fact)
			}
			running.PassTime(now)
		}
		restarted.PassTime(now)
		seen := func(h *history) []any {
			role := h.Role("Operators")
			return []any{role.AllGrants(), len(role.Grants), role.holders, *h.Person("ana"), h.Account(ana.ID)}
		}
		if !reflect.DeepEqual(seen(running), seen(restarted)) {
			t.Fatalf("a running node has %+v, and a restarted one %+v", seen(running), seen(restarted))
		}
	}
}

func TestOnlyItsOwnEventChangesTheLimitOnTokens(t *testing.T) {
	h := newHistory(t)
	h.given(events.Directory, events.HubCreated{Defaults: NewHubSettings()}, events.SettingsChanged{Settings: DefaultSettings})
	if h.Settings.OwnTokenDays != 90 {
		t.Errorf("a new hub's limit is %d days", h.Settings.OwnTokenDays)
	}
	stored := newHistory(t)
	stored.given(events.Directory, events.HubCreated{})
	if stored.Settings.OwnTokenDays != 0 {
		t.Errorf("a stored hub gains a limit of %d days", stored.Settings.OwnTokenDays)
	}
}

func TestAPatternThatNamesNoToolOfTheRolesSitesIsWarnedOf(t *testing.T) {
	h := workingHub(t)
	stored := []events.Rule{{Tools: []string{"wr*", "raed"}, Effect: "deny"}}
	warnings := h.WarningsOf(stored, []string{"East"})
	if len(warnings) != 1 || !strings.Contains(warnings[0].Text, `"raed" names no tool`) {
		t.Errorf("the warnings are %v", warnings)
	}
	if warnings := h.WarningsOf(stored, nil); warnings != nil {
		t.Errorf("with no site to go by, the warnings are %v", warnings)
	}
}
