package admin

import (
	"context"
	"net/http"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/selection"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// KeyRotationRequest asks some sites for new keys.
type KeyRotationRequest struct {
	selection.Selection
	DryRun bool `json:"dryRun,omitzero"`
}

// KeyRotation returns the decision that asks an administrator's selection for new keys, and what may hold that up.
func (a *Admin) KeyRotation(ctx context.Context, personID string, sites selection.Selection) (ledger.Decision, []string, error) {
	chosen, refusal, err := sites.AcrossHub().Resolve(ctx, a.Ledger, a.JobStore, personID)
	if err != nil {
		return nil, nil, err
	}
	if refusal != nil {
		return nil, nil, invalid("%s", refusal.Message)
	}
	tag, exists := ledger.Get2(a.Ledger, func(s *projections.State) (string, bool) { return s.Tag(chosen.Tag) })
	if !exists {
		return nil, nil, missing("tag", chosen.Tag)
	}
	selector := projections.Selector{Scope: projections.WholeHub, Tag: tag, Labels: chosen.Labels}
	delays := ledger.Get(a.Ledger, func(s *projections.State) []string { return manage.RotationDelays(s, selector) })
	return manage.AskKeyRotation(selector), append(chosen.Notes, delays...), nil
}

func (a *Admin) askKeyRotation(r Request) (Changes, error) {
	request, err := Body[KeyRotationRequest](r.Request)
	if err != nil {
		return Changes{}, err
	}
	decide, warnings, err := a.KeyRotation(r.Context(), r.Caller.Person.ID, request.Selection)
	if err != nil {
		return Changes{}, err
	}
	var changes Changes
	if request.DryRun {
		changes, err = a.Preview(decide)
	} else {
		changes, err = a.Change(events.Directory, r.Caller.Cause(), decide)
	}
	changes.Warnings = append(changes.Warnings, warnings...)
	return changes, err
}

func (a *Admin) serveKeyChange(w http.ResponseWriter, r *http.Request) {
	var change tunnel.KeyChange
	var taken tunnel.JoinResponse
	data, err := readBody(w, r, maxBody)
	if err == nil && rawjson.DecodeInto(data, &change) != nil { // a later connector may send more members
		err = invalid("the request's body is not a change of key")
	}
	if err == nil {
		taken, err = a.ChangeSiteKey(change)
	}
	Respond(a, w, taken, err)
}

func viewConnectors(s *projections.State) []projections.VersionCount {
	return s.ConnectorVersions(projections.Selector{Scope: projections.WholeHub})
}
