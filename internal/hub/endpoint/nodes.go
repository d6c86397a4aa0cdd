package endpoint

import (
	"context"
	"sync"
	"time"

	"sitehub/internal/hub/mesh"
	"sitehub/internal/rawjson"
)

// Any node takes any request, so a reply or a cancel may come to one that is not running the call.
const (
	noteService   mesh.Service[note, bool]             = "note"
	resumeService mesh.Service[resumption, turnResult] = "resume"
)

const forwardTimeout = 5 * time.Second

// Join has the endpoint work with those of the hub's other nodes. Call it before the first request.
func (e *Endpoint) Join(m *mesh.Member) {
	e.mesh = m
	noteService.Serve(m, func(_ context.Context, n note, _ func(rawjson.Object)) bool { return e.deliver(n) })
	resumeService.Serve(m, e.resumeHere)
}

// forward delivers a note here or, failing that, offers it to other runs.
func (e *Endpoint) forward(ctx context.Context, n note, runs ...string) {
	if e.deliver(n) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), forwardTimeout)
	defer cancel()
	var offers sync.WaitGroup
	for _, run := range runs {
		offers.Go(func() { _, _ = noteService.Ask(ctx, e.mesh, run, n, nil) }) // the call has its own timeout
	}
	offers.Wait()
}

func (e *Endpoint) resumeThere(ctx context.Context, run string, back resumption, progress func(rawjson.Object)) turnResult {
	turn, err := resumeService.Ask(ctx, e.mesh, run, back, progress)
	if err != nil {
		return questionGone(back.CallID)
	}
	return turn
}
