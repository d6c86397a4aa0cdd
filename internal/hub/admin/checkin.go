package admin

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const (
	checkInTimeout = 10 * time.Second
	// retryInterval is the longest wait after a failed check-in.
	retryInterval = time.Minute
)

// KeepCheckingIn makes the check-ins that the licence asks for, until ctx ends.
func (a *Admin) KeepCheckingIn(ctx context.Context) {
	var current events.License
	var due <-chan time.Time
	for {
		changed := a.Ledger.Changed()
		if license := ledger.Get(a.Ledger, func(s *projections.State) events.License { return s.Licensing.License }); license != current {
			if current, due = license, nil; current.CheckInURL != "" {
				due = time.After(0)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		case <-due:
			failure, wait := a.checkIn(ctx, current), time.Duration(current.IntervalSeconds)*time.Second
			if ctx.Err() != nil {
				return
			} else if failure != nil {
				a.Logger.Warn("a license check-in failed", "error", failure)
				wait = min(wait, retryInterval)
			}
			if _, err := a.Ledger.Change(events.Directory, events.ByHub(a.Run), manage.CheckedIn(current, failure, time.Now())); err != nil {
				a.Logger.Error("a license check-in could not be logged", "error", err)
			}
			due = time.After(wait)
		}
	}
}

func (a *Admin) checkIn(ctx context.Context, license events.License) error {
	ctx, cancel := context.WithTimeout(ctx, checkInTimeout)
	defer cancel()
	body := rawjson.Encode(struct {
		License string `json:"license"`
		Hub     string `json:"hub"`
		Sites   int    `json:"sites"`
	}{license.ID, a.Keys.HubID, ledger.Get(a.Ledger, func(s *projections.State) int { return s.SiteCount() })})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, license.CheckInURL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return errors.New("the check-in URL answered HTTP " + response.Status)
	}
	return nil
}
