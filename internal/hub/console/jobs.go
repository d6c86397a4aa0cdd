package console

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/query"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// seesEveryJob reports whether the visitor may follow other people's jobs. Their answers stay hidden.
func (v visit) seesEveryJob() bool { return v.May(operators...) || v.May(auditors...) }

func (c *Console) ownJobs(v visit) map[string]bool {
	own := map[string]bool{}
	c.ledger.View(func(s *projections.State) {
		for _, job := range s.Jobs(v.Person.ID, time.Now()) {
			own[job.ID] = true
		}
	})
	return own
}

func (c *Console) jobs(v visit) (list[admin.JobView], error) {
	jobs, err := c.Admin.Jobs(v.Context())
	if !v.seesEveryJob() {
		own := c.ownJobs(v)
		jobs = slices.DeleteFunc(jobs, func(job admin.JobView) bool { return !own[job.ID] })
	}
	return paged(v, jobs), err
}

type jobView struct {
	admin.JobDetail
	Shown   list[groupView]
	Problem string
}

type groupView struct {
	admin.GroupView
	Labels siteLabels
	Text   string
}

// siteLabels is what may be thousands. Those past the first are one folded text, which is cheap to keep live.
type siteLabels struct {
	First []string
	More  int
	Rest  string
}

// firstLabels keeps to those that the page's search box mentions.
func firstLabels(v visit, labels []string) siteLabels {
	mentions := v.search()
	labels = slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !mentions(label) })
	shown := min(len(labels), 40)
	return siteLabels{labels[:shown], len(labels) - shown, strings.Join(labels[shown:], ", ")}
}

// messageOf words a message that several sites share as the first of them got it.
func messageOf(group admin.GroupView) string {
	if len(group.Sites) == 0 || !strings.Contains(group.Message, projections.AnySite) {
		return group.Message
	}
	first := strings.ReplaceAll(group.Message, projections.AnySite, "'"+group.Sites[0]+"'")
	return first + " Likewise at " + plural(int64(group.Count-1), "other site") + "."
}

const maxShownResult = 4 << 10

func (c *Console) job(v visit) (jobView, error) {
	// Access comes first, because the job's answers may take a lot of reading.
	if !v.seesEveryJob() && !c.ownJobs(v)[v.PathValue("id")] {
		return jobView{}, missing("job", v.PathValue("id"))
	}
	groupBy, mistake := v.field("groupBy"), ""
	if !jsontext.Pointer(groupBy).IsValid() { // the field has to stay while it is being typed
		groupBy, mistake = "", "that is not a JSON Pointer, such as /content/0/text/version"
	}
	detail, err := c.Admin.Job(v.Context(), v.PathValue("id"), v.Person.ID, query.Request{GroupBy: jsontext.Pointer(groupBy)})
	if err != nil {
		return jobView{}, err
	}
	mentions := v.search()
	groups := paged(v, slices.DeleteFunc(detail.Groups, func(g admin.GroupView) bool { return !mentions(g.Sites...) }))
	view := jobView{detail, list[groupView]{Pager: groups.Pager}, mistake}
	for _, group := range groups.Rows {
		group.Message = messageOf(group)
		text := gist(group.Result)
		if len(text) > maxShownResult {
			text = rawjson.Prefix(text, maxShownResult) + "\n… cut here; get_job returns more"
		}
		view.Shown.Rows = append(view.Shown.Rows, groupView{group, firstLabels(v, group.Sites), text})
	}
	return view, nil
}

// gist is a tool's result without its wrapping. A value that groupBy picked has none.
func gist(result rawjson.Value) string {
	unwrapped, _ := rawjson.Decode[mcpwire.ToolResult](result)
	if len(unwrapped.StructuredContent) > 0 {
		result = unwrapped.StructuredContent
	} else if blocks := unwrapped.Content; len(blocks) == 1 && blocks[0].Text != "" {
		return indented(blocks[0].Text)
	}
	return indented(string(result))
}

func (c *Console) cancelJob(v visit) (outcome, error) {
	job, err := c.Admin.CancelJob(v.Context(), v.Cause(), v.PathValue("id"))
	if job.State != events.JobCancelled {
		return outcome{Title: "The job had already ended"}, err
	}
	return outcome{Title: "Job cancelled"}, err
}
