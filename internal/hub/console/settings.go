package console

import (
	"strconv"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

func (c *Console) settings(visit) (events.Settings, error) {
	return ledger.Get(c.ledger, func(s *projections.State) events.Settings { return s.Settings }), nil
}

// numericSettings returns where each field of the form goes.
func numericSettings(settings *manage.Settings) map[string]**int {
	return map[string]**int{
		"requestTimeoutSeconds": &settings.RequestTimeoutSeconds,
		"readCapBytes":          &settings.ReadCapBytes,
		"maxPageSize":           &settings.MaxPageSize,
		"siteAnswerSeconds":     &settings.SiteAnswerSeconds,
		"callsPerMinute":        &settings.CallsPerMinute,
		"ownTokenDays":          &settings.OwnTokenDays,
	}
}

// changeSettings leaves alone what the form does not mention.
func (c *Console) changeSettings(v visit) (outcome, error) {
	settings := manage.Settings{ApproveToolChanges: v.ticked("approveToolChanges")}
	for name, setting := range numericSettings(&settings) {
		number, err := v.changedNumber(name)
		if err != nil {
			return outcome{}, err
		}
		*setting = number
	}
	overwrites := func(s *projections.State) []string {
		current := map[string]string{}
		for name, setting := range numericSettings(manage.ExportSettings(s)) {
			current[name] = strconv.Itoa(**setting)
		}
		return v.overwrites(current)
	}
	result, err := c.change(v, manage.Apply(manage.Fleet{Settings: &settings}), "", overwrites)
	if result.Detail != "" {
		result.Detail = "Saved the settings." // the event lists them all, changed or not
	}
	return result, err
}

type licenseView struct {
	admin.LicenseView
	Hub             string
	Issued          time.Time
	Interval, Grace time.Duration
}

func (c *Console) license(visit) (licenseView, error) {
	view := ledger.Get(c.ledger, admin.ViewLicense)
	l := view.License
	return licenseView{
		view, c.Admin.Keys.HubID, time.UnixMilli(l.IssuedAt), time.Duration(l.IntervalSeconds) * time.Second, time.Duration(l.GraceSeconds) * time.Second,
	}, nil
}

func (c *Console) installLicense(v visit) (outcome, error) {
	return c.change(v, manage.InstallLicense(v.field("license"), c.Admin.LicenseIssuer), "")
}
