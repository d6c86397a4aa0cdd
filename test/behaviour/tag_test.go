package behaviour

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

func TestRunningAToolAcrossATag(t *testing.T) {
	t.Parallel()
	east := numbered("east", 7)
	w := newWorld(t, `
tags: [Mixed, Loan, Unused]
roles: [{name: Everywhere, mcpTags: [All sites]}, {name: Borrowers, mcpTags: [Loan]}]
people: [{name: eve, role: Everywhere}, {name: bo, role: Borrowers}]
sites:
  - {label: off, displayName: Switched Off, tags: [Mixed], enabled: false}
`+entries("East, Loan, Mixed", east[:2]...)+entries("East, Loan", east[2:]...)+entries("West", "a-west", "b-west"))
	w.embed(w.scripted(), east...)
	w.embed(w.scripted()+"tools: {asks: [get_instance_info], confirm: [identify_session]}", "a-west", "b-west")
	done := func(labels ...string) (outcomes []string) {
		for _, label := range labels {
			outcomes = append(outcomes, label+" done")
		}
		return outcomes
	}

	w.rule("a tool that only reads and never asks takes tag in place of site", func(t *testing.T, w *world) {
		listed := tools(t, w.as("ana"))
		for _, tool := range []string{"read", "get_instance_info"} {
			equal(t, tool+"'s arguments", argumentsOf(listed[tool]), []string{"site", "tag", "siteCursor"})
			equal(t, tool+"'s outcomes", tagged(t, w.reading("ana").Call(tool, `{"tag":"East"}`)).outcomes(), done(east...))
		}
	})
	for what, some := range map[string][]string{"a tool that may change something": {"write", "erase"}, "a tool that is never cut": {"get_object", "export_configuration"}} {
		w.rule(what+" takes only site", func(t *testing.T, w *world) {
			ana, a := w.as("ana"), w.server.ok()
			for _, tool := range some {
				equal(t, tool+"'s arguments", argumentsOf(tools(t, ana)[tool]), []string{"site"})
				refused(t, ana.Call(tool, a.across("East")), "validation_failed", tool, nothingSent)
			}
			neverRan(t, a)
		})
	}
	w.rule("tag is matched ignoring case, and the answer gives its name", func(t *testing.T, w *world) {
		equal(t, "tag", tagged(t, w.as("ana").Call("read", `{"tag":" eAST "}`)).Tag, "East")
	})
	w.rule("the built-in All sites reaches every site", func(t *testing.T, w *world) {
		answer := tagged(t, w.as("eve").Call("read", `{"tag":"all SITES"}`))
		equal(t, "tag", answer.Tag, "All sites")
		equal(t, "sites", answer.labels(), slices.Concat([]string{"a-west", "b-west"}, east, []string{"off"}))
	})
	w.rule("sites run in label order, four at a time, and are listed in order however they finish", func(t *testing.T, w *world) {
		gates := map[string]chan struct{}{}
		for _, label := range east {
			gates[label] = make(chan struct{})
		}
		a := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			<-gates[v.Site]
			return text("ok")
		})
		result := begin(t, w.as("ana"), "read", a.across("East"))
		for started := 4; started <= len(east); started++ {
			a.awaitVisits(t, started)
			succeeded(t, w.as("ana").Call("read", `{"site":"east-006"}`)) // time for one too many to arrive
			equal(t, "started", a.sites(), east[:started])
			close(gates[east[started-1]])
		}
		for _, label := range east[:3] {
			close(gates[label])
		}
		equal(t, "outcomes", tagged(t, result()).outcomes(), done(east...))
	})
	w.rule("each site has a statement of its own, and the tool's own arguments", func(t *testing.T, w *world) {
		a, calls := w.server.ok(), map[string]bool{}
		succeeded(t, w.as("ana").Call("read", a.across("East")))
		for _, v := range a.visited() {
			calls[v.Meta.Object(mcpwire.MetaCaller).Text("callId")] = true
			equal(t, "arguments", string(v.Arguments), fmt.Sprintf(`{"act":%d}`, a.number))
		}
		equal(t, "distinct calls", len(calls), len(east))
	})
	w.rule("one tag call never waits for another", func(t *testing.T, w *world) {
		ana := w.as("ana")
		held, release := w.server.holding()
		first := begin(t, ana, "read", held.across("East"))
		held.awaitVisits(t, 4)
		equal(t, "the second", tagged(t, ana.Call("read", `{"tag":"East"}`)).outcomes(), done(east...))
		release()
		equal(t, "the first", tagged(t, first()).outcomes(), done(east...))
	})
	w.rule("a site without the grant is left out, and nothing is sent to it", func(t *testing.T, w *world) {
		a := w.server.ok()
		answer := tagged(t, w.as("ana").Call("read", a.across("All sites")))
		equal(t, "listed", answer.labels(), east)
		equal(t, "ran at", a.sites(), east)
		equal(t, "not reached", answer.NotReached, 0)
	})
	w.rule("a site whose grant is removed while the call runs is not permitted", func(t *testing.T, w *world) {
		a, release := w.server.holding()
		result := begin(t, w.as("bo"), "read", a.across("Loan"))
		a.awaitVisits(t, 4)
		w.Apply("sites:\n" + entries("East", east[2], east[5]))
		release()
		answer := tagged(t, result())
		want := done(east...)
		want[2], want[5] = east[2]+" not permitted", east[5]+" not permitted"
		equal(t, "outcomes", answer.outcomes(), want)
		equal(t, "the answer of the site that had started", answer.Sites[2].Result, nil)
		equal(t, "the site that had not started got the call", slices.Contains(a.sites(), east[5]), false)
	})
	w.rule("a site that asks the person is refused, with advice to run the tool there", func(t *testing.T, w *world) {
		eve := w.as("eve")
		eve.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
			t.Error("the person was asked")
			return rawjson.Value(yes), nil
		}
		asking := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			if v.Site != "a-west" {
				return text("ok")
			}
			return rawjson.Value(`{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Sure?","requestedSchema":{"type":"object"}}}}}`)
		})
		for _, tool := range []string{"read", "get_instance_info", "identify_session"} { // asks unannounced, announced, through the connector
			site := tagged(t, eve.Call(tool, asking.across("All sites"))).Sites[0]
			equal(t, tool, site.Outcome, "refused")
			rig.Contains(t, site.Message, "Site 'a-west'", "Run the tool at that one site instead.")
		}
	})
	w.rule("each site has site, displayName, outcome, and its whole result or a message", func(t *testing.T, w *world) {
		const fine, broken = `{"content":[],"n":9007199254740993}`, `{"content":[{"type":"text","text":"jammed"}],"isError":true}`
		a := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			return rawjson.Value(map[string]string{east[0]: fine, east[1]: broken}[v.Site])
		})
		result := w.as("eve").Call("read", a.across("Mixed"))
		equal(t, "text", succeeded(t, result), string(result.StructuredContent))
		equal(t, "answer", string(result.StructuredContent), `{"tag":"Mixed",`+
			`"counts":{"done":1,"error":1,"not permitted":0,"refused":1,"failed":0},"notReached":0,"sites":[`+
			`{"site":"east-000","displayName":"EAST-000","outcome":"done","result":`+fine+`},`+
			`{"site":"east-001","displayName":"EAST-001","outcome":"error","result":`+broken+`},`+
			`{"site":"off","displayName":"Switched Off","outcome":"refused",`+
			`"message":"Site 'off' does not take this call from the Hub: it is disabled at the Hub. Nothing was sent."}]}`)
	})
	w.rule("an answer with no sites says why, so that it does not read as an all-clear", func(t *testing.T, w *world) {
		for _, tag := range []string{"Unused", "West"} {
			rig.Contains(t, succeeded(t, w.as("ana").Call("read", `{"tag":"`+tag+`"}`)), `"sites":[]`, "ran nowhere")
		}
		equal(t, "with no grant", tagged(t, w.as("bob").Call("read", `{"tag":"East"}`)).Note, noGrantNote)
	})
	w.rule("an assistant that asks for progress is told how many sites have answered", func(t *testing.T, w *world) {
		heard := make(chan struct{})
		a := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			if v.Site != east[0] {
				<-heard
			}
			return text("ok")
		})
		var notices []string
		_, err := w.as("ana").CallTool(t.Context(), mcpclient.Call{Name: "read", Arguments: rawjson.Value(a.across("East")), Progress: func(params rawjson.Object) {
			if notices = append(notices, fmt.Sprintf("%s of %s", params.Get("progress"), params.Get("total"))); len(notices) == 1 {
				close(heard)
			}
		}})
		equal(t, "error", err, nil)
		equal(t, "first notice", notices[0], "1 of 7")
	})
}
