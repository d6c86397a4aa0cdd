package audit_test

import (
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestAnAuditorOfOneSiteGetsOnlyItsPart(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`people: [{name: cyrus-other, role: Operators}]`)
	site := hub.NewSite("east-lab", newServer(t).Settings())
	hub.NewSite("other-shop", newServer(t).Settings())
	ana := hub.Assistant("ana")
	mustCall(t, ana, "change", `{"site":"east-lab","door":"vault"}`)
	mustCall(t, ana, "look", `{"tag":"East"}`)
	mustCall(t, hub.Assistant("cyrus-other"), "change", `{"site":"other-shop","door":"other-till"}`)
	kept := witness(hub, site)
	hub.Stop()

	for _, filter := range [][]string{{"--site", "east-lab"}, {"--person", "ana", "--site", "east-lab", "--since", "1h"}} {
		part := rig.Must(t, hub.Replay(append([]string{"export", "--checkpoint", kept}, filter...)...))
		for _, word := range []string{"other-shop", "cyrus-other", "other-till"} {
			if strings.Contains(part, word) {
				t.Errorf("the part for %v has %q", filter, word)
			}
		}
		file := save(t, "part.jsonl", part+"\n")
		verified := replay(t, "verify", "--file", file, "--key", rootKey(hub), "--checkpoint", kept)
		expect(t, verified, 0, "It does not prove that none is missing", "site east-lab", "Receipts     1,", "which agree with it")
		expect(t, replay(t, "events", "--file", file, "--writes"), 0, "vault")
		expect(t, replay(t, "who", "--file", file, "--site", "east-lab"), 1, "only a part of a log")
	}
	expect(t, rig.Try(t, hub.Replay("export", "--site", "east-lap")), 1, "no sealed event matches")
	expect(t, rig.Try(t, hub.Replay("export", "--site", "")), 2, "it is empty")
}
