package actors

import (
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/stages"
	"sitehub/projections"
)

func TestALogThatHasLostEventsHaltsTheRolloutsThatTheyMayBelongTo(t *testing.T) {
	lostAt := time.Now()
	state := projections.NewState()
	state.History.Loss = &events.LossDetected{Made: lostAt}
	for started, halts := range map[time.Time]bool{lostAt.Add(-time.Minute): true, lostAt.Add(time.Minute): false} {
		rollout := projections.NewRollout(events.RolloutPlanned{}, nil, started)
		halt := seeWorld(stages.World{}, state, rollout, false).Halt
		if strings.Contains(halt, "lost events") != halts {
			t.Errorf("a rollout that began %v from the loss is halted for %q", started.Sub(lostAt), halt)
		}
	}
}
