package readcap

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

func textBlock(text string) string {
	return fmt.Sprintf(`{"type":"text","text":%s}`, rawjson.String(text))
}

func decode(t *testing.T, raw rawjson.Value) (result mcpwire.ToolResult, note string) {
	t.Helper()
	result, err := rawjson.Decode[mcpwire.ToolResult](raw)
	if err != nil {
		t.Fatalf("%v in %s", err, raw)
	}
	return result, result.Content[len(result.Content)-1].Text
}

func TestSmallPartsSurviveALongTextThatFillsTheRest(t *testing.T) {
	const icon, after = `{"type":"image","data":"AAAA"}`, `"isError":true,"novel":1.10,"_meta":{"trace":7,`
	whole := `{"content":[` + textBlock("first") + "," + textBlock(strings.Repeat("x", 5000)) + "," + icon + "," + textBlock("last") + `],"isError":true,"novel":1.10,"_meta":{"trace":7}}`
	cut := Cut(rawjson.Value(whole), 2000)
	result, note := decode(t, cut)
	if len(cut) != 2000-Envelope || len(result.Content) != 4 || result.Content[0].Text != "first" || note != Note(2000, len(whole)) ||
		!bytes.Contains(cut, []byte(`x"},`+icon)) || !bytes.Contains(cut, []byte(after)) {
		t.Errorf("%d bytes: %s", len(cut), cut)
	}
}

func TestALargeImageDoesNotCrowdOutTheTextBeforeIt(t *testing.T) {
	whole := `{"content":[` + textBlock(strings.Repeat("x", 5000)) + `,{"type":"image","data":"` + strings.Repeat("A", 1400) + `"}]}`
	result, note := decode(t, Cut(rawjson.Value(whole), 2000))
	if len(result.Content[0].Text) < 1500 || !strings.HasSuffix(note, "Left out whole: image content.") {
		t.Errorf("got %+v", result)
	}
}

func TestASecondCutKeepsWhatTheFirstSaid(t *testing.T) {
	whole := mcpwire.Structured(map[string]string{"log": strings.Repeat("x", 9000)}).JSON()
	result, note := decode(t, Fit(Cut(whole, 4000), 1000, 4000))
	if want := Note(4000, len(whole)) + " Left out whole: structuredContent."; note != want || len(result.Content) != 2 {
		t.Errorf("%d blocks and the note %q, want 2 and %q", len(result.Content), note, want)
	}
}

// Whatever object a site answers with, it is untouched, or cut to a marked result within the cap.
func FuzzCut(f *testing.F) {
	for _, seed := range []string{
		`{"content":[{"type":"text","text":"…"}]}`,
		`{"content":[{"type":"text","text":"ok","annotations":{"a":"…"}}],"structuredContent":{"a":"…"}}`,
		`{"content":[{"type":"…"},{"type":"resource","resource":{"text":"…"}},7,null],"…":1}`,
		`{"content":"…","isError":"yes","_meta":["…"]}`,
		`{"content":[{"type":"text","text":["…"]},{"type":"text","text":"\ud83d…"}]}`,
		`{"content":[{"type":"text","text":"…"},{"type":"text","text":" Left out whole: …, a, b."}],"_meta":{"sitehub/fullBytes":-1,"sitehub/cut":false}}`,
		"{ \"content\" : [ {\"type\":\"text\",\"text\":\"\xff…\"} ] }",
	} {
		for _, filler := range []string{"x", "🙂", `\"`, `\u0000`} {
			f.Add(seed, filler, uint16(0))
		}
	}
	f.Fuzz(func(t *testing.T, pattern, filler string, extra uint16) {
		if len(filler) > 8 || len(pattern) > 2000 {
			t.Skip()
		}
		whole, readCap := rawjson.Value(strings.ReplaceAll(pattern, "…", strings.Repeat(filler, 1100))), 1024+int(extra)
		if _, err := rawjson.ParseObject(whole); err != nil {
			t.Skip()
		}
		cut := Cut(whole, readCap)
		if len(whole) <= readCap {
			if !bytes.Equal(cut, whole) {
				t.Fatalf("an answer within the cap became %s", cut)
			}
			return
		}
		members, err := rawjson.ParseObject(cut)
		blocks, _ := rawjson.Decode[[]rawjson.Value](members.Get("content"))
		if err != nil || len(cut) > readCap-Envelope || !members.Object("_meta").IsTrue(MetaCut) || !bytes.Contains(blocks[len(blocks)-1], []byte("Read Cap")) {
			t.Fatalf("%d bytes for a cap of %d (%v): %s", len(cut), readCap, err, cut)
		}
	})
}

// A text is cut to a prefix that ends on a character, and no more is lost than has to be.
func FuzzCutText(f *testing.F) {
	for _, seed := range []string{"x", "é", "🙂", "a🙂\"", "\n", "\x01", "<\u2028>"} {
		for extra := range uint8(4) {
			f.Add(seed, extra)
		}
	}
	f.Fuzz(func(t *testing.T, unit string, extra uint8) {
		if unit = strings.ToValidUTF8(unit, ""); unit == "" || len(unit) > 20 {
			t.Skip()
		}
		text, readCap := strings.Repeat(unit, 2000), 1024+int(extra)
		cut := Cut(mcpwire.Text(text).JSON(), readCap)
		result, _ := decode(t, cut)
		const longestEscape = len(`\u0001`)
		if spare := readCap - Envelope - len(cut); !cut.IsValid() || !strings.HasPrefix(text, result.Content[0].Text) || spare < 0 || spare >= longestEscape {
			t.Fatalf("%d bytes to spare in %s", spare, cut)
		}
	})
}
