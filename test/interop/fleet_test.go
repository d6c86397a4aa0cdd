package interop

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

type listedSite struct {
	Site      string `json:"site"`
	Connected bool   `json:"connected"`
	Takes     bool   `json:"takesMcpCalls"`
}

type tagAnswer struct {
	Sites []struct {
		Site    string             `json:"site"`
		Outcome string             `json:"outcome"`
		Result  mcpwire.ToolResult `json:"result"`
	} `json:"sites"`
}

func TestThreeFilesystemSitesFromFirstCallToAudit(t *testing.T) {
	t.Parallel()
	rig.NodePackages(t)
	hub, labels := rig.NewHub(t), []string{"annex", "barn", "cellar"}
	var sites []*rig.Site
	for _, label := range labels {
		share := t.TempDir()
		rig.WriteFile(t, filepath.Join(share, label+".txt"), "Grüße from "+label)
		sites = append(sites, hub.NewSite(label, settingsFor(target{Command: npmProgram(t, "server-filesystem", share)})))
		awaitServer(t, sites[len(sites)-1])
	}
	token := hub.Token("ana", events.ReadOnly)
	var assistants []*assistant
	for library := range protocols {
		assistants = append(assistants, startAssistant(t, target{Library: library, URL: hub.URL + "/mcp", Token: token}))
	}
	const readAtBarn = `{"site":"barn","path":"barn.txt"}`
	var want []string // in the log: tool, site or tag, and outcome
	read := func(a *assistant) {
		if got := a.call("read_text_file", readAtBarn).tool.Text(); got != "Grüße from barn" {
			t.Errorf("%s read %q", a.library, got)
		}
		want = append(want, "read_text_file barn done")
	}

	for _, a := range assistants {
		listing := a.call("list_sites", `{}`)
		if listing.Protocol != protocols[a.library] {
			t.Errorf("%s speaks %q", a.library, listing.Protocol)
		}
		listed := rig.Decode[struct {
			Sites []listedSite `json:"sites"`
		}](t, listing.tool.StructuredContent).Sites
		if !slices.Equal(listed, []listedSite{{"annex", true, true}, {"barn", true, true}, {"cellar", true, true}}) {
			t.Errorf("%s lists %v", a.library, listed)
		}
		read(a)
		across := rig.Decode[tagAnswer](t, a.call("list_directory", `{"tag":"east","path":"."}`).tool.StructuredContent)
		if len(across.Sites) != len(labels) {
			t.Fatalf("%s got %+v across the tag", a.library, across)
		}
		want = append(want, "list_sites  done", "list_directory East done")
		for i, at := range across.Sites {
			if text := (rig.Result{ToolResult: at.Result}).Text(); at.Site != labels[i] || at.Outcome != "done" || text != "[FILE] "+labels[i]+".txt" {
				t.Errorf("%s got %+v for %s", a.library, at, labels[i])
			}
			want = append(want, "list_directory "+labels[i]+" done")
		}
	}

	hub.Do("revoke", "Operators", "East")
	for _, a := range assistants {
		if refused := a.call("read_text_file", readAtBarn).tool; !refused.IsError {
			t.Errorf("%s was not refused after the revoke", a.library)
		} else {
			rig.Contains(t, refused.Text(), "not_found: ")
		}
		want = append(want, "read_text_file barn refused")
	}

	hub.Kill()
	hub.Start()
	for _, site := range sites {
		site.AwaitConnected()
	}
	hub.Do("grant", "Operators", "East")
	for _, a := range assistants {
		read(a)
	}
	slices.Sort(want)
	if got := loggedCalls(hub); !slices.Equal(got, want) {
		t.Errorf("replay events shows\n%q, want\n%q", got, want)
	}
}

func loggedCalls(hub *rig.Hub) (calls []string) {
	for _, event := range hub.Events("--person", "ana") {
		body, _ := rawjson.ParseObject(event.Body)
		if outcome := body.Text("outcome"); outcome != "" {
			calls = append(calls, fmt.Sprint(body.Text("tool"), " ", cmp.Or(body.Object("site").Text("name"), body.Object("request").Text("tag")), " ", outcome))
		}
	}
	slices.Sort(calls)
	return calls
}
