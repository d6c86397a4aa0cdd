package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// No test here opens a socket: names are resolved from a list, and connections are pipes.

const (
	documentURL   = "https://example.com/assistant.json"
	publicAddress = "93.184.215.14"
	document      = `{"client_id": "` + documentURL + `", "client_name": "Desk", "redirect_uris": ["http://localhost/cb"]`
)

// fakeFetcher resolves every name to the addresses, and records what would have been dialled.
func fakeFetcher(addresses ...string) (*fetcher, *[]string) {
	f, dialled := newFetcher(), new([]string)
	f.resolve = func(context.Context, string, string) (all []netip.Addr, _ error) {
		for _, address := range addresses {
			all = append(all, netip.MustParseAddr(address))
		}
		return all, nil
	}
	f.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		*dialled = append(*dialled, address)
		return nil, errors.New("the fake dialer connects to nothing")
	}
	return f, dialled
}

func TestPrivateAddressesAreNeverDialled(t *testing.T) {
	for address := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.31.255.255 192.168.1.1 169.254.169.254
		100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
		:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1
		64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 2606:4700::1%eth0`) {
		for _, answer := range [][]string{{address}, {publicAddress, address}} {
			f, dialled := fakeFetcher(answer...)
			if _, err := f.fetch(t.Context(), documentURL); !errors.Is(err, errNotPublic) || len(*dialled) > 0 {
				t.Errorf("a name for %v: %v, after dialling %v", answer, err, *dialled)
			}
		}
	}
}

func TestTheCheckedAddressesAreDialled(t *testing.T) {
	f, dialled := fakeFetcher("::ffff:"+publicAddress, "2606:4700::1", "64:ff9b::"+publicAddress)
	_, err := f.fetch(t.Context(), documentURL)
	if want := []string{publicAddress + ":443", "[2606:4700::1]:443", "[64:ff9b::5db8:d70e]:443"}; err == nil || !slices.Equal(*dialled, want) {
		t.Errorf("dialled %v, want %v; %v", *dialled, want, err)
	}
}

// pipes is a listener whose connections never leave the process.
type pipes struct {
	conns chan net.Conn
	close func()
}

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { p.close(); return nil }
func (p pipes) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

// publish returns a fetcher that finds handler at example.com.
func publish(t *testing.T, handler http.HandlerFunc) *fetcher {
	conns := make(chan net.Conn)
	listener := pipes{conns, sync.OnceFunc(func() { close(conns) })}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	server.StartTLS()
	t.Cleanup(server.Close)
	f, _ := fakeFetcher(publicAddress)
	f.transport.TLSClientConfig = &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	f.dial = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		t.Cleanup(func() { _ = near.Close() })
		conns <- far
		return near, nil
	}
	return f
}

func serving(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func TestDocuments(t *testing.T) {
	const signs = `, "token_endpoint_auth_method": "private_key_jwt"`
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		fault string
	}{
		"good":            {serving(document + "}"), ""},
		"public too":      {serving(document + signs + `, "token_endpoint_auth_methods_supported": ["none"]}`), ""},
		"only signs":      {serving(document + signs + "}"), "method none"},
		"another's":       {serving(strings.Replace(document, "assistant", "other", 1) + "}"), "not its own URL"},
		"a bad redirect":  {serving(strings.Replace(document, "localhost", "example.com", 1) + "}"), "must use https"},
		"not JSON":        {serving("<html>"), "not a JSON object"},
		"too large":       {serving(document + strings.Repeat(" ", maxDocumentBytes) + "}"), "16 KiB"},
		"moved elsewhere": {http.RedirectHandler("https://example.com/other.json", http.StatusFound).ServeHTTP, "status 302"},
		"never ends": {func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}, "deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				got, err := publish(t, c.serve).fetch(t.Context(), documentURL)
				if c.fault == "" && (err != nil || got.Name != "Desk") || c.fault != "" && !strings.Contains(fmt.Sprint(err), c.fault) {
					t.Errorf("got %+v, %v; want %q", got, err, c.fault)
				}
				if took := time.Since(began); took > 2*documentTimeout {
					t.Errorf("it took %v", took)
				}
			})
		})
	}
}

func TestDocumentIDs(t *testing.T) {
	for _, id := range []string{"http://example.com/a", "https://example.com", "https://example.com/", "https://me@example.com/a", "https://example.com/a#", "https://example.com/../a", "app://example.com/a"} {
		if isDocumentID(id) {
			t.Errorf("%s is taken for a document's URL", id)
		}
	}
}
