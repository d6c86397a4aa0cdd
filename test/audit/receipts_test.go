package audit_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/site/journal"
	"sitehub/test/rig"
)

const (
	ran       = "ran"
	didNotRun = "did not run"
	unknown   = "unknown"
	pending   = "pending"
)

// rollBack kills the site and starts it from a copy of its folder.
func (s *stage) rollBack(snapshot string) {
	s.site.Kill()
	check(s.t, os.RemoveAll(s.site.Dir))
	check(s.t, os.Rename(snapshot, s.site.Dir))
	s.restartSite()
}

func (s *stage) restartSite() { s.site.Process = rig.Start(s.t, s.site.Command("run")) }

func (s *stage) awaitRetired() {
	rig.Eventually(s.t, "the site has retired its tunnel", func() bool {
		return strings.Contains(read(s.t, s.site.Dir, "journal.jsonl"), `"retired":true`)
	})
}

func TestAFaultAtEachStepOfAWrite(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name string
		// strike is given a copy of the site's folder from before the calls. It leaves the tunnel's gate shut.
		strike func(s *stage, before string)
		want   []string // in the order of steps
	}{{
		"the tunnel is cut",
		func(s *stage, _ string) { s.tunnel.cut() },
		[]string{didNotRun, didNotRun, didNotRun, ran, ran, ran, ran},
	}, {
		"the hub is killed",
		func(s *stage, _ string) { s.hub.Kill(); s.tunnel.cut(); s.hub.Start() },
		[]string{didNotRun, didNotRun, didNotRun, ran, ran, ran, ran},
	}, {
		// A journal that shows a tunnel still open could be an old copy, so it cannot vouch for what it lacks.
		"the site is killed",
		func(s *stage, _ string) { s.site.Kill(); s.tunnel.cut(); s.restartSite() },
		[]string{unknown, didNotRun, unknown, unknown, unknown, ran, ran},
	}, {
		"the hub is killed, and then the site",
		func(s *stage, _ string) {
			s.hub.Kill()
			s.tunnel.cut()
			s.awaitRetired()
			s.site.Kill()
			s.hub.Start()
			s.restartSite()
		},
		[]string{didNotRun, didNotRun, didNotRun, unknown, unknown, ran, ran},
	}, {
		"the site's folder is rolled back to before the calls",
		func(s *stage, before string) { s.tunnel.cut(); s.awaitRetired(); s.rollBack(before) },
		[]string{unknown, didNotRun, unknown, unknown, unknown, unknown, ran},
	}, {
		"the site's folder is rolled back to just before the cut",
		func(s *stage, _ string) {
			during := copyDir(s.t, s.site.Dir)
			s.tunnel.release(&s.tunnel.down) // the calls that the copy lacks now run
			s.await(logged, func() bool { return s.runs[logged] == 1 && s.runs[confirmed] == 1 })
			s.tunnel.cut()
			s.rollBack(during)
		},
		[]string{unknown, didNotRun, unknown, unknown, unknown, ran, ran},
	}, {
		"the site's folder is replaced",
		func(s *stage, _ string) {
			s.site.Kill()
			s.tunnel.cut()
			s.tunnel.open()
			s.join()
			s.tunnel.cut()
			s.restartSite()
		},
		[]string{unknown, didNotRun, unknown, unknown, unknown, unknown, ran},
	}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			before := copyDir(t, s.site.Dir)
			s.set()
			said := []map[step]string{s.states(s.hub.Connect(s.token, false))}
			c.strike(s, before)

			ana := s.hub.Connect(s.token, false)
			ask := func() map[step]string {
				said = append(said, s.states(ana))
				return said[len(said)-1]
			}
			ask()
			s.tunnel.open()
			rig.Eventually(t, "the site has accounted for what it can", func() bool { return ask()[logged] != pending })
			s.resume()
			rig.Eventually(t, "every call is settled", func() bool { return !slices.Contains(slices.Collect(maps.Values(ask())), pending) })
			s.calls.Wait()
			rig.Eventually(t, "the site has forgotten its receipts", func() bool { return unlogged(t, s.site) == 0 })

			last := ask()
			for i, at := range steps {
				if last[at] != c.want[i] {
					t.Errorf("%s: get_call says %s, want %s", at, last[at], c.want[i])
				}
				s.checkTruth(at, said)
			}
			listed := map[step]string{}
			for _, call := range rig.Structured[siteCalls](ana, "list_site_calls", `{"writesOnly":true}`).Calls {
				listed[step(call.Arguments["step"])] = call.Fate
			}
			if !maps.Equal(listed, last) {
				t.Errorf("list_site_calls says %v, and get_call %v", listed, last)
			}
			expect(t, rig.Try(t, s.hub.Replay("verify")), 0)
			expect(t, rig.Try(t, s.hub.Replay("call", s.ids[answered])), 0, "State       "+last[answered], "CallStarted", "may have run")
		})
	}
}

// checkTruth compares all that the assistant was told with what the server did.
func (s *stage) checkTruth(at step, said []map[step]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := s.runs[at]
	if runs > 1 {
		s.t.Errorf("%s: the tool ran %d times", at, runs)
	}
	for _, states := range said {
		if states[at] == ran && runs == 0 || states[at] == didNotRun && runs > 0 {
			s.t.Errorf("%s: get_call said %s, and the tool ran %d times", at, states[at], runs)
		}
	}
	result := s.results[at]
	if result.IsError && !result.MayHaveRun && runs > 0 {
		s.t.Errorf("%s: the tool ran, and the assistant was told: %s", at, result.Text())
	} else if result.MayHaveRun && (result.CallID != s.ids[at] || !strings.Contains(result.Text(), s.ids[at])) {
		s.t.Errorf("%s: the refusal does not give the call's id: %s", at, result.Raw)
	}
}

func unlogged(t *testing.T, site *rig.Site) int {
	kept, err := journal.Load(save(t, "journal.jsonl", read(t, filepath.Join(site.Dir, "journal.jsonl"))))
	check(t, err)
	defer kept.Close()
	return len(kept.Ended())
}

func TestAStatementThatArrivesAfterItsDeadlineIsSettled(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.hub.Apply("settings: {siteAnswerSeconds: 1}")
	s.tunnel.hold(&s.tunnel.down)
	s.begin(logged, "change")
	s.calls.Wait()
	ana := s.hub.Connect(s.token, false)
	if state := s.states(ana)[logged]; state != pending && s.results[logged].MayHaveRun {
		t.Errorf("get_call says %s while the statement is on its way", state)
	}
	s.resume()
	s.tunnel.release(&s.tunnel.down)
	var said []map[step]string
	rig.Eventually(t, "the call is settled", func() bool {
		said = append(said, s.states(ana))
		return said[len(said)-1][logged] != pending
	})
	s.checkTruth(logged, said)
}
