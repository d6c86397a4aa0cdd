package rollouts

import (
	"net/http"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func TestARolloutsArgumentsCanBeErasedOrKeptOut(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	servers := newShops()
	hub.Swarm(3, servers.tools()...)
	ana := confirming(t, hub.Assistant("ana"))
	expectNowhere := func(id, value string) {
		t.Helper()
		detail := rig.API[admin.RolloutDetail](hub, http.MethodGet, "/rollouts/"+id, struct{}{})
		for place, text := range map[string]string{
			"the log":   rig.Must(t, hub.Replay("export")),
			"the API":   string(rawjson.Encode(detail)),
			"list_jobs": ana.Call("list_jobs", `{}`).Text(),
			"get_job":   ana.Call("get_job", object(`"jobId":"`+id+`"`)).Text(),
		} {
			if strings.Contains(text, value) {
				t.Errorf("%s has %q", place, value)
			}
		}
	}

	release := servers.hold("Elm Street")
	id := ana.start("Elm Street", checking("Elm Street"))
	erase := []string{"erase", "--call", id, "--reason", "asked"}
	rig.Contains(t, rig.Try(t, hub.Command(erase...)).Stderr, "has not ended")
	release()
	ana.await(id, events.JobDone)
	hub.Do(erase...)
	expectNowhere(id, "Elm Street")
	expect(t, "the sites where it still says that it ran", ana.do("get_job", id).Fates[events.FateRan], 3)
	rig.Contains(t, rig.Must(t, hub.Replay("call", id)), "[erased]", label(2))

	hub.Apply(`roles: [{name: Operators, mcpTags: [East], rules: [{tools: [set], effect: unlogged}]}]`)
	id = ana.start("Oak Avenue")
	form, _ := ana.saw()
	rig.Contains(t, form, "Oak Avenue", "[masked]")
	ana.await(id, events.JobDone)
	expect(t, "the number of writes", servers.ran("Oak Avenue", ""), 3)
	expectNowhere(id, "Oak Avenue")
	rig.Must(t, hub.Replay("verify"))
}
