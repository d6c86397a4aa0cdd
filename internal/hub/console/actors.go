package console

import (
	"cmp"
	"net/http"
	"net/http/pprof"
	"slices"
	"time"

	"sitehub/actors"
)

type actorsView struct {
	Nodes []nodeView
	Pager pager
}

type nodeView struct {
	actors.Tree
	Sites       []*actorView
	Supervisors []*actorView // of tag calls, jobs and rollouts
	Earlier     []*actorView // supervisors that have ended, folded away
}

const maxSupervisorsUnfolded = 2

type actorView struct {
	actors.Description
	Workers  []*actorView
	Timeline timeline
}

// Tone is the class that colours the actor's state.
func (a *actorView) Tone() string {
	tones := map[string]string{"stuck": "bad", "idle": "good", "paused": "warn", "not connected": "off", "ended": "off"}
	return cmp.Or(tones[a.State], "busy")
}

// actors shows the same page of every node's tree.
func (c *Console) actors(v visit) (view actorsView, _ error) {
	longest := 0
	for _, tree := range c.Admin.Actors.Describe(v.Context(), actors.Query{Match: v.field("q"), Offset: v.wantedOffset(), Limit: pageSize}) {
		view.Nodes, longest = append(view.Nodes, viewNode(tree)), max(longest, tree.Total)
	}
	view.Pager = v.pager(longest)
	return view, nil
}

func viewNode(tree actors.Tree) nodeView {
	node := nodeView{Tree: tree}
	var parent *actorView
	for _, d := range tree.Actors {
		actor := &actorView{Description: d}
		switch {
		case d.Parent != "":
			parent.Workers = append(parent.Workers, actor)
			continue
		case d.Kind == "site":
			node.Sites = append(node.Sites, actor)
		case !d.Ended.IsZero() && len(node.Supervisors) >= maxSupervisorsUnfolded:
			node.Earlier = append(node.Earlier, actor)
		default:
			node.Supervisors = append(node.Supervisors, actor)
		}
		parent = actor
		if d.Crew != nil {
			actor.Timeline = timelineOf(d.Crew, cmp.Or(d.Ended, time.Now()))
		}
	}
	return node
}

// A timeline is a supervisor's calls to sites, a row for each worker.
type timeline struct {
	Rows   []workerRow
	Length time.Duration
	Calls  []timedCall // of every worker, as they began
}

type workerRow struct {
	Number int
	Blocks []block
}

type timedCall struct {
	actors.WorkerCall
	Worker      int
	After, Took time.Duration
}

type block struct {
	timedCall
	X, Width string
}

// maxWorkerRows keeps a job's hundreds of workers from filling the page.
const maxWorkerRows = 8

func timelineOf(detail *actors.WorkersDetail, end time.Time) (t timeline) {
	for i := range min(detail.Workers, maxWorkerRows) {
		t.Rows = append(t.Rows, workerRow{Number: i + 1})
	}
	if len(detail.Timeline) == 0 {
		return t
	}
	start := detail.Timeline[0].Began
	t.Length = max(end.Sub(start), time.Millisecond)
	for _, call := range detail.Timeline {
		timed := timedCall{call, call.Lane + 1, call.Began.Sub(start), cmp.Or(call.Ended, end).Sub(call.Began)}
		t.Calls = append(t.Calls, timed)
		if call.Lane < len(t.Rows) {
			x := percent(timed.After.Seconds(), t.Length.Seconds())
			width := percent(max(timed.Took, t.Length/200).Seconds(), t.Length.Seconds())
			t.Rows[call.Lane].Blocks = append(t.Rows[call.Lane].Blocks, block{timed, x, width})
		}
	}
	return t
}

// profile serves a profile of the node that takes the request.
func (c *Console) profile(w http.ResponseWriter, v visit) {
	switch name := v.PathValue("name"); {
	case name == "cpu":
		pprof.Profile(w, v.Request)
	case slices.Contains([]string{"heap", "allocs", "goroutine"}, name):
		pprof.Handler(name).ServeHTTP(w, v.Request)
	default:
		c.fail(w, v, missing("profile", name))
	}
}
