package actors

import (
	"slices"
	"time"

	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// returnGrace is how long a job waits for a site whose tunnel ended with a node.
const returnGrace = 90 * time.Second

// absentees are the sites that a job has set aside until they reconnect. Without
// them, the end of a node would have a job refuse all that node's sites in an instant.
// A site is set aside once at most, and only if nothing has been sent to it.
type absentees struct {
	ledger  *ledger.Ledger
	sites   []projections.JobSite
	tunnels []string // the nonce of the one that each site was called on
	excused []bool
	waiting []absentee
}

type absentee struct {
	place int
	until time.Time
}

func newAbsentees(l *ledger.Ledger, sites []projections.JobSite) absentees {
	return absentees{ledger: l, sites: sites, tunnels: make([]string, len(sites)), excused: make([]bool, len(sites))}
}

// beforeCall reports whether it has set a site aside rather than have it called.
func (a *absentees) beforeCall(place int) bool {
	return a.excuse(place, func(site *projections.Site) bool {
		if tunnel, connected := site.Tunnel(); connected {
			a.tunnels[place] = tunnel.Nonce
		}
		return site.Returning()
	})
}

// afterCall reports whether it has set a site aside rather than have the result
// stand. The log takes some seconds to say that a node which cannot be reached is lost.
func (a *absentees) afterCall(place int, result calllog.Result) bool {
	return result.Refusal != nil && *result.Refusal == *projections.NotConnected(a.sites[place].Label) &&
		a.excuse(place, func(site *projections.Site) bool { return site.Connected() || site.Returning() })
}

func (a *absentees) excuse(place int, expectedBack func(*projections.Site) bool) bool {
	if a.excused[place] || !a.sites[place].Connected {
		return false
	}
	a.ledger.View(func(s *projections.State) {
		site := s.SiteByID(a.sites[place].ID)
		a.excused[place] = site != nil && expectedBack(site)
	})
	if a.excused[place] {
		a.waiting = append(a.waiting, absentee{place, time.Now().Add(returnGrace)})
	}
	return a.excused[place]
}

// recall returns the sites that have a new tunnel, or are no longer waited for.
func (a *absentees) recall() (places []int) {
	now := time.Now()
	a.ledger.View(func(s *projections.State) {
		a.waiting = slices.DeleteFunc(a.waiting, func(absent absentee) bool {
			if site := s.SiteByID(a.sites[absent.place].ID); site != nil && now.Before(absent.until) {
				if tunnel, connected := site.Tunnel(); !connected || tunnel.Nonce == a.tunnels[absent.place] {
					return false
				}
			}
			places = append(places, absent.place)
			return true
		})
	})
	return places
}
