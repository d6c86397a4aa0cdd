package actors

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Bounds on the lists of a report, which every node keeps in memory for every site.
const (
	maxRoleMap  = 500
	maxServers  = 100
	maxWithheld = 200
	maxLine     = 300
)

// heldRetry is how often an update that is held back is put to the budget again.
const heldRetry = time.Second

var errToolHeldBack = errors.New("the tool has changed at the site, and the Hub is holding that change back because the site's tools change too often")

// A reporter logs what a site reports on one tunnel, as fast as the site's budget allows.
// It works beside the tunnel's reader, so that no answer waits behind a report.
type reporter struct {
	link    *link
	working sync.WaitGroup
	// outdated names the tools that the log describes wrongly while a change is held back.
	outdated atomic.Pointer[[]string]

	mu      sync.Mutex
	unread  update
	arrived chan struct{} // wakes work; nil while it is not running

	// The rest belong to work, once the tunnel is open.
	latest   events.Report // what the site last said
	tools    *toolset      // of latest, until they are logged
	logged   events.Report // what the log says
	heard    bool          // the site has sent a report on this tunnel
	reported bool          // the log has a report from this tunnel
	held     []events.ReportPart
}

// An update is the sum of the messages that have not been read yet.
type update struct {
	report *tunnel.Report
	tools  []byte
	health *tunnel.Health // newer than the report's
}

// begin notes the report that the log has from the site's earlier tunnels, if any.
func (r *reporter) begin(earlier *events.Report) {
	if earlier != nil {
		r.logged = *earlier
		r.latest = *earlier
	}
}

// takeReport leaves a report for work.
func (r *reporter) takeReport(report tunnel.Report, tools []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unread.report = &report
	r.unread.health = nil
	if len(tools) > 0 {
		r.unread.tools = tools
	}
	r.wakeLocked()
}

// takeHealth leaves the health of the site's servers for work.
func (r *reporter) takeHealth(health tunnel.Health) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unread.health = &health
	r.wakeLocked()
}

func (r *reporter) wakeLocked() {
	if r.arrived == nil {
		arrived := make(chan struct{}, 1)
		r.arrived = arrived
		r.working.Go(func() { r.work(arrived) })
	}
	select {
	case r.arrived <- struct{}{}:
	default:
	}
}

// work runs only while something is unread or held back, so a quiet site costs no goroutine.
func (r *reporter) work(arrived <-chan struct{}) {
	ctx := r.link.conn.Context()
	<-r.link.opened
	for {
		var err error
		select {
		case <-arrived:
			err = r.answer(ctx)
		case <-time.After(heldRetry):
			err = r.log()
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			r.link.conn.Close(err.Error())
			r.setTools(nil)
			return
		}
		if r.rests() {
			return
		}
	}
}

// rests reports whether work is done. If so, the next message starts it again.
func (r *reporter) rests() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.arrived) > 0 || len(r.held) > 0 {
		return false
	}
	r.arrived = nil
	return true
}

// answer reads what has arrived, logs as much as the budget allows, and asks the site for more.
func (r *reporter) answer(ctx context.Context) error {
	if err := r.link.handle.reports.reads.Wait(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	next := r.unread
	r.unread = update{}
	r.mu.Unlock()
	if next.report == nil && next.health == nil {
		return nil // it was read with the message before it
	}
	if err := r.read(next); err != nil {
		return err
	}
	if err := r.log(); err != nil {
		return err
	}
	return r.link.conn.Send(tunnel.Reported{Toolset: r.latest.Toolset}, nil)
}

// read brings latest up to date.
func (r *reporter) read(next update) (err error) {
	if next.report != nil {
		if err := r.readReport(*next.report, next.tools); err != nil {
			return err
		}
	}
	switch {
	case !r.heard:
		err = errors.New("the site sent its servers' health before its report")
	case next.health != nil:
		r.latest.Servers, err = readServers(next.health.Servers)
	}
	return err
}

func (r *reporter) readReport(sent tunnel.Report, tools []byte) error {
	if len(sent.RoleMap) > maxRoleMap {
		return fmt.Errorf("the report is past the limit of %d Role Map entries", maxRoleMap)
	}
	servers, err := readServers(sent.Servers)
	if err != nil {
		return err
	}
	report := events.Report{
		UseHub: sent.UseHub, AcceptMCPCalls: sent.AcceptMCPCalls, RequireClientConfirmation: sent.RequireClientConfirmation,
		VersionTakesCalls: slices.Contains(r.link.Capabilities, tunnel.CapabilityCalls),
		AcceptRollouts:    sent.AcceptRollouts && slices.Contains(r.link.Capabilities, tunnel.CapabilityRollouts),
		Servers:           servers, Toolset: r.latest.Toolset,
	}
	if slices.Contains(r.link.Capabilities, tunnel.CapabilityRules) {
		report.Policy = readPolicy(sent.Policy)
		report.TellsPrefixes = true
	}
	if slices.Contains(r.link.Capabilities, tunnel.CapabilityCondition) {
		report.Condition = readCondition(sent.Condition)
	}
	for _, entry := range sent.RoleMap {
		report.RoleMap = append(report.RoleMap, events.RoleMapEntry{HubRole: clipLine(entry.HubRole), SiteRole: clipLine(entry.SiteRole)})
	}
	for _, withheld := range sent.Withheld[:min(len(sent.Withheld), maxWithheld)] {
		report.Withheld = append(report.Withheld, events.Withheld{Tool: clipLine(withheld.Tool), Reason: clipLine(withheld.Reason)})
	}
	if len(tools) > 0 {
		set, err := r.link.readToolset(tools)
		if err != nil {
			return err
		}
		r.setTools(set)
		report.Toolset = set.Hash
	}
	if report.Toolset == "" {
		return errors.New("the report leaves out tools that the Hub does not hold")
	}
	r.latest = report
	r.heard = true
	return nil
}

func readServers(sent []tunnel.Server) (servers []events.Server, _ error) {
	if len(sent) > maxServers {
		return nil, fmt.Errorf("the report is past the limit of %d servers", maxServers)
	}
	for _, server := range sent {
		servers = append(servers, events.Server{Name: clipLine(server.Name), Healthy: server.Healthy, Problem: clipLine(server.Problem)})
	}
	return servers, nil
}

func readCondition(sent tunnel.Condition) events.Condition {
	return events.Condition{
		Platform: rawjson.Prefix(sent.Platform, 64), SettingsHash: rawjson.Prefix(sent.SettingsHash, 64),
		SettingsError: clipLine(sent.SettingsError), DiskError: clipLine(sent.DiskError),
	}
}

func clipLine(text string) string { return rawjson.Prefix(text, maxLine) }

// changes returns the parts in which the log is behind the site, with the bytes that each would add to it.
func (r *reporter) changes() map[events.ReportPart]int {
	changes := map[events.ReportPart]int{}
	size := len(rawjson.Encode(r.latest))
	sameTools := r.latest.Toolset == r.logged.Toolset && r.latest.TellsPrefixes == r.logged.TellsPrefixes
	if !sameTools || !slices.Equal(r.latest.Withheld, r.logged.Withheld) {
		changes[events.PartTools] = size + r.tools.cost()
	}
	if !r.reported || !reflect.DeepEqual(settingsOf(r.latest), settingsOf(r.logged)) {
		changes[events.PartSettings] = size
	}
	if !slices.Equal(r.latest.Servers, r.logged.Servers) {
		changes[events.PartHealth] = len(rawjson.Encode(r.latest.Servers))
	}
	return changes
}

// settingsOf leaves out of a report its tools and its servers' health.
func settingsOf(report events.Report) events.Report {
	report.Toolset, report.Withheld, report.Servers = "", nil, nil
	report.TellsPrefixes = false
	if len(report.RoleMap) == 0 {
		report.RoleMap = nil // the log gives an empty list for none
	}
	return report
}

// log makes durable as much of the latest report as the budget allows, and says what it holds back.
func (r *reporter) log() error {
	l := r.link
	widest, held := l.handle.reports.decide(time.Now(), r.changes(), r.held)
	var facts []events.Body
	if !slices.Equal(held, r.held) {
		facts = append(facts, events.ReportHeld{Site: l.site, Nonce: l.Nonce, Parts: held})
	}
	next := r.logged
	switch widest {
	case events.PartTools:
		if err := l.logToolset(r.tools); err != nil {
			return err
		}
		next = r.latest
		changes := ledger.Get(l.sites.config.Ledger, func(s *projections.State) []events.Body { return s.ToolChanges(l.site.ID, next.Toolset) })
		facts = append(facts, changes...)
		facts = append(facts, events.SettingsReported{Site: l.site, Nonce: l.Nonce, Report: next})
	case events.PartSettings:
		next = r.latest
		next.Toolset, next.Withheld = r.logged.Toolset, r.logged.Withheld
		next.TellsPrefixes = r.logged.TellsPrefixes // or rules would take an older toolset to have no prefixes
		facts = append(facts, events.SettingsReported{Site: l.site, Nonce: l.Nonce, Report: next})
	case events.PartHealth:
		next.Servers = r.latest.Servers
		facts = append(facts, events.HealthReported{Site: l.site, Nonce: l.Nonce, Servers: next.Servers})
	}
	toolsHeld := next.Toolset != r.latest.Toolset
	if toolsHeld {
		r.outdated.Store(new(l.toolsNotIn(r.tools)))
		r.shed()
	}
	if len(facts) > 0 && l.record(facts...) != nil {
		return ledger.ErrLog
	}
	if !toolsHeld {
		r.outdated.Store(nil)
		r.setTools(nil)
	}
	r.logged = next
	r.held = held
	r.reported = r.reported || widest == events.PartTools || widest == events.PartSettings
	if widest != "" {
		l.tell(reported{&next})
	}
	return nil
}

// holdsBack reports whether the hub would judge a call of a tool by a definition or by classes that the
// site has given up. Such a call is not sent: the new ones might have been refused, or need an approval.
func (r *reporter) holdsBack(tool string) bool {
	outdated := r.outdated.Load()
	return outdated != nil && slices.Contains(*outdated, tool)
}

// maxHeldBytes bounds the definitions that one node keeps for all the updates that it holds back.
const maxHeldBytes = 32 * tooldef.MaxSiteBytes

// setTools replaces the tools that wait to be logged.
func (r *reporter) setTools(set *toolset) {
	r.link.sites.budget.held.Add(set.memory() - r.tools.memory())
	r.tools = set
}

// shed lets go of the definitions that are held back if the node keeps too many.
func (r *reporter) shed() {
	held := &r.link.sites.budget.held
	if r.tools != nil && held.Load() > maxHeldBytes {
		held.Add(-r.tools.memory())
		r.tools.definitions = nil
	}
}
