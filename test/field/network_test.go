package field

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/test/rig"
)

func TestWriteWhoseTunnelDropsRunsAtMostOnce(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	write := newGate(server, "write", rig.Writes)
	hub := rig.NewHub(t)
	line := newWire(t, hub, time.Hour)
	site, ana := line.hub.NewSite("lab", server.Settings()), hub.Assistant("ana")
	site.Hub = hub

	running := begin(t, ana, "write", atLab)
	receive(t, write.entered, "the write")
	line.cut()
	lost := running()
	if refused(t, lost, events.OperationRefused, "may still have run"); !lost.MayHaveRun {
		t.Error("mayHaveRun is not set")
	}
	close(write.open)
	rig.Eventually(t, "the site has accounted for it", func() bool {
		return strings.Contains(ana.Call("get_call", `{"callId":"`+lost.CallID+`"}`).Text(), `"state":"ran"`)
	})
	if len(write.entered) > 0 {
		t.Error("the write was sent again")
	}
}

// privateAuthority returns its certificate's file, and a certificate that it signed for a host.
func privateAuthority(t *testing.T, host string) (string, tls.Certificate) {
	rootKey, key := keyring.NewKey(), keyring.NewKey()
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "Test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	issue := func(template *x509.Certificate, to ed25519.PrivateKey) []byte {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, template, root, to.Public(), rootKey)
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	file := rig.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issue(root, rootKey)})))
	return file, tls.Certificate{Certificate: [][]byte{issue(&x509.Certificate{DNSNames: []string{host}}, key)}, PrivateKey: key}
}

func TestSiteBehindAConnectProxyWithAPrivateCA(t *testing.T) {
	t.Parallel()
	const host = "hub.invalid" // only the proxy knows where it is
	hub := rig.NewHub(t, "--behind-proxy")
	caFile, certificate := privateAuthority(t, host)
	front := httptest.NewUnstartedServer(proxyTo(hub))
	front.TLS, front.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}, true
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	var connects atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != host+":443" || r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("lab:sesame")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			connects.Add(1)
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			splice(conn, front.Listener.Addr().String(), time.Hour)
		}
	}))
	t.Cleanup(proxy.Close)

	hub.Apply("sites: [{label: lab, tags: [East]}]")
	site := &rig.Site{Hub: hub, Label: "lab", Dir: t.TempDir()}
	through := []string{"HTTPS_PROXY=" + strings.Replace(proxy.URL, "//", "//lab:sesame@", 1), "NO_PROXY=", "no_proxy="}
	join := []string{"join", "--hub", "https://" + host, "--invite", hub.Do("invite", "lab"), "--role", "Operators=viewer"}
	rig.Contains(t, rig.Try(t, withEnv(site.Command(join...), through...)).Stderr, "unknown authority", "--ca-file")
	rig.Must(t, withEnv(site.Command(append(join, "--ca-file", caFile)...), through...))
	site.Process = rig.Start(t, withEnv(site.Command("run"), through...))
	site.AwaitConnected()

	rig.Contains(t, hub.Assistant("ana").Call("get_zone_status", atLab).Text(), "lobby")
	if connects.Load() != 3 {
		t.Errorf("two joins and a tunnel made %d connections through the proxy", connects.Load())
	}
}
