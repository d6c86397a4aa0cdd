package actors

import (
	"slices"
	"testing"

	"sitehub/projections"
)

func TestShares(t *testing.T) {
	job := func(person string, workers, sites int) (j projections.Job) {
		j.Person.ID, j.Concurrency, j.Total = person, workers, sites
		return j
	}
	wide := func(person string) projections.Job { return job(person, 256, 5000) }
	for name, c := range map[string]struct {
		jobs []projections.Job
		want []int
	}{
		"with room, each has its workers":        {[]projections.Job{job("ana", 64, 5000), wide("bob")}, []int{64, 256}},
		"more jobs get a person no more":         {[]projections.Job{wide("ana"), wide("ana"), wide("ana"), wide("ana"), wide("bob")}, []int{64, 64, 64, 64, 256}},
		"what one cannot use goes to the others": {[]projections.Job{wide("ana"), job("bob", 256, 12), wide("cy")}, []int{250, 12, 250}},
	} {
		if got := shares(c.jobs, maxJobCalls); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNoJobStarvesOnAFullHub(t *testing.T) {
	jobs := make([]projections.Job, 128)
	for i := range jobs {
		jobs[i].Person.ID, jobs[i].Concurrency, jobs[i].Total = string(rune('a'+max(i, 7))), 256, 5000 // one person has the first eight
	}
	if got := shares(jobs, maxJobCalls); slices.Min(got) < 1 {
		t.Errorf("shares are %v", got)
	}
}
