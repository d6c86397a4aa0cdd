// Package demo is a small fleet for trying the hub: real connectors on real
// tunnels, in front of sample servers, all in one process.
package demo

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rules"
	"sitehub/internal/site/connector"
	"sitehub/internal/site/sample"
	"sitehub/internal/site/siteconfig"
	"sitehub/projections"
)

// The demo's person, and their role.
const (
	Person = "demo"
	role   = "Operators"
)

// A second person, who needs the first one's approval to change a zone.
const (
	contractor     = "contractor"
	contractorRole = "Contractors"
)

// A quirk is why a site takes no calls, fails one, or needs attention.
type quirk int

const (
	none quirk = iota
	disabled
	neverJoined
	callsOff
	roleUnmapped
	doorOpen   // so its warehouse cannot be armed
	brokenEdit // of its settings file, so it runs on the last good one
)

type site struct {
	label, name     string
	tags            []string
	region, version string // its attributes
	quirk           quirk
}

var sites = []site{
	{"east-depot", "East Depot", []string{"East"}, "East", "4.10", none},
	{"east-lab", "East Lab", []string{"East", "Labs"}, "East", "4.11", none},
	{"east-shop", "East Shop", []string{"East", "Shops"}, "East", "4.2", callsOff},
	{"harbour-shop", "Harbour Shop", []string{"East", "Shops"}, "East", "4.2", none},
	{"north-lab", "North Lab", []string{"Labs"}, "North", "4.10", roleUnmapped},
	{"north-plant", "North Plant", nil, "North", "4.2", brokenEdit},
	{"old-town-shop", "Old Town Shop", []string{"Shops"}, "South", "3.9", disabled},
	{"south-plant", "South Plant", nil, "South", "4.10", doorOpen},
	{"station-shop", "Station Shop", []string{"West", "Shops"}, "West", "4.10", neverJoined},
	{"west-depot", "West Depot", []string{"West"}, "West", "4.10", none},
	{"west-lab", "West Lab", []string{"West", "Labs"}, "West", "4.11", none},
	{"west-shop", "West Shop", []string{"West", "Shops"}, "West", "4.2", none},
}

// Fleet is the demo's running sites.
type Fleet struct {
	Token string // the person's, with read-write access
	// ContractorToken is for calls that meet a rule.
	ContractorToken string

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start registers the sites at a hub, runs them in folders under dir, and waits until they have reported.
func Start(ctx context.Context, hub *admin.Admin, hubURL, dir string, logger *slog.Logger) (_ *Fleet, err error) {
	by := events.ByHub(hub.Run)
	if _, err := hub.Change(events.Directory, by, manage.Apply(fleetFile())); err != nil {
		return nil, err
	}
	token, err := hub.IssueToken(by, manage.TokenRequest{Person: Person, Access: events.ReadWrite})
	if err != nil {
		return nil, err
	}
	contractors, err := hub.IssueToken(by, manage.TokenRequest{Person: contractor, Access: events.ReadWrite})
	if err != nil {
		return nil, err
	}
	f := &Fleet{Token: token.Secret, ContractorToken: contractors.Secret}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	f.stop = stop
	defer func() {
		if err != nil {
			f.Stop()
		}
	}()
	for _, s := range sites {
		if s.quirk == neverJoined {
			continue
		}
		invitation, err := hub.Invite(by, manage.InvitationRequest{Label: s.label})
		if err != nil {
			return nil, err
		}
		enrolment := connector.Enrolment{Dir: filepath.Join(dir, s.label), Hub: hubURL, Invitation: invitation.Secret}
		if err := f.startSite(running, s, enrolment, logger.With("site", s.label)); err != nil {
			return nil, err
		}
	}
	return f, awaitReports(ctx, hub.Ledger)
}

// Stop ends the sites.
func (f *Fleet) Stop() {
	f.stop()
	f.running.Wait()
}

func fleetFile() manage.Fleet {
	fleet := manage.Fleet{
		Tags:   []string{"East", "West", "Labs", "Shops"},
		Roles:  []manage.RoleEntry{{Name: role, MCPTags: &[]string{projections.AllSites}}},
		People: []manage.PersonEntry{{Name: Person, Role: new(role), Console: new(string(events.Administrator))}},
	}
	needsApproval := rules.Rule{Tools: []string{"set_zone_state"}, When: `args.state != "armed"`, Effect: rules.Approve, Approvers: role}
	fleet.Roles = append(fleet.Roles, manage.RoleEntry{Name: contractorRole, MCPTags: &[]string{"East"}, Rules: &[]rules.Rule{needsApproval}})
	fleet.People = append(fleet.People, manage.PersonEntry{Name: contractor, Role: new(contractorRole)})
	for _, s := range sites {
		fleet.Sites = append(fleet.Sites, manage.SiteEntry{
			Label: s.label, DisplayName: &s.name, Tags: &s.tags, Enabled: new(s.quirk != disabled),
			Attributes: &map[string]string{"region": s.region, "version": s.version},
		})
	}
	return fleet
}

func (f *Fleet) startSite(ctx context.Context, s site, enrolment connector.Enrolment, logger *slog.Logger) error {
	if _, err := connector.Join(ctx, enrolment); err != nil {
		return err
	}
	var openDoors []string
	if s.quirk == doorOpen {
		openDoors = []string{"warehouse"}
	}
	tools, err := sample.NewServer(s.label, "", openDoors...)
	if err != nil {
		return err
	}
	addContacts(tools, s)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true})
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends when closed, below

	if s.quirk == brokenEdit {
		logger = slog.New(slog.DiscardHandler) // the hub is where the demo shows the error
	}
	var site *connector.Connector
	if err = writeSettings(enrolment.Dir, s, "http://"+listener.Addr().String()); err == nil {
		site, err = connector.Open(connector.Options{Dir: enrolment.Dir, Logger: logger})
	}
	if err == nil && s.quirk == brokenEdit {
		err = breakSettings(enrolment.Dir)
	}
	f.running.Go(func() {
		defer server.Close()
		if site == nil {
			return
		}
		if err := site.Run(ctx); err != nil {
			logger.Error("the demo site stopped", "error", err)
		}
	})
	return err
}

// addContacts gives a site's server a resource, for list_resources and read_resource.
func addContacts(server *mcp.Server, s site) {
	resource := &mcp.Resource{Name: "contacts", URI: "site://contacts", MIMEType: "text/plain", Description: "Whom to call about an alarm."}
	text := fmt.Sprintf("For an alarm at %s, call its front desk, and then the %s region's duty manager.", s.name, s.region)
	server.AddResource(resource, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: resource.URI, MIMEType: resource.MIMEType, Text: text}}}, nil
	})
}

func writeSettings(dir string, s site, serverURL string) error {
	signIn := siteconfig.Default().HubSignIn
	signIn.AcceptMCPCalls = s.quirk != callsOff
	signIn.AcceptRollouts = true
	if signIn.RoleMap = []siteconfig.RoleMapEntry{{HubRole: role, SiteRole: "operator"}}; s.quirk == roleUnmapped {
		signIn.RoleMap[0].HubRole = "Lab staff"
	}
	signIn.RoleMap = append(signIn.RoleMap, siteconfig.RoleMapEntry{HubRole: contractorRole, SiteRole: "operator"})
	text, err := siteconfig.NewFile(siteconfig.Server{URL: serverURL, Resources: true})
	if err == nil {
		text, err = siteconfig.WithSignIn(text, signIn)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, siteconfig.FileName), text, 0o600)
}

func breakSettings(dir string) error {
	path := filepath.Join(dir, siteconfig.FileName)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, "limits: {callsPerMinute: plenty}\n"...), 0o600)
}

// hasReported reports whether the hub knows all that the site is going to tell it.
func (s site) hasReported(state *projections.State) bool {
	known := state.Site(s.label)
	if s.quirk == brokenEdit {
		return known.Condition().SettingsError != ""
	}
	return s.quirk == neverJoined || known.Report != nil
}

func awaitReports(ctx context.Context, l *ledger.Ledger) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		applied := l.Applied()
		waiting := ledger.Get(l, func(state *projections.State) string {
			for _, s := range sites {
				if !s.hasReported(state) {
					return s.label
				}
			}
			return ""
		})
		if waiting == "" {
			return nil
		}
		select {
		case <-applied:
		case <-ctx.Done():
			return fmt.Errorf("the demo site %s did not connect: %w", waiting, ctx.Err())
		}
	}
}
