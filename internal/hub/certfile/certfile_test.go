package certfile

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func issue(t *testing.T, serial int64) (certificate, key []byte) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestARenewalIsServedOnceBothFilesAreInPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
		var log strings.Builder
		logger := slog.New(slog.NewTextHandler(&log, nil))
		certificate, key := issue(t, 1)
		must(t, os.WriteFile(certFile, certificate, 0o600))
		if _, err := Open(certFile, keyFile, logger); err == nil {
			t.Fatal("it opened without a key")
		}
		must(t, os.WriteFile(keyFile, key, 0o600))
		pair, err := Open(certFile, keyFile, logger)
		must(t, err)
		serves := func(serial int64, warnings int) {
			t.Helper()
			time.Sleep(lookEvery)
			served, err := pair.Get(nil)
			must(t, err)
			if served.Leaf.SerialNumber.Int64() != serial || strings.Count(log.String(), "WARN") != warnings {
				t.Fatalf("it serves %v, want %d after %d warnings:\n%s", served.Leaf.SerialNumber, serial, warnings, &log)
			}
		}

		serves(1, 0)
		certificate, key = issue(t, 2)
		must(t, os.WriteFile(certFile, certificate, 0o600))
		serves(1, 1)
		serves(1, 1)
		must(t, os.WriteFile(keyFile, key, 0o600))
		serves(2, 1)
		must(t, os.Remove(certFile))
		serves(2, 2)
	})
}
