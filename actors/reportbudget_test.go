package actors

import (
	"slices"
	"testing"
	"time"

	"sitehub/events"
)

type (
	parts       = []events.ReportPart
	partChanges = map[events.ReportPart]int
)

func TestAPartPastItsBudgetIsHeldBackAloneAndAppliedLater(t *testing.T) {
	const tools, settings, health = events.PartTools, events.PartSettings, events.PartHealth
	budget := newReportBudget()
	now := time.Now()
	for range updateBurst {
		budget.decide(now, partChanges{tools: 1}, nil)
		budget.decide(now, partChanges{health: 1}, nil)
	}
	var held parts
	for _, step := range []struct {
		rule    string
		after   time.Duration
		changes partChanges
		widest  events.ReportPart
		held    parts
	}{
		{"tools are held back", 0, partChanges{tools: 1}, "", parts{tools}},
		{"and so is health", 0, partChanges{tools: 1, health: 1}, "", parts{tools, health}},
		{"settings still pass", 0, partChanges{tools: 1, settings: 1, health: 1}, settings, parts{tools, health}},
		{"the tools get their turn", updateInterval + time.Millisecond, partChanges{tools: 1}, tools, parts{tools}},
		{"a hold outlasts a moment's quiet", time.Second, nil, "", parts{tools}},
		{"a quiet turn ends it", updateInterval, nil, "", nil},
	} {
		now = now.Add(step.after)
		var widest events.ReportPart
		widest, held = budget.decide(now, step.changes, held)
		if widest != step.widest || !slices.Equal(held, step.held) {
			t.Fatalf("%s: logged %q and held %v", step.rule, widest, held)
		}
	}
}

func TestADayOfChangingToolsAddsADaysBudgetToTheLog(t *testing.T) {
	const size = 120 << 10
	budget := newReportBudget()
	start := time.Now()
	logged := 0
	for now := start; now.Sub(start) < 24*time.Hour; now = now.Add(heldRetry) {
		if widest, _ := budget.decide(now, partChanges{events.PartTools: size}, nil); widest != "" {
			logged += size
		}
	}
	if logged < 31<<20 || logged > 32<<20 {
		t.Errorf("%d bytes were logged, of 24 MiB at once and 8 MiB a day", logged)
	}
}
