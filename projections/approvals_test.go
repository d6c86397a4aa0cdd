package projections

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sitehub/events"
)

var lea = events.Ref{ID: "lea-id", Name: "lea"}

// approvingHub is a workingHub where ana's writes need the approval of lea's role.
func approvingHub(t *testing.T) *history {
	h := workingHub(t)
	h.given(events.Directory,
		events.RoleCreated{Role: "Leads"},
		events.GrantGiven{Role: "Leads", Tag: "East"},
		events.PersonAdded{Person: lea, Profile: events.Profile{Role: "Leads", Enabled: true}},
	)
	h.setRules(ruleFor("write", "", "approve"))
	return h
}

func (h *history) ask(id string) events.ApprovalAsked {
	asked := events.ApprovalAsked{
		Call: events.Call{ID: id, Person: ana}, Approvers: "Leads", Sites: []string{east.ID}, Binding: "same", Expires: ApprovalEnd(h.clock),
	}
	h.given(events.Approvals, asked)
	return asked
}

func (h *history) decide(id string, approved bool) {
	h.given(events.Approvals, events.ApprovalDecided{Call: events.Call{ID: id}, Approver: lea, Approved: approved, Expires: ApprovalEnd(h.clock)})
}

func TestWhatARepeatJoins(t *testing.T) {
	h := approvingHub(t)
	joins := func(when string, at time.Time, want string) {
		t.Helper()
		got := ""
		if request, found := h.ApprovalFor("same", at); found {
			got = request.ID + " " + string(h.ApprovalState(request, at))
		}
		if got != want {
			t.Errorf("%s, a repeat joins %q, want %q", when, got, want)
		}
	}
	h.ask("first")
	joins("within the hour", noon.Add(time.Hour-time.Second), "first waiting")
	joins("after it", noon.Add(time.Hour), "")

	h.clock = noon.Add(50 * time.Minute)
	h.decide("first", true)
	joins("within an hour of the decision", h.clock.Add(time.Hour-time.Second), "first approved")
	joins("an hour after the decision", h.clock.Add(time.Hour), "")

	h.given(events.Directory, events.GrantRevoked{Role: "Leads", Tag: "East"})
	joins("while the approver has no grant", h.clock, "")
	h.given(events.Directory, events.GrantGiven{Role: "Leads", Tag: "East"})

	first := events.Approval{ID: "first"}
	h.given(events.Approvals, events.ApprovalUsed{Call: events.Call{ID: "winner"}, Approval: first})
	joins("once it is used", h.clock, "")
	h.given(events.Approvals, events.ApprovalReturned{Call: events.Call{ID: "loser"}, Approval: first})
	joins("once another call gives it back", h.clock, "")
	h.ask("second")
	h.given(events.Approvals, events.ApprovalReturned{Call: events.Call{ID: "winner"}, Approval: first})
	joins("once its own call gives it back", h.clock, "first approved")
	h.decide("second", false)
	joins("after a later denial", h.clock, "second denied")

	h.given(events.Directory, events.HubRestored{})
	joins("after a restore", h.clock, "")

	h.ask("third")
	h.decide("third", true)
	h.given(events.Directory, events.LossDetected{})
	joins("once the log is found to have lost events", h.clock, "")
}

func TestAPersonHasALimitOfOpenRequests(t *testing.T) {
	h := approvingHub(t)
	for i := range MaxOpenApprovals {
		if refusal := h.RoomForApproval(ana.ID, noon); refusal != nil {
			t.Fatalf("request %d: %s", i+1, refusal.Message)
		}
		h.ask(fmt.Sprint(i))
	}
	h.decide("0", true)
	if h.RoomForApproval(ana.ID, noon) == nil {
		t.Error("there is room past the limit")
	}
	if h.RoomForApproval(lea.ID, noon) != nil || h.RoomForApproval(ana.ID, noon.Add(ApprovalLife)) != nil {
		t.Error("another person's requests count, or those that have expired")
	}
	h.decide("1", false)
	if h.RoomForApproval(ana.ID, noon) != nil {
		t.Error("a denial makes no room")
	}
}

func TestWhoMayDecideAndSee(t *testing.T) {
	h := approvingHub(t)
	h.register(events.Ref{ID: "west-id", Name: "west"})
	person := func(name string, profile events.Profile) events.Ref {
		ref := events.Ref{ID: name + "-id", Name: name}
		h.given(events.Directory, events.PersonAdded{Person: ref, Profile: profile})
		return ref
	}
	chief := person("chief", events.Profile{Role: "Leads", Console: events.Administrator, Enabled: true})
	asked := h.ask("id")
	byChief := asked
	byChief.Person = chief
	wider := asked
	wider.Sites = []string{east.ID, "west-id"}

	for _, c := range []struct {
		who     events.Ref
		request events.ApprovalAsked
		refusal string
		sight   Sight
	}{
		{lea, asked, "", SeesAll},
		{lea, wider, "every site", SeesNothing},
		{chief, byChief, "their own", SeesAll},
		{person("root", events.Profile{Console: events.Administrator, Enabled: true}), asked, "only someone of", SeesLogged},
		{person("peer", events.Profile{Role: "Operators", Console: events.Operator, Enabled: true}), asked, "only someone of", SeesNothing},
		{person("leaver", events.Profile{Role: "Leads"}), asked, "disabled", SeesNothing},
	} {
		err := h.CheckApprover(c.who, c.request, noon)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", c.who.Name, err, c.refusal)
		}
		if sight := h.SightOf(c.who, ApprovalRequest{ApprovalAsked: c.request}, noon); sight != c.sight {
			t.Errorf("%s has sight %d, want %d", c.who.Name, sight, c.sight)
		}
	}
}

func TestAnApprovalHoldsOnlyForItsSiteAndDefinition(t *testing.T) {
	h := approvingHub(t)
	for name, c := range map[string]struct {
		approver         events.Ref
		site, definition string
		lets             bool
	}{
		"as approved":        {lea, east.ID, "writefalse", true},
		"another site":       {lea, "west-id", "writefalse", false},
		"another definition": {lea, east.ID, "older", false},
		"by the caller":      {ana, east.ID, "writefalse", false},
	} {
		request := writeAtEast(t)
		approval := events.Approval{ID: "id", Approver: c.approver, Role: "Leads"}
		request.Approved = &Approved{Approval: approval, Definitions: map[string]string{c.site: c.definition}}
		permit, refusal := h.Authorize(request)
		if (refusal == nil) != c.lets || (permit.Approval == approval) != c.lets {
			t.Errorf("%s: got %+v and %+v", name, permit.Approval, refusal)
		}
	}
}
