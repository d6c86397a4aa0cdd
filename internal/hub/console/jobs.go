package console

import (
	"net/http"
	"slices"
	"strings"
	"time"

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

type jobsView struct {
	list[admin.JobView]
	Form jobForm
}

// A jobForm starts a job, at the sites of another if it has From.
type jobForm struct {
	jobChoices
	From, Filter string
}

func (c *Console) jobs(v visit) (jobsView, error) {
	jobs, err := c.Admin.Jobs(v.Context())
	if !v.seesEveryJob() {
		own := c.ownJobs(v)
		jobs = slices.DeleteFunc(jobs, func(job admin.JobView) bool { return !own[job.ID] })
	}
	return jobsView{paged(v, jobs), jobForm{jobChoices: c.jobChoices(v)}}, err
}

type jobView struct {
	admin.JobDetail
	Shown    list[groupView]
	Computed computedView
	Problem  string
	Download string // the address of the same answer as CSV
	Form     jobForm
}

type groupView struct {
	admin.GroupView
	Labels siteLabels
	Text   string
	IsDiff bool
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

func (c *Console) readJob(v visit, request query.Request) (admin.JobDetail, error) {
	// Access comes first, because the job's answers may take a lot of reading.
	if !v.seesEveryJob() && !c.ownJobs(v)[v.PathValue("id")] {
		return admin.JobDetail{}, missing("job", v.PathValue("id"))
	}
	return c.Admin.Job(v.Context(), v.PathValue("id"), v.Person.ID, request)
}

func (c *Console) job(v visit) (view jobView, _ error) {
	request, err := jobRequest(v)
	if err == nil {
		view.JobDetail, err = c.readJob(v, request)
	}
	if mistake, expected := admin.ProblemOf(err); expected && mistake.Status != http.StatusNotFound {
		view.Problem = mistake.Message // the controls have to stay while they are being typed in
		view.JobDetail, err = c.readJob(v, query.Request{})
		return view, err
	}
	if err != nil || view.Result == nil {
		return view, err
	}
	view.Download = path("jobs", view.ID, "answers.csv") + "?" + v.URL.Query().Encode()
	if view.Own {
		view.Form = jobForm{c.jobChoices(v), view.ID, request.Filter}
	}
	result := *view.Result
	result.Request.Limit = request.Limit // a Result is shared by every limit
	view.Computed = computed(v, &result)
	view.Shown = shownGroups(v, view.JobDetail)
	return view, nil
}

func shownGroups(v visit, detail admin.JobDetail) list[groupView] {
	mentions := v.search()
	var found []int
	for index, group := range detail.Groups {
		if mentions(group.Sites...) || v.field("q") == "" {
			found = append(found, index)
		}
	}
	indexes := paged(v, found)
	shown := list[groupView]{Pager: indexes.Pager}
	for _, index := range indexes.Rows {
		group := groupView{GroupView: detail.Groups[index], Labels: firstLabels(v, detail.Groups[index].Sites)}
		group.Message = messageOf(group.GroupView)
		switch changes := detail.Result.Changes(index); {
		case changes != nil:
			group.Text = changesText(changes)
			group.IsDiff = true
		case detail.Result.Request.ShowsValues():
			group.Text = indented(query.Plain(group.Result))
		default:
			group.Text = gist(group.Result)
		}
		group.Text = cutToShow(group.Text)
		shown.Rows = append(shown.Rows, group)
	}
	return shown
}

func cutToShow(text string) string {
	if len(text) > maxShownResult {
		return rawjson.Prefix(text, maxShownResult) + "\n… cut here; get_job returns more"
	}
	return text
}

// gist is a tool's result without its wrapping.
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
