package console

import (
	"net/http"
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

func (c *Console) changeSettings(v visit) (outcome, error) {
	settings := manage.Settings{ApproveToolChanges: new(v.Form.Has("approveToolChanges"))}
	for name, setting := range map[string]**int{
		"requestTimeoutSeconds": &settings.RequestTimeoutSeconds, "readCapBytes": &settings.ReadCapBytes, "maxPageSize": &settings.MaxPageSize,
		"siteAnswerSeconds": &settings.SiteAnswerSeconds, "callsPerMinute": &settings.CallsPerMinute,
	} {
		if v.field(name) == "" {
			return outcome{}, problem(http.StatusBadRequest, "the setting %s is empty", name)
		}
		number, err := v.number(name)
		if err != nil {
			return outcome{}, err
		}
		*setting = &number
	}
	_, err := c.change(v, manage.Apply(manage.Fleet{Settings: &settings}), "")
	return outcome{Title: "Settings saved"}, err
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
