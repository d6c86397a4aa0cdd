package actors

import "sitehub/projections"

// maxJobCalls is how many calls the jobs of one node have in flight. Other calls do not count.
const maxJobCalls = 512

// shares deals out calls one at a time: to each person in turn, and to each of
// a person's jobs in turn, until a job has as many as it has workers or sites.
// No job is left with none, even if that takes a few more.
func shares(jobs []projections.Job, calls int) []int {
	var people []string           // those who want more, next in turn first
	wanting := map[string][]int{} // the indexes of each one's jobs that want more, next in turn first
	for index, job := range jobs {
		if wanting[job.Person.ID] == nil {
			people = append(people, job.Person.ID)
		}
		wanting[job.Person.ID] = append(wanting[job.Person.ID], index)
	}
	dealt := make([]int, len(jobs))
	for ; calls > 0 && len(people) > 0; calls-- {
		person := people[0]
		people = people[1:]
		index := wanting[person][0]
		wanting[person] = wanting[person][1:]
		dealt[index]++
		if dealt[index] < min(jobs[index].Concurrency, jobs[index].Total) {
			wanting[person] = append(wanting[person], index)
		}
		if len(wanting[person]) > 0 {
			people = append(people, person)
		}
	}
	for index := range dealt {
		dealt[index] = max(dealt[index], 1)
	}
	return dealt
}
