package admin

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// CheckLicense returns what is wrong with a licence's terms, or nil.
func CheckLicense(l statement.License) error {
	address, err := url.Parse(l.CheckInURL)
	switch {
	case l.ID == "" || l.Sites < 0:
		return invalid("a license needs an id, and a site count of 0 or more")
	case l.CheckInURL == "":
		return nil
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return invalid("the check-in URL must start with http:// or https://")
	case l.IntervalSeconds < 1 || l.GraceSeconds < 0:
		return invalid("the check-in interval must be a second or more")
	}
	return nil
}

// InstallLicense replaces the licence with one that the issuer signed.
func InstallLicense(signed string, issuer ed25519.PublicKey) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		l, err := statement.VerifyLicense(strings.TrimSpace(signed), issuer)
		if err != nil {
			return nil, invalid("that is not a license from this hub's issuer: %v", err)
		}
		if err := CheckLicense(l); err != nil {
			return nil, err
		}
		license := events.License{
			ID: l.ID, IssuedAt: l.IssuedAt.Time().UnixMilli(), Sites: l.Sites,
			CheckInURL: l.CheckInURL, IntervalSeconds: l.IntervalSeconds, GraceSeconds: l.GraceSeconds,
		}
		// Installing a licence starts its check-ins over, so an old one must not come back.
		switch installed := s.Licensing.License; {
		case license == installed:
			return nil, nil
		case license.IssuedAt < installed.IssuedAt:
			return nil, invalid("that license is older than the one installed")
		}
		return []events.Body{events.LicenseInstalled{License: license}}, nil
	}
}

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
			if _, err := a.Ledger.Change(events.Directory, events.ByHub(a.Run), checkedIn(current, failure, time.Now())); err != nil {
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

// checkedIn logs only the turns: the first failure, the end of the grace, and the recovery.
func checkedIn(license events.License, failure error, now time.Time) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		switch l, failing := s.Licensing, !s.Licensing.FailingSince.IsZero(); {
		case l.License != license:
		case failure == nil && failing:
			return []events.Body{events.CheckInRecovered{}}, nil
		case failure != nil && !failing:
			return []events.Body{events.CheckInFailed{Reason: rawjson.Prefix(failure.Error(), 300)}}, nil
		case failure != nil && !l.Blocked && now.Sub(l.FailingSince) > time.Duration(license.GraceSeconds)*time.Second:
			return []events.Body{events.ConnectionsBlocked{}}, nil
		}
		return nil, nil
	}
}
