package actors

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"sitehub/events"
	"sitehub/internal/wire/tooldef"
)

const (
	// Each part of a report may change updateBurst times at once, and then once in each updateInterval.
	updateBurst    = 60
	updateInterval = 3 * time.Second
	// updateOverhead is about what the events of an update take besides its own bytes.
	updateOverhead = 1 << 10
)

// reportParts are in order of width: the event that logs one also logs those after it.
var reportParts = [...]events.ReportPart{events.PartTools, events.PartSettings, events.PartHealth}

// A reportBudget bounds what one site's reports add to the log. Each part has its own
// allowance, so a server that flaps cannot hold up an edit of the site's settings.
type reportBudget struct {
	allowances [len(reportParts)]allowance
	// reads paces the reading of reports, which costs time even when nothing is logged.
	reads *rate.Limiter
}

type allowance struct{ updates, bytes *rate.Limiter }

func newReportBudget() *reportBudget {
	return &reportBudget{
		allowances: [...]allowance{
			newAllowance(8<<20, 3*tooldef.MaxSiteBytes),
			newAllowance(8<<20, 8<<20),
			newAllowance(2<<20, 2<<20),
		},
		reads: rate.NewLimiter(1, 2*updateBurst),
	}
}

func newAllowance(bytesADay, bytesAtOnce int) allowance {
	return allowance{
		updates: rate.NewLimiter(rate.Every(updateInterval), updateBurst),
		bytes:   rate.NewLimiter(rate.Limit(float64(bytesADay)/(24*time.Hour).Seconds()), bytesAtOnce),
	}
}

// spend pays for one update if both of the limits allow it, and otherwise for nothing.
func (a allowance) spend(now time.Time, bytes int) bool {
	return a.updates.TokensAt(now) >= 1 && a.bytes.AllowN(now, bytes+updateOverhead) && a.updates.AllowN(now, 1)
}

// decide returns the widest part that may be logged now, if any, and the parts that are then held back.
// changes has the size of each part that has changed.
//
// A part stays held until a turn of its own finds it unchanged. So one that flaps shows as held
// throughout, and the events that begin and end a hold are paid for like any other.
func (b *reportBudget) decide(
	now time.Time, changes map[events.ReportPart]int, heldBefore []events.ReportPart,
) (widest events.ReportPart, held []events.ReportPart) {
	for i, part := range reportParts {
		size, changed := changes[part]
		holds := slices.Contains(heldBefore, part)
		switch {
		case changed && (widest != "" || b.allowances[i].spend(now, size)):
			widest = cmp.Or(widest, part)
		case changed:
			holds = true
		case holds:
			holds = !b.allowances[i].spend(now, 0)
		}
		if holds {
			held = append(held, part)
		}
	}
	return widest, held
}
