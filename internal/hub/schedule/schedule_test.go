package schedule

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"sitehub/events"
)

var began = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// A turn is a change to the world, an event, and what should follow.
type turn struct {
	presence map[int]Presence // of the sites that change; the others start on tunnel "a"
	after    time.Duration    // since the start
	event    Event
	steps    string
	state    State // Running if empty
}

// opened has a letter for each site: c was connected at the start, o was offline, f has finished.
func opened(letters string) Opened {
	var e Opened
	for _, letter := range letters {
		e.Sites = append(e.Sites, Site{WasConnected: letter == 'c', Finished: letter == 'f'})
	}
	return e
}

func waiting(letters string, wait time.Duration) Opened {
	e := opened(letters)
	e.WaitUntil = began.Add(wait)
	return e
}

func spell(steps []Step) string {
	var words []string
	for _, step := range steps {
		words = append(words, strings.TrimPrefix(fmt.Sprintf("%T%v", step, step), "schedule."))
	}
	return strings.Join(words, " ")
}

func TestNext(t *testing.T) {
	first := func(presence Presence) map[int]Presence { return map[int]Presence{0: presence} }
	returning := first(Presence{Returning: true})
	cancel := End{State: events.JobCancelled, Reason: "why"}
	for name, turns := range map[string][]turn{
		"sites start in order, and the job is done once all are stored": {
			{event: opened("ccc"), steps: "Call{0} Call{1}"},
			{event: Answered{Site: 1}, steps: "Store{[1]} Call{2}"},
			{event: Answered{Site: 2}},
			{event: Answered{Site: 0}},
			{event: Stored{}, steps: "Store{[2 0]}"},
			{event: Stored{}, steps: "LogEnd{done }", state: Ending},
			{event: Leave{}, steps: "Stop{}", state: Stopped},
		},
		"a job with no site left is done at once": {
			{event: opened("ff"), steps: "LogEnd{done }", state: Ending},
		},
		"a finished site is not called again": {
			{event: opened("fcf"), steps: "Call{1}"},
		},
		"calls keep to the share": {
			{event: Shared{Calls: 1}, state: Opening},
			{event: opened("cccc"), steps: "Call{0}"},
			{event: Shared{Calls: 9}, steps: "Call{1}"},
			{event: Shared{Calls: 1}},
			{event: Answered{Site: 0}, steps: "Store{[0]}"},
		},
		"a slow store holds calls back": {
			{event: opened("ccccccc"), steps: "Call{0} Call{1}"},
			{event: Answered{Site: 0}, steps: "Store{[0]} Call{2}"},
			{event: Answered{Site: 1}, steps: "Call{3}"},
			{event: Answered{Site: 2}, steps: "Call{4}"},
			{event: Answered{Site: 3}},
			{event: Stored{}, steps: "Store{[1 2 3]} Call{5}"},
		},
		"an end cancels the calls, and nothing after it counts": {
			{event: opened("ccc"), steps: "Call{0} Call{1}"},
			{event: cancel, steps: "CancelCalls{} LogEnd{cancelled why}", state: Ending},
			{event: Answered{Site: 0}, state: Ending},
			{event: End{State: events.JobExpired}, state: Ending},
			{event: Leave{}, steps: "Stop{}", state: Stopped},
			{event: Leave{}, state: Stopped},
		},
		"a job can end before it is open": {
			{event: cancel, steps: "CancelCalls{} LogEnd{cancelled why}", state: Ending},
			{event: opened("c"), state: Ending},
		},
		"an offline site is waited for, however often it slips away": {
			{presence: first(Presence{}), event: waiting("oc", time.Hour), steps: "Call{1}"},
			{event: Answered{Site: 1}, steps: "Store{[1]}"},
			{event: Stored{}, state: Waiting},
			{after: 10 * time.Minute, presence: first(Presence{Tunnel: "b"}), event: Changed{}, steps: "Call{0}"},
			{after: 10 * time.Minute, presence: first(Presence{}), event: Answered{NotConnected: true}, state: Waiting},
			{after: 59 * time.Minute, event: Changed{}, state: Waiting},
			{after: 59 * time.Minute, presence: first(Presence{Tunnel: "c"}), event: Changed{}, steps: "Call{0}"},
		},
		"the wait for offline sites ends at one time, whenever the job was opened": {
			{after: 50 * time.Minute, presence: first(Presence{}), event: waiting("o", time.Hour), state: Waiting},
			{after: time.Hour, event: Changed{}, steps: "Call{0}"},
			{after: time.Hour, event: Answered{NotConnected: true}, steps: "Store{[0]}"},
		},
		"a site that is disabled is not waited for": {
			{presence: first(Presence{}), event: waiting("o", time.Hour), state: Waiting},
			{presence: first(Presence{Disabled: true}), event: Changed{}, steps: "Call{0}"},
		},
		"a returning site is called once it is back": {
			{presence: returning, event: opened("c"), state: Waiting},
			{event: Changed{}, state: Waiting},
			{presence: first(Presence{Tunnel: "b"}), event: Changed{}, steps: "Call{0}"},
		},
		"a wait holds up no other site": {
			{presence: returning, event: opened("ccc"), steps: "Call{1} Call{2}"},
		},
		"a wait runs out, and there is no second": {
			{presence: returning, event: opened("c"), state: Waiting},
			{after: ReturnGrace - 1, event: Changed{}, state: Waiting},
			{after: ReturnGrace, event: Changed{}, steps: "Call{0}"},
			{after: ReturnGrace, event: Answered{NotConnected: true}, steps: "Store{[0]}"},
		},
		"a removed site is not waited for": {
			{presence: returning, event: opened("c"), state: Waiting},
			{presence: first(Presence{Removed: true}), event: Changed{}, steps: "Call{0}"},
		},
		"a site that was offline at the start is not waited for": {
			{presence: returning, event: opened("o"), steps: "Call{0}"},
			{event: Answered{NotConnected: true}, steps: "Store{[0]}"},
		},
		"a site that went away by itself is not waited for": {
			{event: opened("c"), steps: "Call{0}"},
			{presence: first(Presence{}), event: Answered{NotConnected: true}, steps: "Store{[0]}"},
		},
		"a tunnel on a node that cannot be reached has to be replaced": {
			{event: opened("c"), steps: "Call{0}"},
			{event: Answered{NotConnected: true}, state: Waiting},
			{event: Changed{}, state: Waiting},
			{presence: first(Presence{Tunnel: "b"}), event: Changed{}, steps: "Call{0}"},
		},
		"a call that may have been sent is not repeated": {
			{event: opened("c"), steps: "Call{0}"},
			{presence: returning, event: Answered{}, steps: "Store{[0]}"},
		},
	} {
		t.Run(name, func(t *testing.T) { play(t, turns) })
	}
}

// play gives turns to a job with two workers and a full share.
func play(t *testing.T, turns []turn) *Schedule {
	t.Helper()
	changed := map[int]Presence{}
	presence := func(site int) Presence {
		if presence, found := changed[site]; found {
			return presence
		}
		return Presence{Tunnel: "a"}
	}
	s := New(2)
	s.Next(Shared{Calls: 2}, World{})
	for i, turn := range turns {
		maps.Copy(changed, turn.presence)
		if turn.state == "" {
			turn.state = Running
		}
		steps := spell(s.Next(turn.event, World{Now: began.Add(turn.after), Presence: presence}))
		if steps != turn.steps || s.State() != turn.state {
			t.Fatalf("turn %d, %#v, gives %q and is %s; want %q and %s", i, turn.event, steps, s.State(), turn.steps, turn.state)
		}
	}
	return s
}

func TestASiteThatIsBackBeforeItsRefusalNeedsNoFurtherChange(t *testing.T) {
	s := play(t, []turn{
		{event: opened("c"), steps: "Call{0}"},
		{presence: map[int]Presence{0: {Tunnel: "b"}}, event: Answered{NotConnected: true}, state: Waiting},
	})
	if !s.Deadline().Equal(began) {
		t.Errorf("it asks to be woken at %v, not at once", s.Deadline())
	}
}

func TestAnImpossibleEventPanics(t *testing.T) {
	for _, event := range []Event{Answered{Site: 2}, Answered{Site: 3}, Stored{}, opened("c")} {
		s := play(t, []turn{{event: opened("cccf"), steps: "Call{0} Call{1}"}})
		func() {
			defer func() {
				if reason, _ := recover().(string); !strings.HasPrefix(reason, "schedule: ") {
					t.Errorf("%#v is not refused", event)
				}
			}()
			s.Next(event, World{})
		}()
	}
}
