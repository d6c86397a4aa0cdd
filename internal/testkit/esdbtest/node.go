package esdbtest

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/serverfeatures"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/shared"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

type node struct {
	cluster *Server
	number  int
	address *net.TCPAddr
	server  atomic.Pointer[grpc.Server] // nil while stopped
	serving sync.WaitGroup
}

type streamsService struct {
	streams.UnimplementedStreamsServer
	*node
}

// admit checks a call's credentials, and sends it to the leader if it asks for that.
func (n *node) admit(call grpc.ServerStream) error {
	headers, _ := metadata.FromIncomingContext(call.Context())
	if security := n.cluster.security; security != nil {
		if err := security.check(headers); err != nil {
			return err
		}
	}
	leader := n.cluster.nodes[n.cluster.leader.Load()]
	if leader == n || !slices.Contains(headers.Get("requires-leader"), "true") {
		return nil
	}
	call.SetTrailer(metadata.Pairs("exception", "not-leader",
		"leader-endpoint-host", leader.address.IP.String(), "leader-endpoint-port", strconv.Itoa(leader.address.Port)))
	return status.Error(codes.NotFound, "Leader info available")
}

type featuresService struct {
	serverfeatures.UnimplementedServerFeaturesServer
	version string
}

func (f featuresService) GetSupportedMethods(context.Context, *shared.Empty) (*serverfeatures.SupportedMethods, error) {
	return &serverfeatures.SupportedMethods{EventStoreServerVersion: f.version}, nil
}
