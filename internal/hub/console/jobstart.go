package console

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/selection"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// A JobStarter makes a call of start_job.
type JobStarter func(ctx context.Context, caller projections.Caller, arguments rawjson.Object) calllog.Result

// JobRoutes returns the handlers that start a job and download its answers.
func (c *Console) JobRoutes(start JobStarter) map[string]http.Handler {
	return map[string]http.Handler{
		"POST /console/jobs":                 c.act(everyone, func(v visit) (outcome, error) { return c.startJob(v, start) }),
		"GET /console/jobs/{id}/answers.csv": c.open(everyone, c.downloadAnswers),
	}
}

// jobChoices is what the form that starts a job offers. A person with no grant has no tools.
type jobChoices struct{ Tools, Tags []string }

func (c *Console) jobChoices(v visit) (choices jobChoices) {
	c.ledger.View(func(s *projections.State) {
		tools := c.ledger.Tools(s, v.Person.ID).List
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			if tools[name].TakesTag() {
				choices.Tools = append(choices.Tools, name)
			}
		}
		scope := s.ScopeOf(v.Person.ID)
		for _, tag := range s.Tags() {
			if tag != projections.AllSites && s.Any(projections.Selector{Scope: scope, Tag: tag}) {
				choices.Tags = append(choices.Tags, tag)
			}
		}
	})
	return choices
}

// jobTime is how long a job from the console may run, besides its wait for sites.
const jobTime = 2 * time.Hour

// startJob makes a read-only token for the job, because every call to a site is
// made with one that can be revoked. Its secret is given to no one.
func (c *Console) startJob(v visit, start JobStarter) (outcome, error) {
	wait, err := v.duration("wait")
	if err != nil {
		return outcome{}, err
	}
	arguments, err := jobArguments(v, wait.Seconds())
	if err != nil {
		return outcome{}, err
	}
	token, err := c.Admin.IssueToken(v.Cause(), manage.TokenRequest{
		Person: v.Person.Name, Access: events.ReadOnly, ExpiresInSeconds: wait.Seconds() + int64(jobTime/time.Second), Vouched: v.Vouched,
		Withheld: true, RepeatKey: v.repeatKey(),
	})
	if err != nil {
		return outcome{}, err
	}
	if earlier := c.jobWithToken(v.Person.ID, token.ID); earlier != "" {
		return outcome{Title: "Job started", Next: path("jobs", earlier)}, nil
	}
	result := start(v.Context(), projections.Caller{Person: v.Person, Token: token.ID, Access: events.ReadOnly}, arguments)
	if result.Refusal != nil {
		_, _ = c.Admin.Change(events.Credentials, v.Cause(), manage.RevokeToken(token.ID)) // failing that, it expires
		return outcome{}, admin.Refused(result.Refusal)
	}
	answer, _ := rawjson.Decode[mcpwire.ToolResult](result.Answer)
	started, _ := rawjson.ParseObject(answer.StructuredContent)
	if note := started.Text("note"); note != "" { // it stays on the list, where the note can be read
		return outcome{Title: "Job started", Detail: "The job has started. " + note}, nil
	}
	return outcome{Title: "Job started", Next: path("jobs", started.Text("jobId"))}, nil
}

// jobWithToken returns the id of the job that a repeated form has already started, or "".
func (c *Console) jobWithToken(personID, tokenID string) string {
	return ledger.Get(c.ledger, func(s *projections.State) string {
		for _, job := range s.Jobs(personID, time.Now()) {
			if job.Token == tokenID {
				return job.ID
			}
		}
		return ""
	})
}

func jobArguments(v visit, waitSeconds int64) (rawjson.Object, error) {
	sites := selection.Selection{Tag: v.field("tag"), Where: v.field("where")}
	if labels := strings.Fields(strings.ReplaceAll(v.field("sites"), ",", " ")); len(labels) > 0 {
		sites.Sites = labels
	}
	if from := v.field("from"); from != "" {
		sites.SitesFrom = &events.SitesFrom{JobID: from, Filter: v.field("fromFilter")}
	}
	arguments, _ := rawjson.ParseObject(rawjson.Encode(sites))
	arguments = arguments.With("tool", rawjson.String(v.field("tool")))
	arguments = arguments.With("waitForSitesSeconds", rawjson.Encode(waitSeconds))
	if v.field("timeoutSeconds") != "" {
		timeout, err := v.number("timeoutSeconds")
		if err != nil {
			return nil, err
		}
		arguments = arguments.With("timeoutSeconds", rawjson.Encode(timeout))
	}
	own := rawjson.Value(v.field("arguments"))
	if len(own) == 0 {
		return arguments, nil
	}
	if own.Kind() != '{' || !own.IsValid() {
		return nil, problem(http.StatusBadRequest, `arguments must be a JSON object, such as {"zone": "lobby"}`)
	}
	return arguments.With("arguments", own), nil
}
