package actors

import (
	"context"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/mesh"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
)

// What nodes ask of each other's actors, besides the calls in relay.go.
const (
	describeService mesh.Service[Query, Tree]             = "describe"
	orderService    mesh.Service[givenOrder, string]      = "order"
	rivalService    mesh.Service[rivalry, bool]           = "rival"
	postService     mesh.Service[relayedNotice, struct{}] = "post"
)

const (
	// peerTimeout is how long another node has to answer.
	peerTimeout = 2 * time.Second
	// postPatience outlasts a broken link, which is just when there are doubts to ask about.
	postPatience = 8 * time.Second
)

func (s *Sites) servePeers() {
	m := s.config.Mesh
	m.Handle(relayService, s.serveRelay)
	rivalService.Serve(m, func(_ context.Context, r rivalry, _ func(rawjson.Object)) bool { return s.isCloneHere(r) })
	postService.Serve(m, func(_ context.Context, l relayedNotice, _ func(rawjson.Object)) struct{} {
		if message := l.Message.open(); message != nil {
			s.proto.Root.Send(s.siteHandle(l.Site).pid, notice{l.Nonce, message})
		}
		return struct{}{}
	})
}

// A relayedNotice is a message for a site whose tunnel another node holds.
type relayedNotice struct {
	Site    events.Ref `json:"site"`
	Nonce   string     `json:"nonce"`
	Message envelope   `json:"message"`
}

// post sends a site a message that may be lost, or come twice, without harm.
func (s *Sites) post(site events.Ref, open events.Tunnel, message tunnel.Message) {
	switch {
	case !slices.Contains(open.Capabilities, tunnel.CapabilityReceipts):
	case open.Run == s.config.Run:
		s.proto.Root.Send(s.siteHandle(site).pid, notice{open.Nonce, message})
	default:
		s.background(func() {
			ctx, cancel := context.WithTimeout(s.ctx, postPatience)
			defer cancel()
			for {
				_, err := postService.Ask(ctx, s.config.Mesh, open.Run, relayedNotice{site, open.Nonce, enclose(message)}, nil)
				if err == nil || !pause(ctx, lookAgain) {
					return
				}
			}
		})
	}
}
