package tunnel

import (
	"bytes"
	"crypto/ed25519"
	"testing"
	"testing/synctest"
)

func shakeHands(t *testing.T, capabilities ...string) (atSite, atHub Handshake) {
	site, hub := pair(t)
	public, key, _ := ed25519.GenerateKey(nil)
	greeted := make(chan Handshake)
	go func() {
		shake, _ := site.Greet(Hello{Capabilities: capabilities}, key, func(string) (ed25519.PublicKey, error) { return public, nil })
		greeted <- shake
	}()
	atHub, err := hub.Challenge("certificate", key, func(string) ed25519.PublicKey { return public })
	atSite = <-greeted
	if err != nil {
		t.Fatal(err)
	}
	return atSite, atHub
}

func TestEachTunnelWithTheCapabilityAgreesAKeyOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		atSite, atHub := shakeHands(t, CapabilityTunnelKey)
		if len(atHub.TunnelKey) != tunnelKeySize || !bytes.Equal(atSite.TunnelKey, atHub.TunnelKey) {
			t.Errorf("the site has %x, the hub %x", atSite.TunnelKey, atHub.TunnelKey)
		}
		if next, _ := shakeHands(t, CapabilityTunnelKey); bytes.Equal(next.TunnelKey, atSite.TunnelKey) {
			t.Error("two tunnels have one key")
		}
		atSite, atHub = shakeHands(t, CapabilityCalls)
		if atSite.TunnelKey != nil || atHub.TunnelKey != nil || atHub.Hello.KeyShare != nil {
			t.Errorf("without the capability the site has %+v, the hub %+v", atSite, atHub)
		}
	})
}

func TestAShareThatGivesNoSecretIsRefused(t *testing.T) {
	for _, share := range [][]byte{nil, []byte("short"), make([]byte, 32)} {
		if key, err := agree(newShare(), share, "NONCE"); err == nil {
			t.Errorf("%x gave %x", share, key)
		}
	}
}

func TestARenewalIsFreshAndBoundToItsTunnelAndSigner(t *testing.T) {
	public, key, _ := ed25519.GenerateKey(nil)
	other, _, _ := ed25519.GenerateKey(nil)
	own := newShare()
	renewal, atHub, _ := Renew("NONCE", own.PublicKey().Bytes(), key)
	next, nextAtHub, _ := Renew("NONCE", own.PublicKey().Bytes(), key)
	atSite, err := renewal.Accept("NONCE", own, public)
	if err != nil || !bytes.Equal(atSite, atHub) || bytes.Equal(atHub, nextAtHub) {
		t.Errorf("the site has %x, the hub %x and then %x: %v", atSite, atHub, nextAtHub, err)
	}

	refused := func(key []byte, err error) {
		t.Helper()
		if err == nil {
			t.Errorf("it gave %x", key)
		}
	}
	refused(renewal.Accept("ANOTHER", own, public))
	refused(renewal.Accept("NONCE", own, other))
	refused(renewal.Accept("NONCE", nil, public))
	refused(Renewal{next.KeyShare, renewal.Signature}.Accept("NONCE", own, public))
}
