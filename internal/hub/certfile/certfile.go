// Package certfile serves the TLS certificate in a pair of files, and follows its renewals.
package certfile

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"
)

// lookEvery keeps a crowd of handshakes from each reading the files.
const lookEvery = time.Second

// A Pair is a certificate chain and its key.
type Pair struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu       sync.Mutex
	current  *tls.Certificate
	looked   time.Time
	failure  string // the last one logged
	certText []byte // of current
}

// Open reads the files, and fails unless they hold a certificate and its key.
func Open(certFile, keyFile string, logger *slog.Logger) (*Pair, error) {
	p := &Pair{certFile: certFile, keyFile: keyFile, logger: logger, looked: time.Now()}
	if _, err := p.loadLocked(); err != nil {
		return nil, err
	}
	return p, nil
}

// Get is a tls.Config's GetCertificate. It keeps to the last good pair while the files
// are unreadable or do not match, as they are halfway through a renewal.
func (p *Pair) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.looked) < lookEvery {
		return p.current, nil
	}
	p.looked = time.Now()
	renewed, err := p.loadLocked()
	switch {
	case err == nil:
		p.failure = ""
	case err.Error() != p.failure:
		p.failure = err.Error()
		p.logger.Warn("the TLS files cannot be used, so the last certificate stays", "error", err, "expires", p.current.Leaf.NotAfter)
	}
	if renewed {
		p.logger.Info("serving a new TLS certificate", "expires", p.current.Leaf.NotAfter)
	}
	return p.current, nil
}

// loadLocked goes by the files' contents, since a swapped link or a copy may keep their times.
func (p *Pair) loadLocked() (changed bool, _ error) {
	certText, certErr := os.ReadFile(p.certFile)
	keyText, keyErr := os.ReadFile(p.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return false, err
	}
	if p.current != nil && bytes.Equal(certText, p.certText) {
		return false, nil
	}
	certificate, err := tls.X509KeyPair(certText, keyText)
	if err != nil {
		return false, err
	}
	p.current = &certificate
	p.certText = certText
	return true, nil
}
