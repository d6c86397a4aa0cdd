package connector

import (
	"slices"

	"sitehub/internal/wire/tunnel"
)

func (c *Connector) requiresSignatures() bool {
	current := c.offer.Load() // there is none in a connector that only checks its key, or cannot start
	return current != nil && current.config.RequireSignatures
}

// offered returns the capabilities for the next tunnel.
func (c *Connector) offered() []string {
	if !c.requiresSignatures() {
		return c.Capabilities
	}
	return slices.DeleteFunc(slices.Clone(c.Capabilities), func(name string) bool { return name == tunnel.CapabilityTunnelKey })
}

// dropUnwantedTunnelKey closes a tunnel that has a key if the settings no longer allow one. The next has none.
func (c *Connector) dropUnwantedTunnelKey() {
	l := c.link.Load()
	if l != nil && l.share != nil && c.requiresSignatures() {
		l.conn.Close("the site now requires signatures, and reconnects without a tunnel key")
	}
}

func (l *link) renewTunnelKey(renewal tunnel.Renewal) {
	key, err := renewal.Accept(l.verifier.Nonce, l.share, l.certificate.Statement)
	if err != nil {
		l.conn.Close(err.Error())
		return
	}
	l.verifier.TrustTunnelKey(key)
}
