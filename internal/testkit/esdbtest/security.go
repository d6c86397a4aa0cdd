package esdbtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const user = "admin"

// security is a self-signed certificate for loopback, and the one user's password.
type security struct {
	transport credentials.TransportCredentials
	caFile    string
	password  string
}

func newSecurity(t testing.TB) *security {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	s := &security{
		transport: credentials.NewServerTLSFromCert(&tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}),
		caFile:    filepath.Join(t.TempDir(), "ca.pem"),
		password:  rand.Text(),
	}
	if err := os.WriteFile(s.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *security) url(hosts string) string {
	return "esdb://" + user + ":" + s.password + "@" + hosts + "?tlsCaFile=" + url.QueryEscape(s.caFile)
}

func (s *security) check(headers metadata.MD) error {
	switch given := headers.Get("authorization"); {
	case len(given) == 0:
		return status.Error(codes.PermissionDenied, "Access Denied")
	case given[0] != "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+s.password)):
		return status.Error(codes.Unauthenticated, "Bad gRPC response. HTTP status code: 401")
	}
	return nil
}
