package tunnel

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitehub/internal/rawjson"
)

// Version is the protocol version that this build speaks.
const Version = 1

// The capabilities that the two sides can agree on.
const (
	CapabilityCalls        = "calls"
	CapabilityReceipts     = "receipts"
	CapabilityHealth       = "health"
	CapabilityInstructions = "instructions"
	// CapabilityLongCalls says that the site lets a tool run until a statement's RunUntil.
	CapabilityLongCalls = "longCalls"
	// CapabilityRules says that the site reports its Policy, and each tool's Prefix, AdminOnly and Unlogged.
	CapabilityRules = "rules"
	// CapabilityRollouts says that the site heeds a statement's Rollout. Its report says whether it accepts any.
	CapabilityRollouts = "rollouts"
	// CapabilityCondition says that the site reports its Condition.
	CapabilityCondition = "condition"
	// CapabilityKeyRotation says that the site heeds RotateKey, and sends a KeyProof once its key has changed.
	CapabilityKeyRotation = "keyRotation"
	// CapabilityTunnelKey says that the handshake agrees a tunnel key, with which the hub may sign plain reads.
	CapabilityTunnelKey = "tunnelKey"
)

// Capabilities are those that this build has.
var Capabilities = []string{
	CapabilityCalls, CapabilityReceipts, CapabilityHealth, CapabilityInstructions, CapabilityLongCalls, CapabilityRules, CapabilityRollouts,
	CapabilityCondition, CapabilityKeyRotation, CapabilityTunnelKey,
}

const handshakeTimeout = 15 * time.Second

// Hello is the site's opening message.
type Hello struct {
	Versions     []int    `json:"versions"`
	Site         string   `json:"site"`
	Challenge    string   `json:"challenge"`
	Capabilities []string `json:"capabilities"`
	Connector    string   `json:"connector"`
	Host         string   `json:"host"`
	Run          string   `json:"run"`
	Journal      string   `json:"journal"`
	// CheckOnly asks the hub to close after the handshake, with the reason Checked if all is well.
	CheckOnly bool `json:"checkOnly,omitzero"`
	// Checkpoint is the newest that the site has kept.
	Checkpoint string `json:"checkpoint,omitzero"`
	// KeyShare goes with CapabilityTunnelKey. Greet sets it.
	KeyShare []byte `json:"keyShare,omitzero"`
}

// Checked is the hub's reason for closing a CheckOnly tunnel that it would have taken.
const Checked = "checked"

// challenge is the hub's reply to Hello; its payload is the hub's signature.
type challenge struct {
	Version      int      `json:"version"`
	Challenge    string   `json:"challenge"`
	Capabilities []string `json:"capabilities"`
	Time         int64    `json:"time"`
	Certificate  string   `json:"certificate"`
	KeyShare     []byte   `json:"keyShare,omitzero"`
}

// proof has the site's signature as its payload.
type proof struct{}

// Handshake is what both sides have signed.
type Handshake struct {
	Hello        Hello
	Nonce        string
	Capabilities []string // that both have
	HubTime      time.Time
	PeerKey      ed25519.PublicKey // with which the other side proved itself

	// These are set only with CapabilityTunnelKey.
	TunnelKey []byte
	Share     *ecdh.PrivateKey // at the site, which needs it for a Renewal
}

// nonceOf hashes the exact bytes of the two opening messages.
func nonceOf(hello, challenge []byte) string {
	first, second := sha256.Sum256(hello), sha256.Sum256(challenge)
	sum := sha256.Sum256(append(first[:], second[:]...))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// signed is what one side signs; naming the side keeps a signature from being reflected.
func signed(side, nonce string) []byte { return []byte("sitehub tunnel " + side + " " + nonce) }

// Greet is the site's half of the handshake. hubKey returns the statement key
// of a certificate that the site trusts. On failure the tunnel is closed.
func (c *Conn) Greet(hello Hello, key ed25519.PrivateKey, hubKey func(certificate string) (ed25519.PublicKey, error)) (Handshake, error) {
	return c.handshake(func() (Handshake, error) {
		hello.Versions, hello.Challenge = []int{Version}, rand.Text()
		var share *ecdh.PrivateKey
		if slices.Contains(hello.Capabilities, CapabilityTunnelKey) {
			share = newShare()
			hello.KeyShare = share.PublicKey().Bytes()
		}
		helloBytes := rawjson.Encode(hello)
		if err := c.send(kindHello, helloBytes, nil); err != nil {
			return Handshake{}, err
		}
		reply, replyBytes, signature, err := expect[challenge](c)
		if closed, ok := errors.AsType[ClosedByPeer](err); ok {
			// A connector gives up for KeyUnknown, and this peer has not shown that it is the hub.
			return Handshake{}, ClosedByPeer{Reason: closed.Reason}
		}
		if err != nil {
			return Handshake{}, err
		}
		h := Handshake{Hello: hello, Nonce: nonceOf(helloBytes, replyBytes), Capabilities: reply.Capabilities, HubTime: time.UnixMilli(reply.Time)}
		if h.PeerKey, err = hubKey(reply.Certificate); err != nil {
			return h, err
		}
		if reply.Version != Version {
			return h, fmt.Errorf("the hub chose tunnel version %d, which the site did not offer", reply.Version)
		}
		if !verifies(h.PeerKey, signed("hub", h.Nonce), signature) {
			return h, errors.New("the hub's signature of the challenge does not verify")
		}
		if share != nil && slices.Contains(h.Capabilities, CapabilityTunnelKey) {
			h.Share = share
			h.TunnelKey, err = agree(share, reply.KeyShare, h.Nonce)
			if err != nil {
				return h, err
			}
		}
		return h, c.Send(proof{}, ed25519.Sign(key, signed("site", h.Nonce)))
	})
}

var errKeyUnknown = errors.New("the hub does not know this site's key: " +
	"the site was removed, or another connector joined in its place; join again with a new invitation")

// Challenge is the hub's half of the handshake. siteKey returns a site's
// registered key, or nil. On failure the tunnel is closed.
func (c *Conn) Challenge(certificate string, key ed25519.PrivateKey, siteKey func(site string) ed25519.PublicKey) (Handshake, error) {
	return c.ChallengeInTurn(func(string) error { return nil }, certificate, key, siteKey)
}

// ChallengeInTurn is Challenge for a hub that paces handshakes. awaitTurn
// is given the site that the hello names, before anything costly is done.
func (c *Conn) ChallengeInTurn(
	awaitTurn func(site string) error, certificate string, key ed25519.PrivateKey, siteKey func(site string) ed25519.PublicKey,
) (Handshake, error) {
	return c.handshake(func() (Handshake, error) {
		hello, helloBytes, _, err := expect[Hello](c)
		if err != nil {
			return Handshake{}, err
		}
		if !slices.Contains(hello.Versions, Version) {
			return Handshake{}, fmt.Errorf("this hub speaks tunnel version %d, which the connector does not; upgrade the older of the two", Version)
		}
		if err := awaitTurn(hello.Site); err != nil {
			return Handshake{}, err
		}
		h := Handshake{Hello: hello, HubTime: time.Now()}
		h.Capabilities = slices.DeleteFunc(slices.Clone(Capabilities), func(c string) bool { return !slices.Contains(hello.Capabilities, c) })
		ours := challenge{
			Version: Version, Challenge: rand.Text(), Capabilities: h.Capabilities, Time: h.HubTime.UnixMilli(), Certificate: certificate,
		}
		var share *ecdh.PrivateKey
		if slices.Contains(h.Capabilities, CapabilityTunnelKey) {
			share = newShare()
			ours.KeyShare = share.PublicKey().Bytes()
		}
		reply := rawjson.Encode(ours)
		h.Nonce = nonceOf(helloBytes, reply)
		if err := c.send(kindChallenge, reply, ed25519.Sign(key, signed("hub", h.Nonce))); err != nil {
			return h, err
		}
		_, _, signature, err := expect[proof](c)
		if err != nil {
			return h, err
		}
		if h.PeerKey = siteKey(hello.Site); !verifies(h.PeerKey, signed("site", h.Nonce), signature) {
			return h, errKeyUnknown
		}
		if share != nil {
			h.TunnelKey, err = agree(share, hello.KeyShare, h.Nonce)
		}
		return h, err
	})
}

func (c *Conn) handshake(steps func() (Handshake, error)) (Handshake, error) {
	timeout := time.AfterFunc(handshakeTimeout, func() { c.Close("the handshake took too long") })
	defer timeout.Stop()
	h, err := steps()
	if err != nil {
		c.closeWith(goodbye{Reason: err.Error(), KeyUnknown: errors.Is(err, errKeyUnknown)})
		return Handshake{}, err
	}
	c.assembler.proven = true
	return h, nil
}

func verifies(key ed25519.PublicKey, message, signature []byte) bool {
	return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, message, signature)
}

func expect[M Message](c *Conn) (m M, header, payload []byte, err error) {
	message, header, payload, err := c.receive()
	if err != nil {
		return m, nil, nil, err
	}
	m, ok := message.(M)
	if !ok {
		return m, nil, nil, fmt.Errorf("the handshake expected a message of kind %d and got kind %d", m.kind(), message.kind())
	}
	return m, header, payload, nil
}
