package manage

import (
	"slices"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

func TestKeyRotationDecisions(t *testing.T) {
	site := events.Ref{ID: "shop-id", Name: "shop"}
	joined := happened(events.SiteRegistered{Site: site}, events.SiteJoined{Site: site, PublicKey: publicKeyOf(1)})
	rotating := func(from, to byte, after time.Duration) ledger.Decision {
		return changeSiteKey(tunnel.NewKeyChange(site.ID, keyOf(from), keyOf(to)), noon.Add(after))
	}
	first := rotating(1, 2, 0)
	ask := AskKeyRotation(projections.Selector{Scope: projections.WholeHub})
	askNobody := AskKeyRotation(projections.Selector{Scope: projections.WholeHub, Labels: projections.Only()})
	atTheLimit := given(joined)
	for key := range byte(projections.MaxRotationsADay) {
		atTheLimit = append(atTheLimit, rotating(key+1, key+2, 0))
	}
	const last = projections.MaxRotationsADay + 1
	askedAtTheLimit := slices.Clone(atTheLimit[:last])
	askedAtTheLimit = append(askedAtTheLimit, ask)
	check(t, map[string]rule{
		"a site rotates its key":            {given: given(joined), when: first, then: "SiteKeyRotated"},
		"a repeat is no change":             {given: given(joined, first), when: first},
		"not with another key":              {given: given(joined), when: rotating(3, 2, 0), kind: Forbidden, then: "does not know"},
		"not with the key before":           {given: given(joined, first), when: rotating(1, 3, 0), kind: Forbidden, then: "does not know"},
		"not once it is removed":            {given: given(joined, RemoveSite("shop")), when: first, kind: Forbidden, then: "does not know"},
		"not past the daily limit":          {given: atTheLimit, when: rotating(last, 99, time.Hour), kind: TooOften, then: "a day"},
		"but again the next day":            {given: atTheLimit, when: rotating(last, 99, 24*time.Hour), then: "SiteKeyRotated"},
		"and whenever it is asked":          {given: askedAtTheLimit, when: rotating(last, 99, 0), then: "SiteKeyRotated"},
		"only sites with a key are asked":   {given: given(joined), when: ask, then: "KeyRotationAsked"},
		"asking twice is no change":         {given: given(joined, ask), when: ask},
		"a rotation answers the request":    {given: given(joined, ask, first), when: ask, then: "KeyRotationAsked"},
		"choosing no site is not a success": {when: askNobody, kind: NotFound, then: "no site"},
	})
}
