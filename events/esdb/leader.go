package esdb

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

const maxRedirects = 3

// onLeader makes any other node refuse the call. The client's RequiresLeader sends nothing.
func onLeader(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "requires-leader", "true")
}

// asUser is for the calls that bypass the client, which would add the URL's user by itself.
func asUser(ctx context.Context, config *client.Configuration) context.Context {
	if config.Username == "" {
		return ctx
	}
	basic := base64.StdEncoding.EncodeToString([]byte(config.Username + ":" + config.Password))
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Basic "+basic)
}

// findLeader asks all the URL's nodes at once, and returns the address of a leader
// that has answered. The client's own search will not do: it settles for a follower,
// and leaks a connection each time that one sends it to a leader that is gone.
func findLeader(ctx context.Context, config *client.Configuration) (string, error) {
	transport, err := transportOf(config)
	if err != nil {
		return "", err
	}
	ctx = asUser(ctx, config)
	addresses := []string{config.Address}
	if len(config.GossipSeeds) > 0 {
		addresses = nil
		for _, seed := range config.GossipSeeds {
			addresses = append(addresses, seed.String())
		}
	}

	ctx, found := context.WithCancel(ctx)
	defer found()
	errs := make([]error, len(addresses))
	var asking sync.WaitGroup
	for i := range addresses {
		asking.Go(func() {
			if addresses[i], errs[i] = follow(ctx, addresses[i], transport); errs[i] == nil {
				found()
			}
		})
	}
	asking.Wait()
	if i := slices.Index(errs, nil); i >= 0 {
		return addresses[i], nil
	}
	// A refusal says more than a node that is down.
	i := max(0, slices.IndexFunc(errs, func(err error) bool { return !transient(err) }))
	return "", fmt.Errorf("%s: %w", addresses[i], explain(errs[i]))
}

func transportOf(config *client.Configuration) (credentials.TransportCredentials, error) {
	if config.DisableTLS {
		return insecure.NewCredentials(), nil
	}
	settings := &tls.Config{RootCAs: config.RootCAs, InsecureSkipVerify: config.SkipCertificateVerification}
	if config.UserCertFile != "" {
		certificate, err := tls.LoadX509KeyPair(config.UserCertFile, config.UserKeyFile)
		if err != nil {
			return nil, fmt.Errorf("userCertFile and userKeyFile: %w", err)
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	return credentials.NewTLS(settings), nil
}

// follow goes from a node to the leader that it names, and returns the last address that it tried.
func follow(ctx context.Context, address string, transport credentials.TransportCredentials) (string, error) {
	for redirects := 0; ; redirects++ {
		trailer, err := probe(ctx, address, transport)
		host, port := trailer.Get("leader-endpoint-host"), trailer.Get("leader-endpoint-port")
		if err == nil || len(host) == 0 || len(port) == 0 || redirects == maxRedirects {
			return address, err
		}
		address = net.JoinHostPort(host[0], port[0])
	}
}

// probe reads the first record of $all, which also shows that the user may.
func probe(ctx context.Context, address string, transport credentials.TransportCredentials) (trailer metadata.MD, err error) {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	read, err := streams.NewStreamsClient(conn).Read(onLeader(ctx), readRequest(client.Position{}, 1, nil))
	if err != nil {
		return nil, err
	}
	if _, err = read.Recv(); err == nil || errors.Is(err, io.EOF) {
		return nil, nil
	}
	return read.Trailer(), err
}

// connect returns a client that is connected to one node.
func connect(config client.Configuration, address string) (*link, error) {
	config.Address, config.GossipSeeds, config.DnsDiscover = address, nil, false
	config.MaxDiscoverAttempts, config.DiscoveryInterval = 1, 0 // the pool does the retrying
	db, err := client.NewClient(&config)
	if err != nil {
		return nil, err
	}
	version, err := db.GetServerVersion()
	// Older servers do not say when a subscription has caught up, so a read might never end.
	if err == nil && (version.Major < 23 || version.Major == 23 && version.Minor < 10) {
		err = fmt.Errorf("the server's version is %d.%d, and Sitehub needs 23.10 or later", version.Major, version.Minor)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return newLink(db, &config)
}
