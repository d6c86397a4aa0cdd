package faults

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/site/connector"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/test/rig"
)

// pastTheBudget is more updates of one part of a report than the hub logs at once, or in a slow minute.
const pastTheBudget = 90

// An eagerSite is a tunnel on which the test reports as fast as the hub acknowledges. It runs every call that comes.
type eagerSite struct {
	*rig.Site
	t        *testing.T
	conn     *tunnel.Conn
	report   tunnel.Report
	answered chan struct{} // by a welcome or an acknowledgement
}

func newEagerSite(t *testing.T, hub *rig.Hub, label string) *eagerSite {
	s := &eagerSite{Site: hub.Join(label, rig.SampleServer), t: t, report: tunnel.Report{
		UseHub: true, AcceptMCPCalls: true, RoleMap: []tunnel.RoleMapEntry{{HubRole: "Operators", SiteRole: "operator"}},
	}}
	s.dial()
	return s
}

func (s *eagerSite) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *eagerSite) dial() {
	identity, err := connector.LoadIdentity(s.Dir)
	s.check(err)
	key, err := keyring.ReadPrivate(filepath.Join(s.Dir, "site.key"))
	s.check(err)
	socket, _, err := websocket.Dial(s.t.Context(), s.Hub.URL+tunnel.Path, nil)
	s.check(err)
	s.t.Cleanup(func() { _ = socket.CloseNow() })
	s.conn = tunnel.NewConn(socket)
	hello := tunnel.Hello{Site: identity.Site, Capabilities: tunnel.Capabilities, Run: "run"}
	_, err = s.conn.Greet(hello, key, func(signed string) (ed25519.PublicKey, error) {
		certificate, err := statement.VerifyCertificate(signed, identity.RootKey)
		return certificate.Statement, err
	})
	s.check(err)
	s.answered = make(chan struct{}, 1)
	go serveEagerly(s.conn, s.answered)
	s.await()
}

func serveEagerly(conn *tunnel.Conn, answered chan<- struct{}) {
	for {
		message, _, err := conn.Receive()
		if err != nil {
			return
		}
		switch m := message.(type) {
		case tunnel.Welcome, tunnel.Reported:
			answered <- struct{}{}
		case tunnel.Step:
			_ = conn.Send(tunnel.Answer{Call: m.Call}, []byte(rig.Text("ran"))) // it fails only on a closed tunnel, which await reports
		}
	}
}

func (s *eagerSite) await() {
	s.t.Helper()
	select {
	case <-s.answered:
	case <-s.conn.Context().Done():
		s.t.Fatal(context.Cause(s.conn.Context()))
	}
}

func (s *eagerSite) tell(message tunnel.Message, tools ...tunnel.Tool) {
	s.t.Helper()
	var payload []byte
	if tools != nil {
		payload = rawjson.Encode(tools)
	}
	s.check(s.conn.Send(message, payload))
	s.await()
}

func toolOf(name string, edition int) tunnel.Tool {
	definition := fmt.Appendf(nil, `{"name":%q,"description":"Edition %d.","inputSchema":{"type":"object"}}`, name, edition)
	return tunnel.Tool{Definition: definition, ReadOnly: true}
}

func (s *eagerSite) mustHoldBack(part events.ReportPart) {
	s.t.Helper()
	rig.Eventually(s.t, fmt.Sprint("the hub holds back its ", part), func() bool { return slices.Contains(s.View().HeldBack, part) })
}

func TestUpdatesPastTheirBudgetAreHeldBackWhileTheSiteAnswers(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	ana := hub.Assistant("ana")
	status := toolOf("status", 0)
	mustRun := func(t *testing.T, s *eagerSite) {
		t.Helper()
		result, err := ana.Try(t.Context(), "status", `{"site":"`+s.Label+`"}`)
		if result.Text() != "ran" {
			t.Errorf("%s answered %q, %v", s.Label, result.Text(), err)
		}
	}

	t.Run("health is logged apart, and holds up no setting", func(t *testing.T) {
		t.Parallel()
		s := newEagerSite(t, hub, "unwell")
		s.tell(s.report, status)
		for i := range pastTheBudget {
			s.report.Servers = []tunnel.Server{{Name: "main", Problem: fmt.Sprint("failure ", i)}}
			s.tell(tunnel.Health{Servers: s.report.Servers})
		}
		s.mustHoldBack(events.PartHealth)
		mustRun(t, s)
		rig.Eventually(t, "the last is applied", func() bool { return s.View().Report.Servers[0].Problem == s.report.Servers[0].Problem })
		if reports := len(hub.Events("--site", s.Label, "--type", "SettingsReported")); reports != 1 {
			t.Errorf("the settings were logged %d times", reports)
		}

		s.report.AcceptMCPCalls = false
		s.tell(s.report)
		rig.Eventually(t, "the setting is applied", func() bool { return !s.View().Report.AcceptMCPCalls })
	})

	t.Run("a new tunnel takes calls though its first report is held back", func(t *testing.T) {
		t.Parallel()
		s := newEagerSite(t, hub, "restless")
		for i := range pastTheBudget {
			s.report.RequireClientConfirmation = i%2 == 0
			s.tell(s.report, status)
		}
		s.mustHoldBack(events.PartSettings)
		s.dial()
		s.tell(s.report)
		mustRun(t, s)
	})
}

func TestHoldingBackLetsNoChangePastAnApproval(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	s := newEagerSite(t, hub, "lab")
	status, wipe := toolOf("status", 0), toolOf("wipe", 0)
	wipe.Confirm = true
	s.tell(s.report, status, wipe)
	hub.Apply("settings: {approveToolChanges: true}")
	ana := hub.Assistant("ana")
	rig.Contains(t, ana.Call("wipe", `{"site":"lab"}`).Text(), "ran")

	for edition := range pastTheBudget {
		s.tell(s.report, status, wipe, toolOf("clock", edition))
	}
	// The definition stays, so the site itself would take a statement for the old classes.
	wipe.Confirm = false
	s.tell(s.report, status, wipe)
	s.mustHoldBack(events.PartTools)
	rig.Contains(t, ana.Call("wipe", `{"site":"lab"}`).Text(), "operation_refused: ", "Nothing was sent")
	rig.Contains(t, ana.Call("status", `{"site":"lab"}`).Text(), "ran")
	rig.Eventually(t, "the change is applied, and waits for its approval", func() bool {
		return strings.Contains(ana.Call("wipe", `{"site":"lab"}`).Text(), "has not approved")
	})
}
