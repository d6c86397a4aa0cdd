package webhook

import (
	"maps"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// returnGrace is how long a site whose tunnel ended with a node has to come back, so that a restart is no outage.
const returnGrace = time.Minute

// known is what a webhook's notices have said so far, whether or not they have been delivered.
type known struct {
	offline  map[string]bool     // by a site's id
	problems map[string][]string // by a site's id
	lockdown bool
}

func newKnown() known {
	return known{offline: map[string]bool{}, problems: map[string][]string{}}
}

// learn folds in a notice.
func (k *known) learn(notice Notice) {
	if notice.Data.Lockdown != nil {
		k.lockdown = notice.Data.Lockdown.Active
	}
	for _, site := range notice.Data.Sites {
		switch notice.Type {
		case events.OnSiteOffline:
			k.offline[site.ID] = true
		case events.OnSiteOnline:
			delete(k.offline, site.ID)
		case events.OnSiteUnhealthy:
			k.problems[site.ID] = site.Problems
		case onSiteHealthy:
			delete(k.problems, site.ID)
		}
	}
}

// forgetRemoved lets go of the sites that the hub no longer has.
func (k *known) forgetRemoved(s *projections.State) {
	maps.DeleteFunc(k.offline, func(id string, _ bool) bool { return s.SiteByID(id) == nil })
	maps.DeleteFunc(k.problems, func(id string, _ []string) bool { return s.SiteByID(id) == nil })
}

// recap returns notices from which all of k can be learnt again.
func (k *known) recap(now time.Time) []Notice {
	var offline, unhealthy []Site
	for id := range k.offline {
		offline = append(offline, Site{ID: id})
	}
	for id, problems := range k.problems {
		unhealthy = append(unhealthy, Site{ID: id, Problems: problems})
	}
	return slices.Concat(
		aboutSites(events.OnSiteOffline, now, offline),
		aboutSites(events.OnSiteUnhealthy, now, unhealthy),
		[]Notice{{Type: events.OnLockdown, Timestamp: now, Data: Data{Lockdown: &Lockdown{Active: k.lockdown}}}},
	)
}

// A watch compares the state with what a webhook knows. It has no I/O or clock.
type watch struct {
	webhook projections.Webhook
	// nodeStarted is when sites could first have come back to this node.
	nodeStarted time.Time

	troubledSince map[string]time.Time // by a site's id
	gatherings    map[events.WebhookKind]*gathering

	looked events.Position // the state's, at the last look
	// waiting says that time alone can bring a notice. Otherwise an idle hub's sites are not gone through again.
	waiting bool
}

var siteKinds = []events.WebhookKind{events.OnSiteOffline, events.OnSiteOnline, events.OnSiteUnhealthy, onSiteHealthy}

func newWatch(webhook projections.Webhook, nodeStarted time.Time) *watch {
	w := &watch{webhook: webhook, nodeStarted: nodeStarted, gatherings: map[events.WebhookKind]*gathering{}}
	for _, kind := range siteKinds {
		w.gatherings[kind] = newGathering()
	}
	return w
}

// look returns the notices that are due.
func (w *watch) look(s *projections.State, told *known, now time.Time) (due []Notice) {
	if s.Position == w.looked && !w.waiting {
		return nil
	}
	w.looked = s.Position
	w.waiting = false
	news := map[events.WebhookKind][]Site{}
	if w.webhook.Wants(events.OnSiteOffline) || w.webhook.Wants(events.OnSiteOnline) {
		news[events.OnSiteOffline], news[events.OnSiteOnline] = w.presence(s, told, now)
	}
	if w.webhook.Wants(events.OnSiteUnhealthy) {
		news[events.OnSiteUnhealthy], news[onSiteHealthy] = w.health(s, told, now)
	}
	for _, kind := range siteKinds {
		w.waiting = w.waiting || len(news[kind]) > 0
		if w.gatherings[kind].due(len(news[kind]), now) {
			due = append(due, aboutSites(kind, now, news[kind])...)
		}
	}
	reason := s.Lockdown()
	if active := reason != ""; active != told.lockdown && w.webhook.Wants(events.OnLockdown) {
		due = append(due, Notice{Type: events.OnLockdown, Timestamp: now, Data: Data{Lockdown: &Lockdown{active, reason}}})
	}
	return due
}

func (w *watch) after() time.Duration { return time.Duration(w.webhook.AfterSeconds) * time.Second }

func (w *watch) presence(s *projections.State, told *known, now time.Time) (gone, back []Site) {
	for site := range s.Sites("") {
		tunnel, connected := site.Tunnel()
		switch {
		case connected && told.offline[site.ID]:
			back = append(back, Site{Label: site.Name, ID: site.ID, Since: tunnel.Opened})
		case connected || told.offline[site.ID] || !site.Joined() || !site.Enabled:
		case !w.isMissed(site, now):
			w.waiting = true
		default:
			gone = append(gone, Site{Label: site.Name, ID: site.ID, Since: site.OfflineSince, Reason: site.LastClose})
		}
	}
	return gone, back
}

// isMissed reports whether a site that is not connected should be by now.
func (w *watch) isMissed(site *projections.Site, now time.Time) bool {
	if site.OfflineFor(now) < w.after() {
		return false
	}
	if site.Returning() {
		return min(site.OfflineFor(now), now.Sub(w.nodeStarted)) >= returnGrace
	}
	return true
}

// health leaves a site that is not connected as it was last told: its report may be out of date.
func (w *watch) health(s *projections.State, told *known, now time.Time) (unhealthy, mended []Site) {
	troubledSince := map[string]time.Time{}
	for site := range s.Sites("") {
		if !site.Connected() || !site.Enabled {
			continue
		}
		problems := site.Troubles()
		if len(problems) == 0 {
			if told.problems[site.ID] != nil {
				mended = append(mended, Site{Label: site.Name, ID: site.ID})
			}
			continue
		}
		since, seen := w.troubledSince[site.ID]
		if !seen {
			since = now
		}
		troubledSince[site.ID] = since
		isNew := func(problem string) bool { return !slices.Contains(told.problems[site.ID], problem) }
		switch {
		case !slices.ContainsFunc(problems, isNew):
		case now.Sub(since) < w.after():
			w.waiting = true
		default:
			unhealthy = append(unhealthy, Site{Label: site.Name, ID: site.ID, Since: since, Problems: problems})
		}
	}
	w.troubledSince = troubledSince
	return unhealthy, mended
}
