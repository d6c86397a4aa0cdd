package endpoint

import (
	"context"
	"math"
	"strings"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/query"
	"sitehub/internal/hub/selection"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// selectionProperties are the members of a selection.Selection.
const selectionProperties = `"tag":{"type":"string","description":"Sites with this tag. \"All sites\" is every site."},
	"where":{"type":"string","description":"CEL over site, as in list_sites: site.attributes.region == \"East\" && !(\"Pilot\" in site.tags)"},
	"sites":{"type":"array","items":{"type":"string"},"description":"Labels."},
	"sitesFrom":{"type":"object","properties":{"jobId":{"type":"string"},"filter":{"type":"string"}},"required":["jobId"],
		"description":"The sites of an earlier job that pass a get_job filter, such as outcome != \"done\"."}`

func init() {
	own("start_job", ownTool{
		title: "Start a job",
		description: "Asks many sites one question. Runs a tool that takes `tag` at the sites that meet all of tag, where, sites and " +
			"sitesFrom; give at least one. With waitSeconds or any other argument of get_job, which explains them, it waits and answers " +
			"as get_job does, so the Hub does the filtering and arithmetic. The top ten and the total: " +
			`{"tool":"get_sales","tag":"All sites","value":"data.total","order":"desc","limit":10,"stats":true}. ` +
			"If the state is still running, go on with get_job.",
		properties: `{"tool":{"type":"string"},
			"arguments":{"type":"object","description":"The tool's own, without site or tag."},` + selectionProperties + `,
			"waitForSitesSeconds":{"type":"integer","minimum":0,"maximum":86400,"description":"Wait this long for sites that are offline."},
			"concurrency":{"type":"integer","minimum":1,"maximum":256,"description":"Sites at a time: 64 by default."},
			"timeoutSeconds":{"type":"integer","minimum":1,"maximum":3600,"description":"For each site, if the tool needs more than a minute."},
			"expiresInSeconds":{"type":"integer","minimum":1,"maximum":86400,"description":"How long answers are kept: a day by default."},
			"waitSeconds":{"type":"integer","minimum":0},"filter":{"type":"string"},"value":{"type":"string"},
			"order":{"type":"string","enum":["asc","desc"]},"limit":{"type":"integer","minimum":1},"stats":{"type":"boolean"},
			"by":{"type":"string"},"ignore":{"type":"array","items":{"type":"string"}},"diff":{"type":"boolean"},"groupBy":{"type":"string"}}`,
		required: []string{"tool"},
	}, startJob)
}

type startArguments struct {
	Tool      string        `json:"tool"`
	Arguments rawjson.Value `json:"arguments"`
	selection.Selection
	WaitForSitesSeconds int  `json:"waitForSitesSeconds"`
	Concurrency         *int `json:"concurrency"`
	ExpiresInSeconds    *int `json:"expiresInSeconds"`
	TimeoutSeconds      *int `json:"timeoutSeconds"`

	WaitSeconds *float64 `json:"waitSeconds"`
	queryArguments
}

type startAnswer struct {
	JobID string `json:"jobId"`
	Total int    `json:"total"`
	Note  string `json:"note,omitzero"`
}

// StartJob is a call of start_job from the console. It is judged, paced and logged as an assistant's is.
func (e *Endpoint) StartJob(ctx context.Context, caller projections.Caller, arguments rawjson.Object) calllog.Result {
	call := projections.Call{Caller: caller, Tool: "start_job", Arguments: arguments}
	routed := routedCall{Call: call, own: new(ownTools[call.Tool])}
	return e.run(ctx, e.begin(routed, false), routed, actors.Assistant{})
}

// startJob answers with a startAnswer, or with a jobJSON if it is asked for the job's answers.
func startJob(c ownCall, arguments startArguments) (rawjson.Value, *projections.Refusal) {
	q, refusal := c.checkQuestion(arguments)
	if refusal != nil {
		return nil, refusal
	}
	started, refusal := c.launch(arguments)
	if refusal != nil {
		return nil, refusal
	}
	var wait float64
	if arguments.WaitSeconds != nil {
		wait = *arguments.WaitSeconds
	} else if q.Computes() || q.GroupBy != "" {
		wait = math.Inf(1) // whoever asks a question wants its answer
	}
	if wait == 0 {
		return rawjson.Encode(started), nil
	}

	answer, refusal := c.answerOfJob(q, jobReading{jobID: started.JobID, waitSeconds: wait, started: &started})
	if refusal != nil {
		refusal.Message = "Job " + started.JobID + " was started, and get_job reads it without calling the sites again; but " + refusal.Message
		return nil, refusal
	}
	return rawjson.Encode(answer), nil
}

// checkQuestion finds what is wrong with the arguments of get_job, before any site is called.
func (c ownCall) checkQuestion(arguments startArguments) (*query.Query, *projections.Refusal) {
	if arguments.WaitSeconds != nil && *arguments.WaitSeconds < 0 {
		return nil, projections.Unsent(events.ValidationFailed, "waitSeconds must be 0 or more.")
	}
	q, refusal := arguments.compile()
	if refusal != nil {
		return nil, refusal
	}
	return q, ledger.Get(c.Ledger, func(s *projections.State) *projections.Refusal { return q.Check(s, s.ScopeOf(c.Caller.Person.ID)) })
}

func (c ownCall) launch(arguments startArguments) (startAnswer, *projections.Refusal) {
	call, refusal := c.callOfMany(arguments.Tool, arguments.Arguments, arguments.TimeoutSeconds)
	if refusal != nil {
		return startAnswer{}, refusal
	}
	started, refusal := arguments.limits()
	if refusal != nil {
		return startAnswer{}, refusal
	}
	chosen, refusal, err := arguments.Resolve(c.ctx, c.Ledger, c.Jobs, c.Caller.Person.ID)
	if err != nil {
		return startAnswer{}, c.storeFailed(err)
	} else if refusal != nil {
		return startAnswer{}, refusal
	}
	plan, refusal := ledger.Get2(c.Ledger, func(s *projections.State) (projections.JobPlan, *projections.Refusal) {
		return s.PlanJobAt(call, chosen.Tag, chosen.Labels, c.Ledger.Tools(s, c.Caller.Person.ID).List, time.Now())
	})
	if refusal != nil {
		return startAnswer{}, refusal
	}

	asked := c.Calls.Begin(call) // as the log shows the tool's own arguments
	asked.ID = c.entry.ID
	asked.Request.Tag = plan.Tag
	asked.Request.Role = c.entry.Request.Role
	asked.Request.DirectoryRevision = c.entry.Request.DirectoryRevision
	started.Call = asked.Call
	started.Request = asked.Request
	started.Token = c.Caller.Token
	started.Selection = &chosen.Logged
	started.Total = len(plan.Sites)
	started.Run = c.Run
	record := projections.JobRecord{Arguments: call.Arguments.JSON(), Meta: c.assistant.Meta, Sites: plan.Sites}
	refusal, err = c.startRecorded(call, started, record)
	if err != nil {
		c.Logger.Error("a job could not be started", "job", asked.ID, "error", err)
		refusal = projections.Refuse(events.InternalError, "The Hub cannot write its event log; list_jobs will show whether the job started.")
	}
	return startAnswer{asked.ID, len(plan.Sites), sentences(append(chosen.Notes, plan.Note)...)}, refusal
}

func sentences(some ...string) string {
	return strings.Join(strings.Fields(strings.Join(some, " ")), " ")
}

// callOfMany returns the call that each site of a job or rollout is to get.
func (c ownCall) callOfMany(tool string, arguments rawjson.Value, timeoutSeconds *int) (call projections.Call, refusal *projections.Refusal) {
	call = projections.Call{Caller: c.Caller, Tool: tool}
	if !rawjson.IsAbsent(arguments) {
		var err error
		if call.Arguments, err = rawjson.ParseObject(arguments); err != nil {
			return call, projections.Unsent(events.ValidationFailed, "arguments must be a JSON object.")
		}
	}
	call = c.resolve(call)
	_, isOwn := ledger.Get2(c.Ledger, func(s *projections.State) (ownTool, bool) {
		return ownToolNamed(s, c.Caller.Person.ID, call.Tool)
	})
	if isOwn {
		const message = "%s is answered by the Hub itself; a job runs a site tool that takes tag, and a rollout any site tool."
		return call, projections.Unsent(events.ValidationFailed, message, call.Tool)
	}
	call.TimeoutSeconds, refusal = within("timeoutSeconds", timeoutSeconds, 0, int(statement.LongestCall/time.Second))
	return call, refusal
}

// limits returns the job's event with its concurrency and its times.
func (a startArguments) limits() (started events.JobStarted, refusal *projections.Refusal) {
	const day = int(projections.JobLife / time.Second)
	if a.WaitForSitesSeconds < 0 || a.WaitForSitesSeconds > day {
		return started, projections.Unsent(events.ValidationFailed, "waitForSitesSeconds must be 0 to %d.", day)
	}
	started.Concurrency, refusal = within("concurrency", a.Concurrency, projections.DefaultJobWorkers, projections.MaxJobWorkers)
	if refusal != nil {
		return started, refusal
	}
	kept, refusal := within("expiresInSeconds", a.ExpiresInSeconds, day, day)
	started.WaitForSitesSeconds = a.WaitForSitesSeconds
	started.LifeSeconds = a.WaitForSitesSeconds + kept // the answers outlive the wait
	return started, refusal
}

// within returns an optional argument that must be 1 to most.
func within(name string, given *int, byDefault, most int) (int, *projections.Refusal) {
	if given == nil {
		return byDefault, nil
	} else if *given < 1 || *given > most {
		return 0, projections.Unsent(events.ValidationFailed, "%s must be 1 to %d.", name, most)
	}
	return *given, nil
}
