package projections

import (
	"testing"

	"sitehub/events"
)

func TestANewHubAnswersInTimeAndAStoredOneKeepsItsSettings(t *testing.T) {
	fresh := newHistory(t)
	fresh.given(events.Directory, events.HubCreated{Defaults: NewHubSettings()})
	if wait := LongestWait(fresh.Settings); wait >= AnswerBy {
		t.Errorf("a new hub can take %v", wait)
	}
	stored := newHistory(t)
	stored.given(events.Directory, events.HubCreated{})
	if stored.Settings.SiteAnswerSeconds != 60 || stored.Defaults != stored.Settings || LateAnswerWarning(stored.Settings) == "" {
		t.Errorf("a stored hub has %+v, and the defaults %+v", stored.Settings, stored.Defaults)
	}
}
