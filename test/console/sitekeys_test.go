package console

import (
	"net/http"
	"testing"

	"sitehub/test/rig"
)

func TestTheConsoleShowsASitesConditionAndRotatesItsKey(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	site := hub.NewSite("lab", rig.SampleServer+rig.MapOperators)
	v := visit(t, hub, "admin")
	before := site.View()
	site.Edit(rig.SampleServer + "limits: none")
	rig.Eventually(t, "the hub knows of the error", func() bool { return site.View().Condition.SettingsError != "" })
	rig.Contains(t, v.get("sites"), "its settings file has an error: line 2", before.Connector+" at 1 site")
	rig.Contains(t, v.get("sites/lab"), `id="settings-error"`, before.Condition.SettingsHash, before.Condition.Platform)

	v.post(http.StatusBadRequest, "key-rotations")
	question := v.post(http.StatusConflict, "key-rotations", "tag", "East", "where", "site.connected")
	rig.Contains(t, question, "a new key at 1 site")
	agreed := between(question, `data-agreement="`, `"`)[0]
	rig.Contains(t, v.post(ok, "key-rotations", "tag", "East", "where", "site.connected", "agreed", agreed), "Asked site lab")
	rig.Eventually(t, "the site has a new key", func() bool { return site.View().Key.Digest != before.Key.Digest })
}
