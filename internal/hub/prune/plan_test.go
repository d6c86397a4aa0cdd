package prune

import (
	"crypto/ed25519"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

var (
	dawn       = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	monthLater = dawn.AddDate(0, 1, 0)
)

// A story is a log in memory, with a second between its events. It has no hashes, which a survey's rules never read.
type story struct {
	log       []events.Event
	revisions map[string]int64
}

func (s *story) add(stream string, body events.Body) {
	if s.revisions == nil {
		s.revisions = map[string]int64{}
	}
	s.revisions[stream]++
	e := events.Encode(events.ByHub("run"), body)
	e.Stream, e.Revision, e.Position = stream, s.revisions[stream], events.Position(len(s.log)+1)
	e.Time = timeOf(len(s.log) + 1)
	s.log = append(s.log, e)
}

func timeOf(number int) time.Time { return dawn.Add(time.Duration(number) * time.Second) }

func planFor(t *testing.T, log []events.Event, before, now time.Time) *plan {
	t.Helper()
	survey := newSurvey(before, now, math.MaxInt64)
	for i := range log {
		check(t, survey.take(&log[i]))
	}
	return survey.finish()
}

func TestWhatIsUnfinishedStays(t *testing.T) {
	const stays, goes = true, false
	type step struct {
		stays  bool
		stream string
		body   events.Body
	}
	lab := events.Ref{ID: "lab", Name: "lab"}
	rollout := events.OfRollout{Call: events.Call{ID: "r"}}
	other := events.OfRollout{Call: events.Call{ID: "other"}}
	done, lost := events.CallFinished{Outcome: events.Done}, events.CallFinished{Outcome: events.Failed, MayHaveRun: true}
	const year = 365 * 24 * 3600
	for name, steps := range map[string][]step{
		"a finished write":   {{goes, "call-1", events.CallStarted{}}, {goes, "call-1", done}, {goes, "call-1", events.AnswerUndelivered{}}},
		"a running write":    {{stays, "call-1", events.CallStarted{}}, {stays, "call-1", events.CallConfirmed{}}},
		"a write in doubt":   {{stays, "call-1", events.CallStarted{}}, {stays, "call-1", lost}},
		"a settled doubt":    {{goes, "call-1", events.CallStarted{}}, {goes, "call-1", lost}, {goes, "call-1", events.CallSettled{Fate: "ran"}}},
		"the rest of a call": {{goes, "call-1", done}},
		"a doubt that a site is still asked about": {
			{stays, "directory", events.SiteRegistered{Site: lab}},
			{goes, "site-lab", events.DoubtRaised{Site: lab, Doubt: events.Doubt{Call: "2"}}},
			{stays, "call-1", lost},
			{stays, "site-lab", events.DoubtRaised{Site: lab, Doubt: events.Doubt{Call: "1"}}},
			{goes, "site-lab", events.DoubtEnded{Site: lab, Call: "2"}},
			{stays, "site-lab", events.ReceiptUnmatched{Site: lab}},
		},
		"the head of a live run's reads": {{goes, "calls-a-b-202603", done}, {stays, "calls-a-b-202603", done}},
		"a stopped run's reads":          {{goes, "calls-a-b-202603", done}, {stays, "nodes", events.RunStopped{Run: "a-b"}}},
		"a lost run's, which may wake":   {{stays, "calls-a-202603", done}, {stays, "nodes", events.RunLost{Run: "a"}}},
		"an expired job":                 {{goes, "job-1", events.JobStarted{LifeSeconds: 60}}, {goes, "job-1", events.JobEnded{}}},
		"a job whose answers are kept":   {{stays, "job-1", events.JobStarted{LifeSeconds: year}}, {stays, "job-1", events.JobEnded{}}},
		"a job that has not ended":       {{stays, "job-1", events.JobStarted{LifeSeconds: 60}}, {stays, "job-1", events.JobResumed{}}},
		"an open rollout with its calls, beside one that is over": {
			{goes, "rollouts", events.RolloutSitesListed{OfRollout: other}},
			{goes, "rollouts", events.RolloutPlanned{OfRollout: other}},
			{stays, "rollouts", events.RolloutPlanned{OfRollout: rollout}},
			{goes, "call-2", events.CallStarted{Call: events.Call{Parent: "other"}}}, {goes, "call-2", done},
			{stays, "call-1", events.CallStarted{Call: events.Call{Parent: "r"}}}, {stays, "call-1", done},
			{goes, "rollouts", events.RolloutEnded{OfRollout: other}},
			{stays, "rollouts", events.RolloutHeld{OfRollout: rollout}},
		},
		"a plan that is being logged": {
			{stays, "rollouts", events.RolloutSitesListed{OfRollout: rollout}}, {stays, "rollouts", events.RolloutSitesListed{OfRollout: rollout}},
		},
		"the head of the rollouts": {
			{goes, "rollouts", events.RolloutPlanned{OfRollout: rollout}}, {stays, "rollouts", events.RolloutEnded{OfRollout: rollout}},
		},
		"the lasting streams": {
			{stays, "catalog", events.ToolDefined{}}, {stays, "credentials", events.TokenRevoked{}}, {stays, "prunings", events.Pruned{}},
			{goes, "seals", events.Sealed{}},
		},
	} {
		var s story
		for _, step := range steps {
			s.add(step.stream, step.body)
		}
		p := planFor(t, s.log, monthLater, monthLater)
		for i, step := range steps {
			if p.takes(&s.log[i]) == step.stays {
				t.Errorf("%s: event %d, %s, should stay: %t", name, i+1, s.log[i].Type, step.stays)
			}
		}
	}
}

func TestAPruningStopsAtTheFirstNewEventAndLeavesSitesToSettle(t *testing.T) {
	var s story
	for _, stream := range []string{"site-gone", "call-1", "site-gone", "call-2", "call-3"} {
		s.add(stream, events.ReceiptUnmatched{})
	}
	s.log[4].Time = dawn // by another node's clock
	for now, want := range map[time.Time][]bool{
		monthLater: {true, true, false, false, false},
		timeOf(5):  {false, true, false, false, false},
	} {
		p := planFor(t, s.log, timeOf(4), now)
		for i := range s.log {
			if p.takes(&s.log[i]) != want[i] {
				t.Errorf("at %v, event %d should go: %t", now, i+1, want[i])
			}
		}
	}
}

// busySites makes up all that can happen to two sites, much of it out of turn.
func busySites(random *rand.Rand, length int) []events.Event {
	var s story
	sites := []events.Ref{{ID: "a", Name: "a"}, {ID: "b", Name: "b"}}
	keys := map[string]ed25519.PublicKey{}
	nonces := map[string][]string{"a": {"none"}, "b": {"none"}}
	run := "run"
	s.add(events.Directory, events.HubCreated{})
	s.add(events.Nodes, events.RunStarted{Run: run})
	for _, site := range sites {
		s.add(events.Directory, events.SiteRegistered{Site: site})
	}
	for len(s.log) < length {
		site, fresh := sites[random.IntN(len(sites))], fmt.Sprint("n", len(s.log))
		stream := events.SiteStream(site.ID)
		recent := nonces[site.ID][max(0, len(nonces[site.ID])-1-random.IntN(4)/3):]
		nonce, call := recent[0], fmt.Sprint(random.IntN(3))
		switch roll := random.IntN(100); {
		case roll < 15:
			if random.IntN(4) > 0 {
				s.add(stream, events.TunnelClosed{Site: site, Nonce: recent[len(recent)-1], Reason: fresh})
			}
			nonces[site.ID] = append(nonces[site.ID], fresh)
			s.add(stream, events.TunnelOpened{Site: site, Tunnel: events.Tunnel{
				Nonce: fresh, Run: run, Connector: fresh, KeyDigest: statement.Digest(keys[site.ID]),
			}})
		case roll < 25:
			s.add(stream, events.TunnelClosed{Site: site, Nonce: nonce, Reason: fresh})
		case roll < 50:
			s.add(stream, events.SettingsReported{Site: site, Nonce: nonce, Report: events.Report{Toolset: fresh}})
		case roll < 65:
			s.add(stream, events.HealthReported{Site: site, Nonce: nonce, Servers: []events.Server{{Name: fresh}}})
		case roll < 72:
			s.add(stream, events.ReportHeld{Site: site, Nonce: nonce, Parts: []events.ReportPart{events.ReportPart(fresh)}})
		case roll < 75:
			s.add(stream, events.CloneDetected{Site: site, Nonces: recent})
		case roll < 78:
			s.add(stream, events.SitePaused{Site: site, Until: timeOf(len(s.log))})
		case roll < 83:
			s.add(stream, events.DoubtRaised{Site: site, Doubt: events.Doubt{Call: call, Nonce: fresh}})
		case roll < 88:
			s.add(stream, events.DoubtEnded{Site: site, Call: call})
		case roll < 90:
			s.add(stream, events.ToolsChanged{Site: site})
		case roll < 94:
			s.add(events.Nodes, events.RunLost{Run: run})
			run = fresh
			s.add(events.Nodes, events.RunStarted{Run: run})
		case roll < 96:
			keys[site.ID] = ed25519.PublicKey(fmt.Sprintf("%32s", fresh))
			s.add(events.Directory, events.SiteJoined{Site: site, PublicKey: keys[site.ID]})
		default:
			s.add(events.Directory, events.SettingsChanged{Settings: events.Settings{ApproveToolChanges: random.IntN(2) == 0}})
		}
	}
	return s.log
}

// sitesAfter returns the sites as they are whenever approval is turned on, and at every event from some number on.
func sitesAfter(t *testing.T, log []events.Event, from int) (seen []projections.Site) {
	state := projections.NewState()
	for i := range log {
		approving := state.Settings.ApproveToolChanges
		check(t, state.Apply(&log[i]))
		approved := state.Settings.ApproveToolChanges && !approving
		for _, id := range []string{"a", "b"} {
			if site := state.SiteByID(id); site != nil && int(log[i].Position) >= from {
				seen = append(seen, *site)
				seen[len(seen)-1].Opens = min(site.Opens, 1) // only whether there were any counts
				if len(site.Doubts) == 0 {
					seen[len(seen)-1].Doubts = nil
				}
			} else if site != nil && approved {
				seen = append(seen, projections.Site{Report: site.Report})
			}
		}
	}
	return seen
}

func TestTheStateIsTheSameHoweverFarPruningsGet(t *testing.T) {
	const seeds, length = 25, 160
	pruned := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		whole := busySites(random, length)
		left, latest := slices.Clone(whole), 0
		for round := range 4 {
			cut := 10 + random.IntN(length-10)
			latest = max(latest, cut)
			p := planFor(t, left, timeOf(cut), monthLater)
			killedAt := events.Position(random.IntN(2 * cut))
			left = slices.DeleteFunc(left, func(e events.Event) bool { return p.takes(&e) && e.Position < killedAt })
			if !reflect.DeepEqual(sitesAfter(t, left, latest), sitesAfter(t, whole, latest)) {
				t.Fatalf("seed %d, round %d: the sites differ after a pruning up to %d that got to %d", seed, round, cut, killedAt)
			}
		}
		pruned += len(whole) - len(left)
	}
	if pruned < seeds*length/5 {
		t.Errorf("only %d events were pruned in all", pruned)
	}
}
