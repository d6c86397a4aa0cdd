package jobs

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/query"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// computed is an answer of get_job or start_job to a question.
type computed struct {
	page
	query.Table
	JobID   string         `json:"jobId"`
	Matched int            `json:"matched"`
	Skipped choose.Skipped `json:"skipped"`
}

func (c computed) ranking() string {
	var rows []string
	for _, row := range c.Rows {
		rows = append(rows, strings.TrimPrefix(row.Site, "site-000")+"="+string(row.Value))
	}
	return strings.Join(rows, " ")
}

// sales differ at every site: site N has sold N.1.
var sales = answering("sales", func(site string) string {
	number, _ := strconv.Atoi(strings.TrimPrefix(site, "site-"))
	return fmt.Sprintf(`{"at":%q,"total":%d.1,"version":%q,"motto":"only for ana"}`, site, number, versionAt(site))
})

func TestQuestions(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	swarm := hub.Swarm(30, sales)
	hub.Apply(`sites: [{label: site-00029, tags: [West]}]`)
	ana := hub.Assistant("ana")
	ask := func(arguments string) computed {
		return rig.Structured[computed](ana, "start_job", `{"tool":"sales",`+arguments+`}`)
	}
	top := ask(`"tag":"East","value":"data.total","order":"desc","limit":3.0,"stats":true`)
	j := job{t, ana, top.JobID}
	again := func(arguments ...string) computed {
		return rig.Structured[computed](ana, "get_job", j.arguments(arguments...))
	}

	t.Run("one call ranks and sums", func(t *testing.T) {
		expect(t, "the top", top.ranking(), "28=28.1 27=27.1 26=26.1")
		expect(t, "the stats", string(rawjson.Encode(top.Stats)), `{"count":29,"sum":408.9,"min":0.1,"max":28.1,"mean":14.1,"p50":14.1,"p95":27.1}`)
		expect(t, "done", top.Counts[events.Done], 29)
		next := again(`"value":"data.total","order":"desc","limit":2,"stats":true`, cursor(top.NextCursor))
		expect(t, "the next page", next.ranking(), "25=25.1 24=24.1")
		expect(t, "sets", string(rawjson.Encode(again(`"by":"data.version"`).Sets)),
			`[{"key":"2.0","count":27},{"key":"1.9","count":1},{"key":"2.1","count":1}]`)
		differing := ana.Call("get_job", j.arguments(`"ignore":["/at","/total"],"diff":true`))
		rig.Contains(t, differing.Text(), `"sites":["site-00007"],"diff":[{"path":"/version","from":"2.0","to":"1.9"}]`)
	})

	t.Run("a computed page is under 4 KB, and its cursor leads to the rest", func(t *testing.T) {
		const long = `"[site.label, text, text]"`
		for _, question := range []string{`"value":` + long, `"value":"data.total","by":"text"`, `"value":"text + text + text","order":"asc"`} {
			entries, pages := 0, 0
			for arguments := []string{question}; arguments != nil; pages++ {
				raw := ana.Call("get_job", j.arguments(arguments...)).StructuredContent
				if len(raw) > 4000 {
					t.Errorf("%s: a page has %d bytes", question, len(raw))
				}
				got := rig.Decode[computed](t, raw)
				entries += len(got.Groups) + len(got.Sets) + len(got.Rows)
				arguments = nil
				if got.NextCursor != "" {
					arguments = []string{question, cursor(got.NextCursor)}
				}
			}
			expect(t, question+": entries, and whether they were paged", fmt.Sprint(entries, pages > 1), "29 true")
		}
		expect(t, "rows that limit asks for", len(again(`"value":`+long, `"limit":29`).Rows), 29)
		expect(t, "groups without a question, as in release 0.1.0", len(again().Groups), 29)
	})

	t.Run("a wrong question starts no job, and a useless one shows the data", func(t *testing.T) {
		for _, wrong := range []string{`"filter":"data.total = 1"`, `"by":"site.attributes.nope"`, `"where":"site.nope"`, `"sites":[]`} {
			expectRefusal(t, ana.Call("start_job", `{"tool":"sales","tag":"East",`+wrong+`}`), events.ValidationFailed)
		}
		expect(t, "jobs", len(rig.Structured[jobList](ana, "list_jobs", `{}`).Jobs), 1)
		useless := ana.Call("start_job", `{"tool":"sales","tag":"East","value":"data.sum","stats":true}`)
		expectRefusal(t, useless, events.ValidationFailed, "was started", "no such key: sum", `"motto":"only for ana"`)
		if log := rig.Must(t, hub.Replay("events", "--format", "jsonl")); strings.Contains(log, "only for ana") {
			t.Error("the log has a site's answer")
		}
	})

	t.Run("a job runs at the sites that meet all that is given", func(t *testing.T) {
		from := fmt.Sprintf(`"sitesFrom":{"jobId":%q,"filter":"data.total > 5"}`, j.id)
		got := ask(from + `,"sites":["SITE-00004","site-00007","site-00023"],"where":"site.label < 'site-0002'","value":"data.total","limit":9`)
		expect(t, "rows", got.ranking(), "07=7.1")
		rig.Contains(t, ana.Call("list_jobs", `{}`).Text(), `"arguments":{}`, `"sites":["site-00004","site-00007","site-00023"],`+from)
		rig.Contains(t, rig.Must(t, hub.Replay("call", got.JobID)), "job "+j.id+" with data.total > 5", "where site.label < 'site-0002'")
		rig.Contains(t, ask(`"where":"false"`).Note, "ran nowhere")

		ungranted := ana.Call("start_job", `{"tool":"sales","sites":["site-00001","site-00029"]}`)
		unknown := ana.Call("start_job", `{"tool":"sales","sites":["site-00001","site-00099"]}`)
		expectRefusal(t, ungranted, events.NotFound, strings.Replace(unknown.Text(), "00099", "00029", 1))
		expectRefusal(t, hub.Assistant("bob").Call("start_job", `{"tool":"sales",`+from+`}`), events.NotFound, "None of your jobs")
	})

	t.Run("hub call prints CSV and fails a check", func(t *testing.T) {
		call := func(flags ...string) rig.Output {
			return rig.Try(t, hub.Command(append([]string{"call", "--token", hub.Token("ana", events.ReadOnly)}, flags...)...))
		}
		failed := call("--job", "sales", "--where", "true", "--filter", `data.version != "2.0"`, "--value", "data.total", "--csv", "--fail-on", "any-row")
		expect(t, "the CSV", failed.Stdout, "site,outcome,value,message\nsite-00007,done,7.1,\nsite-00023,done,23.1,\n")
		expect(t, "the status", failed.Status, 1)

		hub.Do("settings", "set", "readCapBytes=2048")
		defer hub.Do("settings", "set", "readCapBytes=262144")
		paged := call("get_job", j.arguments(), "--csv", "--fail-on", "refused,failed,skipped")
		expect(t, "lines over several pages", strings.Count(paged.Stdout, "\n"), 30)
		expect(t, "the status of a check that passes", paged.Status, 0)
	})

	t.Run("the admin API computes over outcomes, and not over results", func(t *testing.T) {
		for parameters, want := range map[string]string{"by=outcome": `"by":[{"key":"done","count":29}]`, "value=data.motto": "own person"} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, hub.URL+"/api/v1/jobs/"+j.id+"?"+parameters, nil)
			request.Header.Set("Authorization", "Bearer "+hub.AdminToken())
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			rig.Contains(t, string(body), want)
		}
	})

	t.Run("the grant is judged at each read", func(t *testing.T) {
		hub.Apply(`sites: [{label: site-00028, tags: [West]}]`)
		got := again(`"value":"data.total","order":"desc","limit":3,"stats":true`)
		expect(t, "the top", got.ranking(), "27=27.1 26=26.1 25=25.1")
		expect(t, "the sum", string(got.Stats.Sum), "380.8")
		expect(t, "skipped", fmt.Sprint(got.Skipped.Count, got.Skipped.Sites), "1 []")
	})

	t.Run("a wait for an offline site survives a restart, and the answers outlive it", func(t *testing.T) {
		late := swarm.Sites[1]
		late.Set(rig.Offline)
		rig.Eventually(t, "the site is gone", func() bool { return strings.Contains(ana.Call("list_sites", `{}`).Text(), `"connected":false`) })
		waiting := job{t, ana, ask(`"sites":["site-00000","site-00001"],"waitForSitesSeconds":3600,"expiresInSeconds":1`).JobID}
		waiting.awaitFinished(1)
		hub.Kill()
		hub.Start()
		waiting.assistant = hub.Assistant("ana")
		rig.Contains(t, waiting.get(`"waitSeconds":0.2`).Note, "waits for offline sites until")
		late.Set(rig.Healthy)
		expect(t, "done", waiting.await(events.JobDone).Counts[events.Done], 2)
	})
}

// BenchmarkQuestion times get_job with a filter, an order and stats over answers that all differ.
func BenchmarkQuestion(b *testing.B) {
	const question = `"filter":"data.total > 10 && data.version == '2.0'","value":"data.total","order":"desc","limit":10,"stats":true`
	for _, sites := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(sites), func(b *testing.B) {
			hub := rig.NewHub(b)
			hub.Swarm(sites, sales)
			ana := hub.Assistant("ana")
			var first, after, changed time.Duration
			var answer rig.Result
			timed := func(total *time.Duration, arguments string) {
				began := time.Now()
				answer = ana.Call("get_job", arguments)
				*total += time.Since(began)
				expect(b, "rows", len(rig.Decode[computed](b, answer.StructuredContent).Rows), 10)
			}
			for b.Loop() {
				j := start(b, ana, "sales")
				// Unlike get_job, list_jobs reads no answer into the node's memory.
				rig.Eventually(b, "the job is done", func() bool { return rig.Structured[jobList](ana, "list_jobs", `{}`).Jobs[0].State == events.JobDone })
				timed(&first, j.arguments(question))
				timed(&changed, j.arguments(strings.Replace(question, "> 10", "> 20", 1)))
				timed(&after, j.arguments(question))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*first.Seconds()/float64(b.N), "first-ms")
			b.ReportMetric(1000*after.Seconds()/float64(b.N), "again-ms")
			b.ReportMetric(1000*changed.Seconds()/float64(b.N), "other-question-ms")
			b.ReportMetric(float64(len(answer.Raw)), "bytes")
		})
	}
}
