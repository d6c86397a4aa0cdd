package actors

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/projections"
)

// Tree is one node's actors, each followed by its children.
type Tree struct {
	Run     string         `json:"run"`
	Problem string         `json:"problem,omitzero"` // why the node could not be asked
	Counts  map[string]int `json:"counts"`           // of its live actors, by kind
	Total   int            `json:"total"`            // of the top-level actors that match
	Actors  []Description  `json:"actors"`
}

// Query selects a page of top-level actors: tag calls and jobs first, then sites by label.
type Query struct {
	Match  string `json:"match,omitzero"` // part of a name or kind
	Offset int    `json:"offset,omitzero"`
	Limit  int    `json:"limit,omitzero"` // 100 if 0
}

// Description is an actor as operators see it. It holds no secret and no argument.
type Description struct {
	ID          string    `json:"id"`
	Parent      string    `json:"parent,omitzero"`
	Kind        string    `json:"kind"` // site, tag call, job or worker
	Name        string    `json:"name"`
	Person      string    `json:"person,omitzero"` // whose tag call or job it is
	At          string    `json:"at,omitzero"`     // the site that a worker is calling
	State       string    `json:"state"`           // stuck, if it does not answer
	Started     time.Time `json:"started"`
	Ended       time.Time `json:"ended,omitzero"`
	Mailbox     int       `json:"mailbox"`
	Restarts    int64     `json:"restarts"`
	LastFailure string    `json:"lastFailure,omitzero"`

	Site *SiteDetail    `json:"site,omitzero"`
	Crew *WorkersDetail `json:"crew,omitzero"`
}

// SiteDetail is what a site actor holds.
type SiteDetail struct {
	Tunnels []TunnelDetail `json:"tunnels"`
	Report  *events.Report `json:"report,omitzero"`
	Calls   []CallDetail   `json:"calls"`
	// Standing is what a call to the site would meet, which the actor does not decide.
	Standing    projections.Standing `json:"standing,omitzero"`
	PausedUntil time.Time            `json:"pausedUntil,omitzero"`
}

// TunnelDetail is an open tunnel and its traffic.
type TunnelDetail struct {
	events.Tunnel
	Received int64 `json:"receivedBytes"`
	Sent     int64 `json:"sentBytes"`
}

// CallDetail is a call in flight.
type CallDetail struct {
	events.Call
	Began time.Time `json:"began"`
	Bytes int64     `json:"bytes"`
}

// WorkersDetail is the progress of a tag call or job.
type WorkersDetail struct {
	Call     string       `json:"call"`
	Workers  int          `json:"workers"`
	Queued   int          `json:"queued"`
	Finished int          `json:"finished"`
	Bytes    int          `json:"bytes"`
	ReadCap  int          `json:"readCap,omitzero"`
	Deadline time.Time    `json:"deadline,omitzero"`
	Timeline []WorkerCall `json:"timeline"` // the latest 200

	calling []string // the labels of the sites with a call in flight
}

// WorkerCall is one worker's call to one site.
type WorkerCall struct {
	Lane    int            `json:"lane"` // the worker's number, from 0, which its replacement takes over
	Site    string         `json:"site"`
	Began   time.Time      `json:"began"`
	Ended   time.Time      `json:"ended,omitzero"`
	Outcome events.Outcome `json:"outcome,omitzero"`
}

type (
	// CrewDetail is another name for WorkersDetail.
	CrewDetail = WorkersDetail
	// Shift is another name for WorkerCall.
	Shift = WorkerCall
)

// describe asks an actor for its own part of its Description.
type describe struct{ reply chan<- Description }

const (
	describeTimeout = 500 * time.Millisecond
	maxDescribed    = 1000
	// A site actor with this many messages waiting goes before the others, to be found among thousands.
	backlog = 16
	// Tag calls that have ended are shown for a while, or a quick one could never be seen.
	endedFor, maxEnded = 2 * time.Minute, 20
)

// Describe returns the actors of every node, this one first. An actor or node
// that does not answer delays it by two seconds at most.
func (o *Operator) Describe(ctx context.Context, query Query) []Tree {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	runs := o.config.Mesh.Peers()
	trees := make([]Tree, 1+len(runs))
	var asking sync.WaitGroup
	for i, run := range runs {
		asking.Go(func() {
			var err error
			if trees[1+i], err = describeService.Ask(ctx, o.config.Mesh, run, query, nil); err != nil {
				trees[1+i] = Tree{Run: run, Problem: "the node does not answer"}
			}
		})
	}
	trees[0] = o.describeHere(ctx, query)
	asking.Wait()
	return trees
}

func (o *Operator) describeHere(ctx context.Context, query Query) Tree {
	tree := Tree{Run: o.config.Run, Counts: map[string]int{}}
	top, children := o.registry.recentlyEnded(), map[string][]*registration{}
	live := map[string]*registration{}
	for _, c := range o.registry.all() {
		if tree.Counts[c.kind]++; c.kind == kindWorker {
			children[c.parent.Id] = append(children[c.parent.Id], c)
		} else {
			top, live[c.pid.Id] = append(top, c.description()), c
		}
	}
	match := strings.ToLower(strings.TrimSpace(query.Match))
	top = slices.DeleteFunc(top, func(d Description) bool { return !strings.Contains(strings.ToLower(d.Kind+" "+d.Name), match) })
	slices.SortFunc(top, func(a, b Description) int {
		if a.Kind == kindSite && b.Kind == kindSite {
			return cmp.Or(cmp.Compare(a.rank(), b.rank()), strings.Compare(a.Name, b.Name))
		}
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), b.Started.Compare(a.Started))
	})
	tree.Total = len(top)
	top = top[min(max(query.Offset, 0), len(top)):]
	for _, d := range top[:min(len(top), max(0, cmp.Or(query.Limit, 100)), maxDescribed)] {
		tree.Actors = append(tree.Actors, d)
		slices.SortFunc(children[d.ID], func(a, b *registration) int { return a.started.Compare(b.started) })
		for _, child := range children[d.ID] {
			tree.Actors, live[child.pid.Id] = append(tree.Actors, child.description()), child
		}
	}

	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i := range tree.Actors {
		if d := &tree.Actors[i]; d.Ended.IsZero() {
			asking.Go(func() { o.ask(ctx, live[d.ID].pid, d) })
		}
	}
	asking.Wait()
	for i := range tree.Actors {
		if d := &tree.Actors[i]; d.Site != nil {
			o.config.Ledger.View(d.addStanding)
		}
	}
	return tree
}

func (d *Description) addStanding(state *projections.State) {
	site := state.Site(d.Name)
	if site == nil {
		return
	}
	now := time.Now()
	d.Site.Standing = state.Survey(now).Standing(site)
	if site.NotPaused(now).Met {
		return
	}
	d.Site.PausedUntil = site.PausedUntil
	if d.State == "idle" {
		d.State = "paused"
	}
}

func (d *Description) rank() int {
	switch {
	case d.Kind == kindSite && d.Mailbox >= backlog:
		return 2
	case d.Kind == kindSite:
		return 3
	case !d.Ended.IsZero():
		return 1
	}
	return 0
}

func (o *Operator) ask(ctx context.Context, pid *actor.PID, d *Description) {
	reply := make(chan Description, 1)
	o.proto.Root.Send(pid, describe{reply})
	for ticks := time.Tick(20 * time.Millisecond); d.State == ""; {
		select {
		case own := <-reply:
			d.State, d.Site, d.Crew = own.State, own.Site, own.Crew
			d.At = own.At
		case <-ticks:
			if o.registry.find(pid.Id) == nil {
				d.State = "ended"
			}
		case <-ctx.Done():
			d.State = "stuck"
		}
	}
}

func (a *siteActor) describe() Description {
	d := Description{State: "not connected", Site: &SiteDetail{Report: a.report}}
	for _, l := range a.links {
		tunnel := TunnelDetail{Tunnel: l.Tunnel}
		tunnel.Received, tunnel.Sent = l.conn.Traffic()
		d.State, d.Site.Tunnels = "idle", append(d.Site.Tunnels, tunnel)
	}
	for _, f := range a.lines {
		d.State, d.Site.Calls = "calling", append(d.Site.Calls, CallDetail{f.call, f.began, f.bytes})
	}
	slices.SortFunc(d.Site.Calls, func(a, b CallDetail) int { return a.Began.Compare(b.Began) })
	return d
}
