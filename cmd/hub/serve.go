package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/gctune"
	"sitehub/internal/hub/certfile"
	"sitehub/internal/hub/node"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
)

type storeFlags struct {
	Store   string `placeholder:"URL" help:"The event store: postgres://… or esdb://…. SQLite in the data folder by default."`
	KeysDir string `name:"keys" type:"path" placeholder:"DIR" help:"The folder of the hub's keys. DIR/keys in the data folder by default."`
}

type serveCommand struct {
	Listen      string   `default:"127.0.0.1:8080" placeholder:"ADDR" help:"The address to listen on (default ${default})."`
	PublicURL   string   `name:"public-url" placeholder:"URL" help:"The URL at which assistants and sites reach the hub."`
	TLSCert     string   `name:"tls-cert" type:"path" and:"tls" placeholder:"FILE" help:"Serve HTTPS with this certificate chain. A renewed one is picked up."`
	TLSKey      string   `name:"tls-key" type:"path" and:"tls" placeholder:"FILE" help:"The certificate's private key."`
	BehindProxy bool     `help:"A reverse proxy in front provides HTTPS."`
	AllowOrigin []string `placeholder:"ORIGIN" help:"Let the pages of this web origin call /mcp, as those of hosted assistants may; may be repeated."`
	storeFlags
	nodeFlags
	NewAdminToken bool   `help:"Issue a new admin.token, for when the old one is lost."`
	LicenseIssuer string `type:"path" placeholder:"FILE" help:"The public key that signs this hub's licenses. Its own root key by default."`
	signInFlags
	telemetryFlags
	cli.Logging
}

func (c *serveCommand) Run(ctx context.Context, hub *commands) error {
	if err := hub.needData(); err != nil {
		return err
	}
	options := node.Options{
		DataDir: hub.Data, KeysDir: c.KeysDir, Store: c.Store, BehindProxy: c.BehindProxy, NewAdminToken: c.NewAdminToken, Logger: c.Logger(),
		Telemetry: c.telemetry(),
	}
	var err error
	if options.SignIn, err = c.signIn(); err != nil {
		return err
	}
	if provider := options.SignIn.Provider; provider != nil && provider.AdmitsAnyGoogleAccount() {
		options.Logger.Warn("the group * admits every Google account that can sign in to this client; narrow it with --oidc-domain")
	}
	if c.LicenseIssuer != "" {
		if options.LicenseIssuer, err = keyring.ReadPublic(c.LicenseIssuer); err != nil {
			return err
		}
	}
	if options.URL, err = origin(c.PublicURL); err != nil {
		return err
	}
	if options.AllowOrigins, err = allowedOrigins(c.AllowOrigin); err != nil {
		return err
	}
	// Before the port: a second hub on this folder would fail on that first, and less clearly.
	unlock, err := node.LockDataDir(hub.Data)
	if err != nil {
		return err
	}
	if err := unlock(); err != nil {
		return err
	}
	if options.Network, err = c.network(stores.In(hub.Data, c.Store)); err != nil {
		return err
	}
	if options.Network != nil {
		defer options.Network.Close()
	}
	gctune.Start()
	for {
		err := c.serve(ctx, options)
		if !errors.Is(err, node.ErrRunLost) || ctx.Err() != nil {
			return err
		} else if options.Network == nil {
			return errors.New("another hub has started on this store; to run several, give each of them --node-listen")
		}
		options.Logger.Warn("starting anew", "reason", err)
		options.NewAdminToken = false
	}
}

func (c *serveCommand) serve(ctx context.Context, options node.Options) error {
	listener, localURL, err := c.listen(options.Logger)
	if err != nil {
		return err
	}
	if options.URL == "" {
		options.URL, options.LocalOnly = localURL, isLoopback(listener.Addr()) && !c.BehindProxy && c.TLSCert == ""
	} else if c.TLSCert != "" {
		localURL = options.URL // the certificate is for that name
	}
	return node.Serve(ctx, listener, localURL, options, nil)
}

// origin checks a public URL, and returns it as browsers spell its origin.
func origin(public string) (string, error) {
	if public == "" {
		return "", nil
	}
	parsed, err := url.Parse(strings.ToLower(strings.TrimRight(public, "/")))
	if err != nil || parsed.Host == "" || parsed.Path != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", cli.UsageError("--public-url must look like https://hub.example.com, with no path")
	}
	return originOf(parsed), nil
}

// allowedOrigins takes any scheme, since browser extensions and desktop apps have their own.
func allowedOrigins(given []string) (origins []string, _ error) {
	for _, text := range given {
		parsed, err := url.Parse(strings.ToLower(strings.TrimRight(strings.TrimSpace(text), "/")))
		if err != nil || parsed.Scheme == "" || parsed.Host == "" || parsed.Path != "" || strings.Contains(parsed.Host, "*") {
			const message = "--allow-origin must look like https://chat.example.com, with no path or wildcard, not %q"
			return nil, cli.UsageError(fmt.Sprintf(message, text))
		}
		origins = append(origins, originOf(parsed))
	}
	return origins, nil
}

func originOf(address *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(address.Host, defaultPort)
}

func isLoopback(address net.Addr) bool { return address.(*net.TCPAddr).IP.IsLoopback() }

// listen returns the listener, and a URL that reaches it from this machine.
func (c *serveCommand) listen(logger *slog.Logger) (net.Listener, string, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return nil, "", cli.UsageError(fmt.Sprintf("--listen takes HOST:PORT: %v", err))
	}
	if !isLoopback(address) && c.TLSCert == "" && !c.BehindProxy {
		return nil, "", cli.UsageError("beyond loopback the hub needs --tls-cert and --tls-key, or --behind-proxy, so that tokens never travel in the clear")
	}
	var secure *tls.Config
	if c.TLSCert != "" {
		certificate, err := certfile.Open(c.TLSCert, c.TLSKey, logger)
		if err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{GetCertificate: certificate.Get, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", err
	}
	host := "127.0.0.1"
	if address.IP != nil && !address.IP.IsUnspecified() {
		host = address.IP.String()
	}
	local := net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + local, nil
	}
	return listener, "http://" + local, nil
}
