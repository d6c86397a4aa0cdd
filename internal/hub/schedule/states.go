package schedule

import (
	"fmt"
	"slices"
)

// State is where a job stands on the node that runs it.
type State string

// The states of a job.
const (
	Opening State = "opening" // its stored answers are being read
	Running State = "running"
	Waiting State = "waiting for sites to reconnect" // and it has nothing else to do
	Ending  State = "ending"                         // its end is being logged
	Stopped State = "stopped"
)

var jobTransitions = map[State][]State{
	Opening: {Running, Ending, Stopped},
	Running: {Waiting, Ending, Stopped},
	Waiting: {Running, Ending, Stopped},
	Ending:  {Stopped},
}

// siteState is where a job stands at one site.
type siteState string

const (
	queued   siteState = "queued"
	awaited  siteState = "awaited" // it is expected to reconnect
	calling  siteState = "calling"
	answered siteState = "answered"
	storing  siteState = "storing"
	finished siteState = "finished"
)

var siteTransitions = map[siteState][]siteState{
	queued:   {calling, awaited},
	awaited:  {queued},
	calling:  {answered, awaited},
	answered: {storing},
	storing:  {finished},
}

// transition changes a state. It panics at a change that the table does not
// list, because going on could call a site twice or lose its outcome.
func transition[S ~string](table map[S][]S, state *S, to S) {
	if !slices.Contains(table[*state], to) {
		panic(fmt.Sprintf("schedule: %q cannot follow %q", to, *state))
	}
	*state = to
}
