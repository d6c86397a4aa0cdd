package projections

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

func TestValueAt(t *testing.T) {
	result := rawjson.Value(`{"content":[{"text":"{\"v\":[1.10,9007199254740993],\"a/b\":{\"~\":null}}"},{"text":"{broken"},{"text":"[1,"}],"":7}`)
	for pointer, want := range map[jsontext.Pointer]string{
		"/content/0/text/v/0": "1.10", "/content/0/text/v/1": "9007199254740993", "/content/0/text/a~1b/~0": "null", "/": "7",
		"/content/1/text": `"{broken"`, "/content/1/text/v": "", "/content/2/text/0": "",
		"/content/3": "", "/content/-": "", "/content/-1": "", "/content/00": "", "/content/+0": "", "/content/": "", "//deeper": "", "/none/deeper": "",
	} {
		if got := string(valueAt(result, pointer)); got != want {
			t.Errorf("%s leads to %q, not %q", pointer, got, want)
		}
	}
}

func TestGroupsNameEachHeldSiteOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 200 {
		var record JobRecord
		for i := range 1 + random.IntN(8) {
			result := fmt.Appendf(nil, `{"at":%d,"v":%d}`, i, i%3)
			record.Answers = append(record.Answers, JobAnswer{Digest: sha256.Sum256(result), Outcome: events.Done, Result: result})
		}
		held, want := make([]bool, random.IntN(40)), map[string]string{}
		for i := range held {
			held[i], record.Sites = random.IntN(5) > 0, append(record.Sites, JobSite{Label: fmt.Sprintf("s%02d", i)})
		}
		for _, site := range random.Perm(len(held))[:random.IntN(len(held)+1)] {
			given := SiteAnswer{site, random.IntN(len(record.Answers))}
			record.Visits = append(record.Visits, given)
			if held[site] {
				want[record.Sites[site].Label] = fmt.Sprint(given.Answer % 3)
			}
		}

		groups, counted := record.Groups(held, "/v"), 0
		for i, group := range groups {
			if counted += group.Count; i > 0 && group.Count > groups[i-1].Count || !slices.IsSorted(group.Sites) {
				t.Fatalf("out of order: %+v", groups)
			}
			for _, label := range group.Sites {
				if want[label] != string(group.Result) {
					t.Fatalf("%s is in the group of %s; want %q", label, group.Result, want[label])
				}
				delete(want, label)
			}
		}
		if len(want) > 0 || len(groups) > 4 || counted+len(record.Unfinished()) != len(held) {
			t.Fatalf("%v are left out of %+v", want, groups)
		}
	}
}

func TestJobLimitsAndMemory(t *testing.T) {
	s, now, started := NewState(), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), 0
	run := func(person string, jobs int, end bool) {
		for range jobs {
			started++
			call := events.Call{ID: fmt.Sprint(started), Person: events.Ref{ID: person}}
			if s.jobs.apply(events.JobStarted{Call: call, LifeSeconds: 60}, 1, now); end {
				s.jobs.apply(events.JobEnded{Call: call, State: events.JobDone}, 2, now)
			}
		}
	}
	expectRoom := func(person, limit string) {
		t.Helper()
		if refusal := s.RoomForJob(person, now); (refusal == nil) != (limit == "") || refusal != nil && !strings.Contains(refusal.Message, limit) {
			t.Errorf("for %s: %+v, want %q", person, refusal, limit)
		}
	}

	run("ana", 499, true)
	expectRoom("ana", "")
	run("ana", 1, true)
	expectRoom("ana", "500 jobs in 24 hours")
	expectRoom("bob", "")
	now = now.Add(JobLife)
	expectRoom("ana", "")

	now = now.Add(jobMemory)
	run("ana", 8, false)
	if len(s.jobs.byID) != 8 || len(s.jobs.recent) != 8 {
		t.Errorf("%d jobs are remembered", len(s.jobs.byID))
	}
	expectRoom("ana", "8 running jobs")
	run("others", 120, false)
	expectRoom("bob", "128 running jobs")
}

func TestStoredAnswersAreLimitedPerPersonAndPerHub(t *testing.T) {
	const running, hour = -1, 3600
	type job struct {
		person      string
		bytes       int64
		lifeSeconds int
	}
	const almost = maxStoredPerPerson - MaxJobBytes
	for name, test := range map[string]struct {
		jobs []job
		want string
	}{
		"there is room for one full job": {[]job{{"ana", almost, hour}}, ""},
		"there is not":                   {[]job{{"ana", almost, hour}, {"ana", 1, hour}}, "You are at the limit of 2 GiB"},
		"a running job counts as full":   {[]job{{"ana", almost - MaxJobBytes + 1, hour}, {"ana", running, hour}}, "You are at the limit of 2 GiB"},
		"an expired job takes no room":   {[]job{{"ana", maxStored, 60}}, ""},
		"another person's are their own": {[]job{{"bob", maxStored - MaxJobBytes, hour}}, ""},
		"everyone's count for the hub":   {[]job{{"bob", maxStored - MaxJobBytes, hour}, {"cy", 1, hour}}, "The Hub is at its limit of 10 GiB"},
	} {
		s := NewState()
		began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		for i, job := range test.jobs {
			call := events.Call{ID: fmt.Sprint(i), Person: events.Ref{ID: job.person}}
			s.jobs.apply(events.JobStarted{Call: call, LifeSeconds: job.lifeSeconds}, 1, began)
			if job.bytes != running {
				s.jobs.apply(events.JobEnded{Call: call, State: events.JobDone, Bytes: job.bytes}, 2, began)
			}
		}
		refusal := s.RoomForJob("ana", began.Add(time.Minute))
		if (refusal == nil) != (test.want == "") || refusal != nil && !strings.HasPrefix(refusal.Message, test.want) {
			t.Errorf("%s: got %+v, want %q", name, refusal, test.want)
		}
	}
}

func TestWhichSitesAJobWaitsFor(t *testing.T) {
	report := &events.Report{}
	reported, silent := Tunnel{report: report}, Tunnel{}
	for name, test := range map[string]struct {
		site Site
		want bool
	}{
		"connected":                         {Site{Tunnels: []Tunnel{reported}}, false},
		"gone by itself":                    {Site{LastCloseCause: events.TunnelEnded}, false},
		"lost with its node":                {Site{LastCloseCause: events.NodeEnded}, true},
		"back before its node is seen lost": {Site{Tunnels: []Tunnel{reported, silent}}, true},
	} {
		if test.site.Report = report; test.site.Returning() != test.want {
			t.Errorf("%s: want %v", name, test.want)
		}
	}
}
