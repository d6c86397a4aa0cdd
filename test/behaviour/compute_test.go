package behaviour

import (
	"fmt"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestAQuestionAboutTheFleet(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
sites:
  - {label: a, tags: [East], attributes: {region: North}}
  - {label: b, tags: [East], attributes: {region: North}}
  - {label: c, tags: [East], attributes: {region: Coast}}
  - {label: unjoined, tags: [East]}
  - {label: away, tags: [West], attributes: {region: Abroad, vault: "7"}}
`)
	w.embed(fronting(newScript(t, reader("probe", "", `{"type":"object"}`)).url)+mapEveryone, "a", "b", "c")
	taught := func(t *testing.T, w *world) string {
		_, vocabulary, _ := strings.Cut(tools(t, w.as("ana"))["list_sites"].Text("description"), "at your sites: ")
		return vocabulary
	}

	w.rule("one call computes the answer and names the gaps, and another assistant reads the same", func(t *testing.T, w *world) {
		const question = `"value":"data.n","by":"site.attributes.region"`
		started := w.as("ana").Call("start_job", `{"tool":"probe","arguments":{"n":0.1},"tag":"East",`+question+`}`)
		id := object(t, started.StructuredContent).Text("jobId")
		again := w.as("ana").Call("get_job", fmt.Sprintf(`{"jobId":%q,%s}`, id, question))
		for _, answer := range []rig.Result{started, again} {
			rig.Contains(t, succeeded(t, answer), `"matched":3,"skipped":{"count":1,"sites":["unjoined"]`, `"stats":{"count":3,"sum":0.3,`,
				`{"key":"North","count":2,"sum":0.2,`, `{"key":"Coast","count":1,"sum":0.1,`)
		}
	})
	w.rule("the listing of list_sites names the attributes and tags of the person's own sites", func(t *testing.T, w *world) {
		const own = `region (e.g. "North", "Coast"). Their tags: "East".`
		equal(t, "at first", taught(t, w), own)
		w.Do("grant", "Operators", "West")
		equal(t, "with another grant", taught(t, w), `region (e.g. "North", "Abroad"), vault (e.g. "7"). Their tags: "East", "West".`)
		w.revoke("Operators", "West")
		equal(t, "once it is revoked", taught(t, w), own)
		w.Do("site", "set", "a", "floor=2")
		equal(t, "with a new attribute", taught(t, w), `floor (e.g. "2"), `+own)
	})
}
