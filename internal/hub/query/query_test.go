package query

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// A job has the sites a, b, c and so on. Every other one is in the East, and e has no region.
type job struct {
	record projections.JobRecord
	view   View
}

// These stand for sites that gave no result.
const offline, disabled = "not connected", "disabled"

func answered(texts ...string) job {
	var j job
	for site, text := range texts {
		answer := projections.JobAnswer{Digest: sha256.Sum256([]byte(text)), Outcome: events.Done, Result: mcpwire.Text(text).JSON()}
		if text == offline || text == disabled {
			message := "Site '<site>' is " + text + "."
			answer = projections.JobAnswer{Digest: answer.Digest, Outcome: events.Refused, Message: message}
		}
		index := slices.IndexFunc(j.record.Answers, func(a projections.JobAnswer) bool { return a.Digest == answer.Digest })
		if index < 0 {
			index = len(j.record.Answers)
			j.record.Answers = append(j.record.Answers, answer)
		}
		seen := expr.Site{Label: string(rune('a' + site))}
		if seen.Label != "e" {
			seen.Attributes = map[string]string{"region": []string{"East", "West"}[site%2]}
		}
		j.record.Sites = append(j.record.Sites, projections.JobSite{Label: seen.Label})
		j.record.Visits = slices.Insert(j.record.Visits, 0, projections.SiteAnswer{Site: site, Answer: index})
		j.view.Held = append(j.view.Held, true)
		j.view.Sites = append(j.view.Sites, seen)
	}
	return j
}

func (j job) ask(ctx context.Context, request Request) (*Result, *projections.Refusal) {
	q, refusal := Compile(request)
	if refusal != nil {
		return nil, refusal
	}
	if !q.uses("site") {
		j.view.Sites = nil
	}
	return q.Run(ctx, j.record, j.view)
}

// spell gives the answer to a request in short.
func (j job) spell(t *testing.T, request Request) string {
	result, refusal := j.ask(t.Context(), request)
	if refusal != nil {
		return refusal.Text("")
	}
	var parts []string
	for i, group := range result.Groups {
		shown := group.Result
		if changes := result.Changes(i); changes != nil {
			shown = rawjson.Encode(changes)
		}
		if !request.ShowsValues() || shown == nil {
			shown = rawjson.Value(group.Outcome)
		}
		parts = append(parts, strings.Join(group.Sites, "")+"="+string(shown))
	}
	for _, row := range result.Rows {
		parts = append(parts, row.Site+":"+string(row.Value)+row.Message)
	}
	if result.Stats != nil {
		parts = append(parts, strings.TrimRight(strings.Join(result.Stats.cells(), "/"), "/"))
	}
	for _, set := range result.Sets {
		parts = append(parts, fmt.Sprintf("%s=%d/%s", string(set.Key), set.Count, string(set.Sum)))
	}
	if gaps := result.Skipped; gaps.Count > 0 {
		parts = append(parts, fmt.Sprintf("skipped %d %s: %s", gaps.Count, strings.Join(gaps.Sites, ""), gaps.Reason))
	}
	return strings.Join(append(parts, result.Unused...), " ")
}

func TestAQueryComputesExactlyAndNamesEveryGap(t *testing.T) {
	shops := answered(`{"n":0.1,"v":"4.10"}`, `{"n":0.2,"v":"4.2"}`, `{"n":0.1,"v":"4.10"}`, offline, `{"n":9007199254740993,"v":"4.2"}`)
	mixed := answered(`{"n":2}`, `{"n":"x"}`, `{"n":1}`, `{}`)
	const gap = " skipped 1 d: refused: The site is not connected"
	const advice = `. For each site's message, ask with only the filter outcome != "done"`
	for _, c := range []struct {
		job     job
		request Request
		want    string
	}{
		{shops, Request{}, "ac=done b=done d=refused e=done"},
		{shops, Request{Filter: `data.n < 1`}, "ac=done b=done" + gap},
		{shops, Request{Filter: `outcome != "done"`}, "d=refused"},
		{shops, Request{Filter: `site.attributes.region != "West"`}, "ac=done"},
		{shops, Request{Value: `data.v`}, `ac="4.10" be="4.2"` + gap},
		{shops, Request{Filter: `outcome == "done"`, GroupBy: "/content/0/text/v"}, `ac="4.10" be="4.2"`},
		{shops, Request{Value: `data.n`, Order: Descending}, "e:9007199254740993 b:0.2 a:0.1 c:0.1" + gap},
		{shops, Request{Value: `version(data.v)`, Order: Ascending}, `b:"4.2" e:"4.2" a:"4.10" c:"4.10"` + gap},
		{shops, Request{Filter: `site.label > "c"`, Limit: 1}, `d:Site 'd' is not connected. e:{"n":9007199254740993,"v":"4.2"}`},
		{shops, Request{Value: `data.n`, By: `site.attributes.region`},
			`4/9007199254740993.4/0.1/9007199254740993/2251799813685248.35/0.1/9007199254740993 "East"=2/0.2 "West"=1/0.2 null=1/9007199254740993` + gap},
		{shops, Request{By: `outcome`}, `5 "done"=4/ "refused"=1/`},
		{shops, Request{Filter: `false`, Value: `data.n`, Stats: true}, "0"},
		{answered("1", "1", "1"), Request{Value: `data / 3`, Stats: true},
			"3/1/0.333333333333/0.333333333333/0.333333333333/0.333333333333/0.333333333333"},
		{mixed, Request{Value: `data.n`, Order: Ascending},
			"c:1 a:2 skipped 2 bd: value: it gives text, and a number at most sites (1 site); value: no such key: n (1 site)"},
		{answered(offline), Request{Value: `data.n`, Stats: true}, "0 skipped 1 a: refused: The site is not connected"},
		{shops, Request{Stats: true}, "4" + gap},
		{answered("1", offline), Request{Limit: 1}, "a:1 b:Site 'b' is not connected. skipped 1 b: refused: The site is not connected"},
		{answered(offline, disabled, "1"), Request{Value: `data`}, "c=1 skipped 2 ab: refused" + advice},
		{answered(offline, disabled, `{}`, `{"n":1}`), Request{Value: `data.n`},
			"d=1 skipped 3 abc: refused (2 sites); value: no such key: n (1 site)" + advice},
		{answered(`{"k":"k"}`, `{"k":"a"}`, `{"k":"b"}`, `{"k":"c"}`, `{"k":"d"}`), Request{Value: `data[data.k]`}, `a="k" skipped 4 bcde: ` +
			"value: no such key: a (1 site); value: no such key: b (1 site); no value, for 2 other reasons (2 sites)"},
	} {
		if got := c.job.spell(t, c.request); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.request, got, c.want)
		}
	}
}

func TestIgnoreAndDiffShowOnlyWhatDiffers(t *testing.T) {
	configs := answered(
		`{"at":1,"disks":[{"free":1,"fs":"ext4"}],"ntp":"on"}`, `{"ntp":"on","at":2,"disks":[{"free":2,"fs":"ext4"}]}`,
		`{"at":3,"disks":[{"free":3,"fs":"xfs"}],"dns":null}`, offline)
	const gap = " skipped 1 d: refused: The site is not connected"
	const usual = `ab={"disks":[{"fs":"ext4"}],"ntp":"on"} `
	files := answered("1\n2\n3\n4\n5\n", "1\n2\n3\n4\n5\n", "1\n2\n3\nfour\n5\n")
	for _, c := range []struct {
		job     job
		request Request
		want    string
	}{
		{configs, Request{Ignore: []jsontext.Pointer{"/at", "/disks/*/free", "/typo"}},
			usual + `c={"disks":[{"fs":"xfs"}],"dns":null} d=refused` + gap + " /typo"},
		{configs, Request{Ignore: []jsontext.Pointer{"/structuredContent/at", "/content/0/text/disks/0/free"}, Diff: true},
			usual + `c=[{"path":"/disks/0/fs","from":"ext4","to":"xfs"},{"path":"/ntp","from":"on"},{"path":"/dns","to":null}] d=refused` + gap},
		{files, Request{Diff: true}, `ab="1\n2\n3\n4\n5\n" c=[{"lines":"@@ -3,3 +3,3 @@\n 3\n-4\n+four\n 5\n"}]`},
	} {
		if got := c.job.spell(t, c.request); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.request, got, c.want)
		}
	}
}

func TestAWrongQueryIsRefusedWithItsCause(t *testing.T) {
	shops := answered(`{"sales":{"total":7},"v":"4.10","items":[{"id":1},{"id":2}]}`, offline)
	for want, request := range map[string]Request{
		`filter: write == to compare`:                {Filter: `data.v = 1`},
		`data is {"sales":{"total":7},"v":"4.10",`:   {Value: `data.total`},
		`At a: no such key: total`:                   {Filter: `outcome == "done" && data.total > 1`},
		`"items":[{"id":1},…]`:                       {By: `data.region`},
		`text is compared with a number`:             {Filter: `data.v == 4.1`},
		`it gives text, and stats needs a number`:    {Value: `data.v`, Stats: true},
		`it gives an object, which has no order`:     {Value: `data.sales`, Order: Ascending},
		`convert it with double() or version()`:      {Value: `data.v`, Order: Ascending},
		`order needs a value`:                        {Order: Descending},
		`order must be asc or desc`:                  {Value: `1`, Order: "data.n"},
		`groupBy does not go with value`:             {Value: `1`, GroupBy: "/a"},
		`ignore must be at most 32 JSON Pointers`:    {Ignore: []jsontext.Pointer{"time"}},
		`they do not go with order, limit or stats.`: {Diff: true, Stats: true},
	} {
		_, refusal := shops.ask(t.Context(), request)
		if refusal == nil || refusal.Code != events.ValidationFailed || !strings.Contains(refusal.Text(""), want) {
			t.Errorf("%+v: got %+v, want %q", request, refusal, want)
		} else if strings.Contains(refusal.Message, `"sales"`) {
			t.Errorf("%+v: the message, which is logged, has a site's answer: %s", request, refusal.Message)
		}
	}

	shops.view.Running = true
	if got := shops.spell(t, Request{Value: `data.total`}); !strings.HasPrefix(got, "skipped 2 ab") {
		t.Errorf("while other sites may yet have the value: %s", got)
	}
}

func TestASiteOutsideTheGrantIsOnlyCounted(t *testing.T) {
	shops := answered(`{"secret":1}`, `{"n":2}`)
	shops.view.Held[0] = false
	const gap = "skipped 1 : your role no longer holds the MCP grant there"
	if got := shops.spell(t, Request{Filter: `has(data.secret) || site.label == "a"`}); got != gap {
		t.Errorf("a filter for it gives %s", got)
	}
	if got := shops.spell(t, Request{Value: `data.secret`}); !strings.Contains(got, `At b: no such key: secret. There data is {"n":2}`) {
		t.Errorf("a value that only it has gives %s", got)
	}
}

func TestAnOverseerComputesOverNoResult(t *testing.T) {
	shops := answered(`"secret"`)
	for _, request := range []Request{{Filter: `text == ""`}, {Value: `data`}, {By: `size(result)`}, {GroupBy: "/a"}, {Diff: true}} {
		q, _ := Compile(request)
		_, refusal := q.See(projections.NewState(), Reader{Oversees: true}, &shops.record, time.Now())
		if refusal == nil || refusal.Code != events.PermissionDenied {
			t.Errorf("%+v: got %+v", request, refusal)
		}
	}
	shops.view.NoResults = true
	if got := shops.spell(t, Request{Limit: 1}); got != "a:" {
		t.Errorf("a row is %s", got)
	}
}

func TestEqualAnswersAreEvaluatedOnce(t *testing.T) {
	cost := func(sites int) float64 {
		same := answered(slices.Repeat([]string{`{"n":1}`}, sites)...)
		q, _ := Compile(Request{Filter: `data.n > 1`})
		return testing.AllocsPerRun(3, func() { _, _ = q.Run(t.Context(), same.record, View{Held: same.view.Held}) })
	}
	if one, many := cost(1), cost(1000); many > one+100 {
		t.Errorf("one site takes %v allocations, and a thousand with its answer %v", one, many)
	}
}

func TestAQueryEndsWithItsRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result, refusal := answered("1").ask(ctx, Request{Filter: "true"}); refusal == nil {
		t.Errorf("a cancelled query gave %+v", result)
	}
}

func TestAHistogramHasRoundBinsAndEverySite(t *testing.T) {
	result, _ := answered("-0.3", "0", "0.4", "0.5", "1.5").ask(t.Context(), Request{Value: "data", Stats: true})
	var got []string
	for _, bin := range result.Histogram(4) {
		got = append(got, fmt.Sprintf("%s..%s:%d", string(bin.From), string(bin.To), bin.Count))
	}
	if want := "-0.5..0:1 0..0.5:2 0.5..1:1 1..1.5:1"; strings.Join(got, " ") != want {
		t.Errorf("the bins are %v, not %s", got, want)
	}
}

func TestCSVKeepsNumbersNumbersAndTextText(t *testing.T) {
	request := Request{}.AsTable()
	result, _ := answered("-5", `=cmd|' /C calc'!A0`, `"4.10"`, offline).ask(t.Context(), request)
	var out strings.Builder
	if err := (Table{Rows: result.Rows}).WriteCSV(&out, request); err != nil {
		t.Fatal(err)
	}
	want := "site,outcome,value,message\na,done,-5,\nb,done,'=cmd|' /C calc'!A0,\nc,done,'4.10,\nd,refused,,Site 'd' is not connected.\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
