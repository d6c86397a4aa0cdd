package behaviour

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func TestTheReadCap(t *testing.T) {
	t.Parallel()
	const readCap = 8000
	east := numbered("east", 10)
	w := newWorld(t, "settings: {readCapBytes: 8000}\nsites:\n"+entries("East", east...))
	w.embed(w.scripted(), east...)
	ofSize := func(bytes int) rawjson.Value { return text(strings.Repeat("x", bytes-len(text("")))) }
	cut := func(t *testing.T, result rig.Result, within int) (note string) {
		t.Helper()
		if len(result.Raw) > within || !object(t, result.Meta).IsTrue("sitehub/cut") {
			t.Fatalf("want a cut result of at most %d bytes, got %d: %.1500s", within, len(result.Raw), result.Raw)
		}
		note = result.Content[len(result.Content)-1].Text
		rig.Contains(t, note, "Read Cap", fmt.Sprint(within))
		return note
	}

	w.rule("it counts the bytes of the result's JSON", func(t *testing.T, w *world) {
		equal(t, "_meta at the cap", w.as("ana").Call("read", w.server.answering(ofSize(readCap)).at(east[0])).Meta, nil)
		cut(t, w.as("ana").Call("read", w.server.answering(ofSize(readCap+1)).at(east[0])), readCap)
	})
	w.rule("a cut answer is within it, ends on a character, and gives the full size", func(t *testing.T, w *world) {
		whole := strings.Repeat("é🙂\"", 5000)
		result := w.as("ana").Call("read", w.server.answering(text(whole)).at(east[0]))
		rig.Contains(t, cut(t, result, readCap), fmt.Sprint(len(text(whole)), " bytes"))
		if kept := result.Content[0].Text; !strings.HasPrefix(whole, kept) || len(result.Raw) < readCap*9/10 || !result.Raw.IsValid() {
			t.Errorf("kept %d bytes: %q", len(kept), kept)
		}
	})
	w.rule("images and structuredContent are kept or dropped whole, and the note names them", func(t *testing.T, w *world) {
		const icon = `{"type":"image","mimeType":"image/png","data":"AAAA"}`
		big := strings.Repeat("A", readCap)
		answer := `{"content":[` + icon + `,{"type":"audio","mimeType":"audio/wav","data":"` + big + `"}],"structuredContent":{"all":"` + big + `"},"isError":true}`
		result := w.as("ana").Call("read", w.server.answering(rawjson.Value(answer)).at(east[0]))
		rig.Contains(t, cut(t, result, readCap), "audio", "structuredContent")
		rig.Contains(t, string(result.Raw), icon, `"isError":true`)
		equal(t, "blocks and structuredContent", []int{len(result.Content), len(result.StructuredContent)}, []int{2, 0})
	})
	w.rule("get_object and export_configuration are never cut", func(t *testing.T, w *world) {
		whole := strings.Repeat("x", 10*readCap)
		for _, tool := range []string{"get_object", "export_configuration"} {
			equal(t, tool, succeeded(t, w.as("ana").Call(tool, w.server.answering(text(whole)).at(east[0]))), whole)
		}
	})
	w.rule("no site starts once the answers gathered reach it, and those under way are kept", func(t *testing.T, w *world) {
		a := w.server.answering(ofSize(readCap / 5))
		answers := walk(t, w.as("ana"), a, "East", "")
		equal(t, "sites, over all the calls", labelsOf(answers), east)
		equal(t, "ran at", a.sites(), east)
		// The fifth answer reaches the cap, with three more under way.
		equal(t, "sites of the first call", answers[0].labels(), east[:8])
		for _, site := range answers[0].Sites {
			equal(t, site.Site+"'s result", site.Result, ofSize(readCap/5))
		}
	})
	w.rule("an answer whose first four sites alone pass it is cut, and keeps every outcome and its cursor", func(t *testing.T, w *world) {
		a := w.server.answering(ofSize(3 * readCap))
		result := w.as("ana").Call("read", a.across("East"))
		cut(t, result, readCap)
		answer := tagged(t, result)
		equal(t, "outcomes", answer.outcomes(), []string{"east-000 done", "east-001 done", "east-002 done", "east-003 done"})
		for _, site := range answer.Sites {
			rig.Contains(t, string(site.Result), "xxxx", fmt.Sprint(3*readCap, " bytes"))
		}
		equal(t, "the rest", labelsOf(walk(t, w.as("ana"), a, "East", answer.NextSiteCursor)), east[4:])
	})
	w.rule("a small answer beside large ones stays whole, and they share what it leaves", func(t *testing.T, w *world) {
		a := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			if v.Site == east[0] {
				return ofSize(3 * readCap)
			}
			return text("ok")
		})
		result := w.as("ana").Call("read", a.across("East"))
		cut(t, result, readCap)
		answer := tagged(t, result)
		equal(t, "the small one", answer.Sites[1].Result, text("ok"))
		equal(t, "the large one has its share", len(answer.Sites[0].Result) > readCap/5, true)
	})
	w.rule("the least cap still holds four sites' outcomes", func(t *testing.T, w *world) {
		w.set(admin.Settings{ReadCapBytes: new(1024)})
		result := w.as("ana").Call("read", w.server.answering(ofSize(readCap)).across("East"))
		cut(t, result, 1024)
		equal(t, "sites", tagged(t, result).labels(), east[:4])
	})
}
