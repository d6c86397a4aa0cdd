package connector

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"sitehub/internal/atomicfile"
	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/version"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/tunnel"
)

// The tools that every site has. A server's tool of the same name takes the place of one.
const (
	getInstanceInfo = "get_instance_info"
	identifySession = "identify_session"
	sendReport      = "send_report"
)

var ownNames = []string{getInstanceInfo, identifySession, sendReport}

var ownDefinitions = []string{
	`{"name":"get_instance_info","description":"Describes the site's connector: its version, host, start time, servers and their health.",
	"inputSchema":{"type":"object","properties":{}},"annotations":{"readOnlyHint":true}}`,
	`{"name":"identify_session","description":"Says who the site takes the caller to be: Hub user, Hub role, site role and access.",
	"inputSchema":{"type":"object","properties":{}},"annotations":{"readOnlyHint":true}}`,
	`{"name":"send_report","description":"Files a problem report at the site, with the connector's diagnostics. Refused where Require client confirmation is on.",
	"inputSchema":{"type":"object","properties":{"comment":{"type":"string","description":"What went wrong."},
	"name":{"type":"string","description":"Who to ask about it."},"email":{"type":"string"}},"required":["comment"]},
	"annotations":{"readOnlyHint":false,"destructiveHint":false}}`,
}

type instanceInfo struct {
	Site                      string          `json:"site"`
	SiteIdentifier            string          `json:"siteIdentifier"`
	Host                      string          `json:"host"`
	Version                   string          `json:"version"`
	Platform                  string          `json:"platform"`
	Started                   time.Time       `json:"started"`
	RequireClientConfirmation bool            `json:"requireClientConfirmation"`
	Tools                     int             `json:"tools"`
	Servers                   []tunnel.Server `json:"servers"`
}

const platform = runtime.GOOS + "/" + runtime.GOARCH

func (l *link) instanceInfo() instanceInfo {
	host, _ := os.Hostname()
	offer := l.offer.Load()
	return instanceInfo{
		Site: l.joined.Label, SiteIdentifier: l.joined.Site, Host: host, Version: version.Number,
		Platform: platform, Started: l.started.UTC().Truncate(time.Second),
		RequireClientConfirmation: offer.report.RequireClientConfirmation, Tools: len(offer.listed), Servers: offer.report.Servers,
	}
}

func (c *call) ownTool(name string) (rawjson.Value, error) {
	switch name {
	case getInstanceInfo:
		return mcpwire.Structured(c.link.instanceInfo()).JSON(), nil
	case identifySession:
		return mcpwire.Structured(c.caller).JSON(), nil
	}
	result, err := c.sendReport()
	if err != nil {
		result = mcpwire.Text(err.Error())
		result.IsError = true
	}
	return result.JSON(), nil
}

const (
	maxReportBytes = 64 << 10
	maxReports     = 1000
	postTimeout    = 15 * time.Second
)

type problemReport struct {
	Comment     string       `json:"comment"`
	Name        string       `json:"name,omitzero"`
	Email       string       `json:"email,omitzero"`
	Time        time.Time    `json:"time"`
	Caller      Caller       `json:"caller"`
	Diagnostics instanceInfo `json:"diagnostics"`
}

// sendReport saves a report and then posts it, so that a failed post loses nothing.
func (c *call) sendReport() (mcpwire.ToolResult, error) {
	var none mcpwire.ToolResult
	sent, err := rawjson.Decode[struct {
		Comment string `json:"comment"`
		Name    string `json:"name"`
		Email   string `json:"email"`
	}](c.arguments)
	if err != nil || strings.TrimSpace(sent.Comment) == "" || len(c.arguments) > maxReportBytes {
		return none, fmt.Errorf("validation_failed: comment is required; comment, name and email are strings of at most %d KiB together", maxReportBytes>>10)
	}
	report := problemReport{sent.Comment, sent.Name, sent.Email, time.Now().UTC(), c.caller, c.link.instanceInfo()}
	dir, text := filepath.Join(c.link.Dir, reportsDir), rawjson.Indent(rawjson.Encode(report))
	if saved, _ := os.ReadDir(dir); len(saved) >= maxReports {
		return none, fmt.Errorf("operation_refused: the site holds the limit of %d reports; someone there has to clear them", maxReports)
	}
	answer := struct {
		Saved   string `json:"saved"`
		Posted  bool   `json:"posted"`
		Problem string `json:"problem,omitzero"`
	}{Saved: report.Time.Format("20060102-150405.000000000") + ".json"}
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = atomicfile.WriteFile(filepath.Join(dir, answer.Saved), text, 0o600)
	}
	if err != nil {
		c.link.Logger.Error("a report could not be saved", "error", err)
		return none, fmt.Errorf("internal_error: the site could not save the report")
	}
	if address := c.link.offer.Load().config.ReportURL; address != "" {
		answer.Problem = c.link.post(c.ctx, address, text)
		answer.Posted = answer.Problem == ""
	}
	return mcpwire.Structured(answer), nil
}

// post returns what went wrong, without the URL, which may hold a secret.
func (l *link) post(ctx context.Context, address string, report []byte) (problem string) {
	address, err := siteconfig.Expand(address)
	if err != nil {
		return "reportUrl: " + err.Error()
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(report))
	if err != nil {
		return "reportUrl is not a valid URL"
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Transport: l.joined.hub.HTTP.Transport}).Do(request)
	if err != nil {
		return "reportUrl could not be reached"
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "reportUrl answered HTTP " + response.Status
	}
	return ""
}
