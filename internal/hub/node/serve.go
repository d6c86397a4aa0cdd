package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"sitehub/internal/atomicfile"
)

// drainTimeout outlasts the longest that one site may take to answer.
const drainTimeout = 70 * time.Second

// Serve runs a node on a listener until ctx ends, then lets its calls finish.
// localURL reaches the listener from this machine. started, if set, is called once the node is up.
func Serve(ctx context.Context, listener net.Listener, localURL string, options Options, started func(*Node)) error {
	defer listener.Close()
	n, err := Start(ctx, options)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: n, ReadHeaderTimeout: 15 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	if err = atomicfile.WriteFile(filepath.Join(options.DataDir, URLFile), []byte(localURL+"\n"), 0o644); err == nil {
		options.Logger.Info("the hub is ready", "url", options.URL, "mcp", options.URL+"/mcp", "run", n.run)
		if started != nil {
			started(n)
		}
		select {
		case <-ctx.Done():
		case err = <-failed:
		case err = <-n.failed:
		case <-n.lost:
			n.Drain()
			n.actors.Close() // which ends the calls that Shutdown would wait for
			err = n.whyLost()
		}
	}

	options.Logger.Info("stopping")
	n.Drain()
	draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if server.Shutdown(draining) != nil {
		err = errors.Join(err, server.Close())
	}
	closing := n.Close()
	if errors.Is(err, errLoss) {
		return err // the last seal has failed for the same reason
	}
	return errors.Join(err, closing)
}
