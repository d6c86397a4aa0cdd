package actors

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/mesh"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
)

// What nodes ask of each other's actors, besides the calls in relay.go.
const (
	describeService mesh.Service[Query, Tree]        = "describe"
	orderService    mesh.Service[givenOrder, string] = "order"
	rivalService    mesh.Service[rivalry, bool]      = "rival"
	postService     mesh.Service[letter, struct{}]   = "post"
)

// peerTimeout is how long another node has to answer.
const peerTimeout = 2 * time.Second

func (s *System) servePeers() {
	m := s.config.Mesh
	m.Handle(relayService, s.serveRelay)
	describeService.Serve(m, func(ctx context.Context, query Query, _ func(rawjson.Object)) Tree { return s.describeHere(ctx, query) })
	rivalService.Serve(m, func(_ context.Context, r rivalry, _ func(rawjson.Object)) bool { return s.isCloneHere(r) })
	orderService.Serve(m, func(_ context.Context, given givenOrder, _ func(rawjson.Object)) (failure string) {
		err := s.obey(given)
		if errors.Is(err, ErrNoSuchTarget) {
			return relayedNoSuchTarget
		} else if err != nil {
			return err.Error()
		}
		return ""
	})
	postService.Serve(m, func(_ context.Context, l letter, _ func(rawjson.Object)) struct{} {
		if message := l.Message.open(); message != nil {
			s.proto.Root.Send(s.siteHandle(l.Site).pid, notice{l.Nonce, message})
		}
		return struct{}{}
	})
}

// Describe returns the actors of every node, this one first. An actor or node
// that does not answer delays it by two seconds at most.
func (s *System) Describe(ctx context.Context, query Query) []Tree {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	runs := s.config.Mesh.Peers()
	trees := make([]Tree, 1+len(runs))
	var asking sync.WaitGroup
	for i, run := range runs {
		asking.Go(func() {
			var err error
			if trees[1+i], err = describeService.Ask(ctx, s.config.Mesh, run, query, nil); err != nil {
				trees[1+i] = Tree{Run: run, Problem: "the node does not answer"}
			}
		})
	}
	trees[0] = s.describeHere(ctx, query)
	asking.Wait()
	return trees
}

// A letter is a message for a site whose tunnel another node holds.
type letter struct {
	Site    events.Ref `json:"site"`
	Nonce   string     `json:"nonce"`
	Message envelope   `json:"message"`
}

// post sends a site a message that may be lost without harm.
func (s *System) post(site events.Ref, open events.Tunnel, message tunnel.Message) {
	switch {
	case !slices.Contains(open.Capabilities, tunnel.CapabilityReceipts):
	case open.Run == s.config.Run:
		s.proto.Root.Send(s.siteHandle(site).pid, notice{open.Nonce, message})
	default:
		s.background(func() {
			ctx, cancel := context.WithTimeout(s.ctx, peerTimeout)
			defer cancel()
			_, _ = postService.Ask(ctx, s.config.Mesh, open.Run, letter{site, open.Nonce, enclose(message)}, nil)
		})
	}
}
