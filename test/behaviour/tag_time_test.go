package behaviour

import (
	"context"
	"slices"
	"testing"
	"time"

	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// walk follows nextSiteCursor to the end, and returns every answer.
func walk(t testing.TB, assistant *rig.Assistant, a *act, tag, cursor string) (answers []tagAnswer) {
	t.Helper()
	for cursor != "" || answers == nil {
		answer := tagged(t, assistant.Call("read", a.from(tag, cursor)))
		if len(answer.Sites) == 0 {
			t.Fatalf("a call reached no site: %+v", answer)
		}
		answers, cursor = append(answers, answer), answer.NextSiteCursor
	}
	return answers
}

func labelsOf(answers []tagAnswer) (labels []string) {
	for _, answer := range answers {
		labels = append(labels, answer.labels()...)
	}
	return labels
}

func TestATagCallAndTime(t *testing.T) {
	t.Parallel()
	const requestTimeout = 10 * time.Second
	east := numbered("east", 6)
	w := newWorld(t, `
settings: {requestTimeoutSeconds: 10}
tags: [Slow, Silent, Dropping]
roles: [{name: Everywhere, mcpTags: [All sites]}]
people: [{name: eve, role: Everywhere}]
sites:
`+entries("East, Slow, Silent, Dropping", east[0])+entries("East", east[1:]...)+entries("Slow", "a-slow")+entries("Silent", "a-silent")+entries("Dropping", "a-dropping"))
	w.embed(w.scripted(), append(east, "a-slow")...)

	w.rule("no site starts after the Request Timeout less five seconds, and siteCursor goes on from there", func(t *testing.T, w *world) {
		t.Parallel()
		a := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			if slices.Contains(east[:4], v.Site) {
				time.Sleep(requestTimeout - 5*time.Second)
			}
			return text("ok")
		})
		first := tagged(t, w.as("ana").Call("read", a.across("East")))
		equal(t, "reached", first.labels(), east[:4])
		equal(t, "ran at", a.sites(), east[:4])
		equal(t, "not reached", first.NotReached, 2)
		equal(t, "the rest", labelsOf(walk(t, w.as("ana"), a, "East", first.NextSiteCursor)), east[4:])
	})
	w.rule("a site whose tool overruns the time that its call allows is refused", func(t *testing.T, w *world) {
		t.Parallel()
		a := w.server.act(func(ctx context.Context, v visit) rawjson.Value {
			if v.Site == "a-slow" {
				<-ctx.Done()
			}
			return text("ok")
		})
		answer := tagged(t, w.as("eve").Call("read", a.across("Slow")))
		equal(t, "outcomes", answer.outcomes(), []string{"a-slow refused", "east-000 done"})
		rig.Contains(t, answer.Sites[0].Message, "Site 'a-slow' gave no answer in time")
	})
	w.rule("a site still silent five seconds later is failed, and the call goes on", func(t *testing.T, w *world) {
		t.Parallel()
		wire := newValve(t, w.URL)
		w.startThrough(wire.url, "a-silent", w.scripted())
		wire.hold(t)
		began := time.Now()
		answer := tagged(t, w.as("eve").Call("read", `{"tag":"Silent"}`))
		equal(t, "outcomes", answer.outcomes(), []string{"a-silent failed", "east-000 done"})
		equal(t, "it had its five seconds", time.Since(began) >= requestTimeout+5*time.Second, true)
	})
	w.rule("a site whose tunnel drops is refused", func(t *testing.T, w *world) {
		t.Parallel()
		site := w.start("a-dropping", w.scripted())
		a := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			if v.Site == site.Label {
				site.Kill()
			}
			return text("ok")
		})
		answer := tagged(t, w.as("eve").Call("read", a.across("Dropping")))
		equal(t, "outcomes", answer.outcomes(), []string{"a-dropping refused", "east-000 done"})
		rig.Contains(t, answer.Sites[0].Message, "lost its connection")
	})
}

func TestATagCallsCursor(t *testing.T) {
	t.Parallel()
	east := numbered("east", 9)
	// With this Request Timeout there is never time for a fifth site.
	w := newWorld(t, `
settings: {requestTimeoutSeconds: 5}
tags: [Moving]
people: [{name: ann, role: Operators}]
sites:
`+entries("East, Moving", east...)+entries("West", "a-west", "b-west", "east-001a"))
	w.embed(w.scripted(), east[0]) // the others are refused, which is to be reached too

	w.rule("the first four sites of each call always run, and sites left out are not among them", func(t *testing.T, w *world) {
		var pages [][]string
		for _, answer := range walk(t, w.as("ana"), w.server.ok(), "All sites", "") {
			pages = append(pages, answer.labels())
		}
		equal(t, "calls", pages, slices.Collect(slices.Chunk(east, 4)))
	})
	w.rule("a cursor holds a label, so sites that come and go shift nothing", func(t *testing.T, w *world) {
		a := w.server.ok()
		cursor := tagged(t, w.as("ana").Call("read", a.across("Moving"))).NextSiteCursor
		w.Apply("sites:\n" + entries("East", east[0], east[1], east[4]))
		equal(t, "the rest", labelsOf(walk(t, w.as("ana"), a, "moving", cursor)), east[5:])
	})
	w.rule("a foreign cursor is validation_failed", func(t *testing.T, w *world) {
		ana, a := w.as("ana"), w.server.ok()
		cursor := tagged(t, ana.Call("read", `{"tag":"East"}`)).NextSiteCursor
		for _, result := range []rig.Result{
			ana.Call("read", a.from("East", "east-004")),
			ana.Call("read", a.from("East", cursor[1:])),
			ana.Call("read", a.from("East", listSites(ana, `{"tag":"East","limit":4}`).NextCursor)),
			ana.Call("read", a.from("All sites", cursor)),
			ana.Call("get_instance_info", a.from("East", cursor)),
			ana.Call("read", `{"site":"east-000","siteCursor":"`+cursor+`"}`),
			w.as("ann").Call("read", a.from("East", cursor)),
		} {
			refused(t, result, "validation_failed", "siteCursor", nothingSent)
		}
		neverRan(t, a)
	})
	w.rule("a tag call is one call towards callsPerMinute", func(t *testing.T, w *world) {
		ann := w.as("ann")
		w.set(admin.Settings{CallsPerMinute: new(1)})
		equal(t, "sites", len(tagged(t, ann.Call("read", `{"tag":"East"}`)).Sites), 4)
	})
}
