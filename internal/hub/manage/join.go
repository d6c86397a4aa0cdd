package manage

import (
	"time"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Join registers a site's key by an invitation. Repeating it changes nothing.
func (h *Hub) Join(request tunnel.JoinRequest) (tunnel.JoinResponse, error) {
	if !request.Verifies() {
		return tunnel.JoinResponse{}, invalid("the request is not signed with the Ed25519 key in it")
	}
	newID := uuid.NewString()
	var site events.Ref
	decide := func(s *projections.State) (facts []events.Body, err error) {
		site, facts, err = join(s, request, newID, time.Now())
		return facts, err
	}
	// Anyone can send this, so only a good request waits for its turn to change things.
	facts, err := ledger.Get2(h.Ledger, decide)
	if len(facts) > 0 {
		_, err = h.Ledger.Change(events.Directory, events.BySite(site), decide)
	}
	return tunnel.JoinResponse{Site: site.ID, Label: site.Name, RootKey: h.Keys.Root}, err
}

func turnAway(format string, args ...any) (events.Ref, []events.Body, error) {
	return events.Ref{}, nil, refuse(Forbidden, format, args...)
}

func join(s *projections.State, request tunnel.JoinRequest, newID string, now time.Time) (events.Ref, []events.Body, error) {
	invitation, label := s.InvitationFor(request.Invitation), projections.Key(request.Label)
	if invitation == nil {
		return turnAway("this hub did not issue the invitation")
	}
	site := s.SiteByID(invitation.Site.ID)
	if invitation.Tag != "" {
		site = s.Site(label)
	}
	switch {
	case site != nil && label != "" && label != site.Name:
		return turnAway("the invitation is for the site %s, not %.100q", site.Name, label)
	case site != nil && site.PublicKey.Equal(request.PublicKey):
		return site.Ref, nil, nil
	case invitation.Revoked:
		return turnAway("the invitation has been revoked")
	case !now.Before(invitation.Expires):
		return turnAway("the invitation expired on %s", invitation.Expires.Format(time.RFC3339))
	case s.Uses(invitation) >= invitation.Uses:
		return turnAway("the invitation has been used up; ask for another")
	case invitation.Tag == "" && site == nil:
		return turnAway("the invitation's site has been removed")
	case invitation.RegisteredOnly && label != "" && (site == nil || !site.Carries(invitation.Tag)):
		const advice = "check the label, or register the site with `hub site add`"
		return turnAway("the invitation is only for registered sites of the tag %s, and %.100q is not one; %s", invitation.Tag, label, advice)
	case invitation.Tag != "" && site != nil && (site.PublicKey != nil || !site.Carries(invitation.Tag)):
		return turnAway("the label %s belongs to another site; choose another, or ask for an invitation for that site", label)
	}

	joined := events.SiteJoined{PublicKey: request.PublicKey, Invitation: invitation.Invitation}
	if site != nil {
		joined.Site = site.Ref
		return site.Ref, []events.Body{joined}, nil
	}
	if license := s.Licensing.License; label == "" {
		return turnAway("this invitation is for sites that name themselves; add --label")
	} else if err := checkLabel(label); err != nil {
		return events.Ref{}, nil, err
	} else if license.ID != "" && s.SiteCount() >= license.Sites {
		return turnAway("the hub has all the %d sites that its license allows", license.Sites) // or a site could lock the hub down
	}
	joined.Site = events.Ref{ID: newID, Name: label}
	facts := []events.Body{events.SiteRegistered{Site: joined.Site, DisplayName: label}}
	if invitation.Tag != projections.AllSites {
		facts = append(facts, events.SiteTagged{Site: joined.Site, Tag: invitation.Tag})
	}
	return joined.Site, append(facts, joined), nil
}
