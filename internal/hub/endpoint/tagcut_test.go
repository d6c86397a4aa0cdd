package endpoint

import (
	"fmt"
	"strings"
	"testing"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
	"sitehub/projections"
)

// A cut tag answer is within the cap, has at least four sites' outcomes, and its cursor names the next site.
func FuzzTagAnswerCut(f *testing.F) {
	f.Add(uint16(0), uint8(4), uint8(0), "x")
	f.Add(uint16(0), uint8(4), uint8(0b1111), `"`)
	f.Add(uint16(0), uint8(60), uint8(0b0110), "🙂")
	f.Add(uint16(1000), uint8(40), uint8(0b1110), "\x00")
	f.Add(uint16(7000), uint8(1), uint8(0), `a\`)
	f.Add(uint16(7000), uint8(200), uint8(0b0010), "é")
	f.Fuzz(func(t *testing.T, extra uint16, reached, refusing uint8, filler string) {
		if reached == 0 || filler == "" || len(filler) > 8 {
			t.Skip()
		}
		readCap := 1024 + int(extra)
		a := tagAnswer{
			plan:   projections.TagPlan{Tag: "East", Settings: events.Settings{ReadCapBytes: readCap}},
			cursor: func(label string) string { return "from " + label },
		}
		for i := range int(reached) + 3 {
			a.plan.Sites = append(a.plan.Sites, projections.TagSite{Label: fmt.Sprint("site-", i), DisplayName: strings.Repeat(filler, 50)})
		}
		for i, site := range a.plan.Sites[:reached] {
			result := calllog.Result{Outcome: events.Done, Answer: mcpwire.Text("ok").JSON()}
			if long := strings.Repeat(filler, readCap); refusing>>i&1 == 1 {
				result = calllog.Refused(&projections.Refusal{Message: "The site refused.", Detail: long})
			} else if i == 0 {
				result.Answer = mcpwire.Text(long).JSON()
			}
			a.results = append(a.results, actors.SiteResult{TagSite: site, Result: result})
		}
		all := a.results

		raw := a.result()

		result, err := rawjson.Decode[mcpwire.ToolResult](raw)
		if err != nil || len(raw) > readCap-readcap.Envelope {
			t.Fatalf("%d bytes for a cap of %d (%v): %s", len(raw), readCap, err, raw)
		}
		answer, err := rawjson.Decode[tagJSON]([]byte(result.Content[0].Text))
		kept := len(answer.Sites)
		if err != nil || kept < min(len(all), actors.TagWorkers) || answer.NextSiteCursor != fmt.Sprint("from site-", kept) || answer.NotReached != len(a.plan.Sites)-kept {
			t.Fatalf("%v in %s", err, raw)
		}
		for i, site := range answer.Sites {
			if site.Site != all[i].Label || site.Outcome != all[i].Outcome {
				t.Errorf("site %d is %s, %s", i, site.Site, site.Outcome)
			}
		}
	})
}
