package actors

import (
	"slices"

	"sitehub/internal/keyring"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// A tunnelKey is what a link signs plain reads with. It never leaves this node.
type tunnelKey struct {
	secret    statement.TunnelKey // nil if none was agreed
	number    int                 // of the working keys under which it was agreed
	siteShare []byte
}

// statementOf returns a step's statement, and first tells the site of the keys that it needs for it.
func (l *link) statementOf(s step) (string, error) {
	if s.Read == nil {
		l.offerKeys(s.KeyNumber, s.Certificate)
		return s.Statement, nil
	}
	if !l.maySign(s.Read) {
		return "", statement.ErrNeedsSignature
	}
	keys := l.sites.config.Keys.Current()
	l.offerKeys(keys.Number, keys.Certificate)
	if secret := l.tunnelKeyUnder(keys); secret != nil {
		return secret.Sign(keys.Number, s.Read), nil
	}
	return s.Read.Sign(keys.Number, keys.Statement)
}

// maySign reports whether a statement that came unsigned is a plain read for this tunnel, whose site takes such reads.
// Otherwise another node could have this one sign, with the statement key, for a site that requires signatures.
func (l *link) maySign(s *statement.Statement) bool {
	return s.IsPlainRead() && s.Nonce == l.Nonce && slices.Contains(l.Capabilities, tunnel.CapabilityTunnelKey)
}

// tunnelKeyUnder returns the tunnel key that goes with some working keys, and renews it if they are newer.
// It returns nil if the site cannot be given one.
func (l *link) tunnelKeyUnder(keys *keyring.Keys) statement.TunnelKey {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := &l.tunnelKey
	if current.secret == nil || current.number == keys.Number {
		return current.secret
	}
	if l.keyNumber != keys.Number { // the site checks a renewal with the newest keys that it has been told of
		return nil
	}
	renewal, secret, err := tunnel.Renew(l.Nonce, current.siteShare, keys.Statement)
	if err != nil || l.conn.Send(renewal, nil) != nil {
		return nil
	}
	current.secret = secret
	current.number = keys.Number
	return secret
}
