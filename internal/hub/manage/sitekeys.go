package manage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// ChangeSiteKey replaces a site's key on the word of the one that it has. Repeating it changes nothing.
func (h *Hub) ChangeSiteKey(change tunnel.KeyChange) (tunnel.JoinResponse, error) {
	if !change.Verifies() {
		return tunnel.JoinResponse{}, invalid("the request is not signed with the Ed25519 key in it")
	}
	if err := h.Ledger.Refresh(); err != nil { // another node may have taken the change before this one
		return tunnel.JoinResponse{}, err
	}
	decide := changeSiteKey(change, time.Now())
	var site events.Ref
	// Anyone can send this, so only a good request waits for its turn to change things.
	facts, err := ledger.Get2(h.Ledger, func(s *projections.State) ([]events.Body, error) {
		if found := s.SiteByID(change.Site); found != nil {
			site = found.Ref
		}
		return decide(s)
	})
	if len(facts) > 0 {
		_, err = h.Ledger.Change(events.Directory, events.BySite(site), decide)
	}
	return tunnel.JoinResponse{Site: site.ID, Label: site.Name, RootKey: h.Keys.Root}, err
}

func changeSiteKey(change tunnel.KeyChange, now time.Time) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		site := s.SiteByID(change.Site)
		switch {
		case site != nil && site.PublicKey.Equal(change.PublicKey):
			return nil, nil
		case site == nil || !change.Replaces(site.PublicKey):
			return nil, refuse(Forbidden, "the hub does not know this site's key; join again with a new invitation")
		case site.Cloned():
			const advice = "stop one, or join again with a new invitation"
			return nil, refuse(Conflict, "two connectors are running with this key, and the hub cannot tell which is the site; %s", advice)
		case hasOlderConnector(site):
			return nil, refuse(Conflict, "the connector that is running is too old to take up a new key; restart it with this release")
		case !site.Keys.MayRotate(now):
			return nil, refuse(TooOften, "the site is at the limit of %d rotations a day", projections.MaxRotationsADay)
		}
		return []events.Body{events.SiteKeyRotated{Site: site.Ref, PublicKey: change.PublicKey, OldSignature: change.OldSignature}}, nil
	}
}

func hasOlderConnector(site *projections.Site) bool {
	return slices.ContainsFunc(site.Tunnels, func(t projections.Tunnel) bool {
		return !slices.Contains(t.Capabilities, tunnel.CapabilityKeyRotation)
	})
}

// AskKeyRotation has the sites of a selector asked for new keys. It passes over those that have no key, or have been asked.
func AskKeyRotation(selector projections.Selector) ledger.Decision {
	return func(s *projections.State) (facts []events.Body, _ error) {
		if !s.Any(selector) {
			return nil, refuse(NotFound, "that chooses no site")
		}
		for site := range s.Select(selector) {
			if site.PublicKey != nil && !site.Keys.RotationDue() {
				facts = append(facts, events.KeyRotationAsked{Site: site.Ref})
			}
		}
		return facts, nil
	}
}

// RotationDelays names those of a selector's sites that will not rotate their keys at once, and why.
func RotationDelays(s *projections.State, selector projections.Selector) (warnings []string) {
	var unjoined, cloned, offline, older []string
	for site := range s.Select(selector) {
		switch {
		case site.PublicKey == nil:
			unjoined = append(unjoined, site.Name)
		case site.Cloned():
			cloned = append(cloned, site.Name)
		case !site.Connected():
			offline = append(offline, site.Name)
		case hasOlderConnector(site):
			older = append(older, site.Name)
		}
	}
	warn := func(why string, labels []string) {
		const most = 10
		if len(labels) > most {
			labels = append(labels[:most], fmt.Sprint("and ", len(labels)-most, " more"))
		}
		if len(labels) > 0 {
			warnings = append(warnings, why+": "+strings.Join(labels, ", ")+".")
		}
	}
	warn("Left out, for not having joined", unjoined)
	warn("Asked once only one connector runs with the key", cloned)
	warn("Asked when next connected", offline)
	warn("Asked once the connector has been upgraded", older)
	return warnings
}
