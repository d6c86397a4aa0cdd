package manage

import (
	"crypto/ed25519"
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
		unwrapped := strings.Join(strings.Fields(signed), "") // mail and terminals break long lines
		l, err := statement.VerifyLicense(unwrapped, issuer)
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

// CheckedIn decides what a check-in adds to the log. It logs only the turns: the first failure, the end of the grace, and the recovery.
func CheckedIn(license events.License, failure error, now time.Time) ledger.Decision {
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
