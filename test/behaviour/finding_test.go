package behaviour

import (
	"fmt"
	"slices"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

const noGrantNote = "Your role holds the MCP grant at no site at this Hub. Hub administrators hold it only through their role too: " +
	"a Hub administrator gives a role the MCP grant for tags in the Site Access section of the role, on the Manage Roles page."

func TestFindingASite(t *testing.T) {
	t.Parallel()
	shops := numbered("shop", 250)
	w := newWorld(t, `
settings: {maxPageSize: 120}
tags: [Labs, Shops, Kiosks]
roles: [{name: Buyers, mcpTags: [Shops]}, {name: Vendors, mcpTags: [Kiosks]}]
people: [{name: bea, role: Buyers}, {name: val, role: Vendors}, {name: nobody}]
sites:
  - {label: East-Lab, displayName: The Eastern Laboratory, tags: [Labs, East]}
`+entries("East", "lab10", "lab2", "lab-9", "away", "edited")+entries("West", "aaa-hidden")+entries("Shops", shops...)+entries("Kiosks", "k-b", "k-c", "k-d", "k-e"))
	site := w.start("east-lab", w.scripted())
	w.stopped("away", w.scripted())

	w.rule("list_sites gives the sites where the role holds the grant, in label order, with read-only access", func(t *testing.T, w *world) {
		answer := listSites(w.reading("ana"), `{}`)
		equal(t, "labels", answer.labels(), []string{"away", "east-lab", "edited", "lab-9", "lab10", "lab2"})
		equal(t, "cursor and note", answer.NextCursor+answer.Note, "")
	})
	w.rule("its answer is in structuredContent and, as JSON, in a text block", func(t *testing.T, w *world) {
		result := w.as("ana").Call("list_sites", `{}`)
		equal(t, "text", result.Text(), string(result.StructuredContent))
	})

	east := listSites(w.as("ana"), `{}`)
	w.rule("member site is the label that every site tool takes", func(t *testing.T, w *world) {
		a := w.server.ok()
		succeeded(t, w.as("ana").Call("read", a.at(east.Sites[1].Site)))
		equal(t, "ran at", a.sites(), []string{"east-lab"})
	})
	w.rule("member displayName is the site's name at the hub", func(t *testing.T, _ *world) {
		equal(t, "name", east.site("east-lab").DisplayName, "The Eastern Laboratory")
	})
	w.rule("member siteIdentifier is the one that the site knows itself by", func(t *testing.T, w *world) {
		info := object(t, w.as("ana").Call("get_instance_info", `{"site":"east-lab"}`).StructuredContent)
		equal(t, "at the site", east.site("east-lab").SiteIdentifier, info.Text("siteIdentifier"))
		equal(t, "at the hub", east.site("east-lab").SiteIdentifier, site.View().SiteIdentifier)
	})
	w.rule("member tags has the site's tags", func(t *testing.T, _ *world) {
		equal(t, "tags", east.site("east-lab").Tags, []string{"East", "Labs"})
	})
	w.rule("member connected says whether the tunnel is", func(t *testing.T, _ *world) {
		equal(t, "connected", []bool{east.site("east-lab").Connected, east.site("away").Connected, east.site("lab2").Connected}, []bool{true, false, false})
	})
	w.rule("member takesMcpCalls goes by the last report, connected or not", func(t *testing.T, _ *world) {
		equal(t, "takes calls", []bool{east.site("east-lab").TakesMCPCalls, east.site("away").TakesMCPCalls, east.site("lab2").TakesMCPCalls}, []bool{true, true, false})
	})
	w.rule("member reason is there only when the site does not take calls", func(t *testing.T, w *world) {
		sites := rig.Decode[[]rawjson.Value](t, object(t, w.as("ana").Call("list_sites", `{}`).StructuredContent).Get("sites"))
		members := []string{"site", "displayName", "siteIdentifier", "tags", "connected", "takesMcpCalls"}
		equal(t, "east-lab", names(object(t, sites[1])), members)
		equal(t, "lab2", names(object(t, sites[5])), append(members, "reason"))
	})
	w.rule("a site reports its settings when it connects, and again when they change", func(t *testing.T, w *world) {
		ana := w.as("ana")
		takesCalls := func() bool { return listSites(ana, `{}`).site("edited").TakesMCPCalls }
		equal(t, "before it connects", takesCalls(), false)
		edited := w.start("edited", w.scripted())
		equal(t, "once it has", takesCalls(), true)
		edited.Edit(fronting(w.server.url) + "hubSignIn: {useHub: false}")
		rig.Eventually(t, "the site takes no calls", func() bool { return !takesCalls() })
		edited.Edit(w.scripted())
		rig.Eventually(t, "the site takes calls again", takesCalls)
	})

	w.rule("a page has 100 sites by default", func(t *testing.T, w *world) {
		equal(t, "labels", listSites(w.as("bea"), `{}`).labels(), shops[:100])
	})
	w.rule("a page has up to limit sites", func(t *testing.T, w *world) {
		equal(t, "labels", listSites(w.as("bea"), `{"limit":3}`).labels(), shops[:3])
	})
	w.rule("a page never has more than Max Page Size", func(t *testing.T, w *world) {
		equal(t, "with a higher limit", listSites(w.as("bea"), `{"limit":100000}`).labels(), shops[:120])
		w.set(admin.Settings{MaxPageSize: new(7)})
		equal(t, "with no limit", listSites(w.as("bea"), `{}`).labels(), shops[:7])
	})
	w.rule("nextCursor, passed as cursor, gives the rest, and the last page has none", func(t *testing.T, w *world) {
		bea := w.as("bea")
		var pages [][]string
		for cursor := ""; cursor != "" || pages == nil; {
			page := listSites(bea, fmt.Sprintf(`{"limit":50,"cursor":%q}`, cursor))
			pages, cursor = append(pages, page.labels()), page.NextCursor
		}
		equal(t, "pages", pages, slices.Collect(slices.Chunk(shops, 50)))
	})
	w.rule("a cursor holds a label, so sites that come and go shift nothing", func(t *testing.T, w *world) {
		first := listSites(w.as("val"), `{"limit":2}`)
		w.Apply("sites:\n" + entries("Kiosks", "k-a") + entries("West", "k-d"))
		equal(t, "second page", listSites(w.as("val"), fmt.Sprintf(`{"cursor":%q}`, first.NextCursor)).labels(), []string{"k-e"})
	})
	w.rule("a foreign cursor is validation_failed", func(t *testing.T, w *world) {
		cursor := listSites(w.as("bea"), `{}`).NextCursor
		for _, arguments := range []string{`{"cursor":"100"}`, `{"cursor":"x` + cursor + `"}`, `{"query":"shop","cursor":"` + cursor + `"}`} {
			refused(t, w.as("bea").Call("list_sites", arguments), "validation_failed", "cursor is not a nextCursor")
		}
		refused(t, w.as("ana").Call("list_sites", `{"cursor":"`+cursor+`"}`), "validation_failed", "cursor is not a nextCursor")
	})
	w.rule("a limit that is no count is validation_failed", func(t *testing.T, w *world) {
		for _, limit := range []string{"0", "-1", "2.5", `"many"`} {
			refused(t, w.as("bea").Call("list_sites", `{"limit":`+limit+`}`), "validation_failed", "limit")
		}
	})
	w.rule("a limit may be spelled as any JSON integer, and null is none", func(t *testing.T, w *world) {
		equal(t, "2.0", listSites(w.as("bea"), `{"limit":2.0}`).labels(), shops[:2])
		equal(t, "1e30", listSites(w.as("bea"), `{"limit":1e30}`).labels(), shops[:120])
		equal(t, "null", listSites(w.as("bea"), `{"limit":null,"cursor":null,"tag":null,"query":null}`).labels(), shops[:100])
	})
	w.rule("tag and query narrow the list, ignoring case", func(t *testing.T, w *world) {
		ana := w.as("ana")
		equal(t, "tag", listSites(ana, `{"tag":" labs "}`).labels(), []string{"east-lab"})
		equal(t, "part of a label", listSites(ana, `{"query":"LAB1"}`).labels(), []string{"lab10"})
		equal(t, "part of a name", listSites(ana, `{"query":"eastern"}`).labels(), []string{"east-lab"})
		equal(t, "a tag without the grant", listSites(ana, `{"tag":"West"}`), sitesAnswer{Sites: []listedSite{}})
		refused(t, ana.Call("list_sites", `{"tag":"North"}`), "not_found", "'North'")
	})

	for person, who := range map[string]string{"bob": "a role with no grant", "nobody": "a person with no role", "admin": "a Hub administrator"} {
		w.rule(who+" gets no sites, and a note on how the grant is given", func(t *testing.T, w *world) {
			equal(t, "answer", w.reading(person).Call("list_sites", `{}`).Text(), `{"total":0,"note":"`+noGrantNote+`","sites":[]}`)
		})
	}
}
