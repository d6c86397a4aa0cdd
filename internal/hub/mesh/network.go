// Package mesh connects the nodes of one hub through Proto.Actor remote, over
// mutual TLS. It gives them channels to each other, and says who has gone silent.
//
// remote may drop messages when a connection breaks, and may deliver them long
// after their sender gave up. So frames are numbered, a gap ends every channel
// with that peer, and nothing is ever sent again.
package mesh

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// maxFrame has room for the largest answer of a site, or of a tag call.
const maxFrame = 256 << 20

// A Network is a process's listener for other nodes. It outlives the runs that Join it.
type Network struct {
	system *actor.ActorSystem
	remote *remote.Remote
	member atomic.Pointer[Member]
}

// Listen starts listening. It replaces gRPC's logger, so it must come before any other use of gRPC.
// advertise is the address that other nodes dial, if that is not the one listened on.
func Listen(address *net.TCPAddr, advertise string) (_ *Network, err error) {
	// Proto.Actor would log undelivered messages whole, statements included.
	n := &Network{system: actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))}
	secure := credentials.NewTLS(n.tls())
	host := strings.TrimSuffix(address.String(), fmt.Sprint(":", address.Port))
	config := remote.Configure(host, address.Port,
		remote.WithAdvertisedHost(advertise),
		remote.WithEndpointWriterBatchSize(1), // the size limit is for a whole batch
		remote.WithEndpointWriterQueueSize(1024),
		remote.WithServerOptions(
			grpc.Creds(secure), grpc.MaxRecvMsgSize(maxFrame), grpc.UnaryInterceptor(refuseDiagnostics),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
			grpc.StaticStreamWindowSize(4<<20), grpc.StaticConnWindowSize(4<<20), // a dynamic window costs a ping for each message
		),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(secure), grpc.WithNoProxy(), grpc.WithDisableServiceConfig(),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
		),
	)
	config.MaxRetryCount = 1
	n.remote = remote.NewRemote(n.system, config)
	n.system.EventStream.Subscribe(func(event any) {
		if broken, ok := event.(*remote.EndpointTerminatedEvent); ok {
			if member := n.member.Load(); member != nil {
				go member.disconnected(broken.Address) // the event may come from inside one of its sends
			}
		}
	})
	defer func() {
		if reason := recover(); reason != nil { // how Start says that it cannot listen
			err = fmt.Errorf("%v", reason)
		}
	}()
	n.remote.Start()
	return n, nil
}

// refuseDiagnostics keeps remote's unimplemented calls from panicking.
func refuseDiagnostics(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "a hub node only takes messages")
}

// Address is where other nodes reach this one.
func (n *Network) Address() string { return n.system.Address() }

// Close stops listening.
func (n *Network) Close() { n.remote.Shutdown(false) }

// tls has each side prove that it holds the hub's node key. The key is pinned,
// so a certificate's names, dates and issuer mean nothing.
func (n *Network) tls() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true, SessionTicketsDisabled: true,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return n.certificate() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return n.certificate() },
		VerifyConnection: func(state tls.ConnectionState) error {
			key, err := n.key()
			if err == nil && !key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				err = errors.New("the peer does not hold this hub's node key")
			}
			return err
		},
	}
}

func (n *Network) key() (ed25519.PrivateKey, error) {
	member := n.member.Load()
	if member == nil {
		return nil, errors.New("the node is starting")
	}
	return member.key(), nil
}

func (n *Network) certificate() (*tls.Certificate, error) {
	key, err := n.key()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
