package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sitehub/events"
	"sitehub/internal/audit/summary"
	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/query"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// rolloutStanding is what the terminal shows of a rollout, from get_job or from the admin API.
type rolloutStanding struct {
	JobID    string                      `json:"jobId"`
	State    events.JobState             `json:"state"`
	Why      string                      `json:"why"`
	Total    int                         `json:"total"`
	Finished int                         `json:"finished"`
	Failures int                         `json:"failures"`
	Fates    map[events.Fate]int         `json:"fates"`
	Stages   []projections.StageProgress `json:"stages"`
	Groups   []fateGroup                 `json:"groups"`
}

type fateGroup struct {
	Fate    events.Fate        `json:"fate"`
	Outcome events.Outcome     `json:"outcome,omitzero"`
	Check   events.CheckResult `json:"check,omitzero"`
	Count   int                `json:"count"`
	Sites   []string           `json:"sites"` // all, or the first
	Message string             `json:"message,omitzero"`
	Result  rawjson.Value      `json:"result,omitzero"`
}

func standingInDetail(detail admin.RolloutDetail) rolloutStanding {
	standing := rolloutStanding{
		JobID: detail.ID, State: detail.State, Why: detail.Why, Total: detail.Total, Finished: detail.Finished,
		Failures: detail.Failures, Fates: detail.Fates, Stages: detail.Stages,
	}
	for _, group := range detail.Groups {
		standing.Groups = append(standing.Groups, fateGroup{
			Fate: group.Fate, Outcome: group.Outcome, Check: group.Check, Count: len(group.Sites), Sites: group.Sites, Message: group.Reason,
		})
	}
	return standing
}

// answerOf calls one of the hub's own tools. A refusal is an error.
func answerOf[Answer any](call toolCaller, tool string, arguments rawjson.Value) (answer Answer, raw rawjson.Value, _ error) {
	whole, err := call(tool, arguments)
	if err != nil {
		return answer, nil, err
	}
	result, err := rawjson.Decode[mcpwire.ToolResult](whole)
	if err != nil {
		return answer, nil, err
	}
	if result.IsError {
		return answer, nil, errors.New(query.Plain(query.Gist(whole)))
	}
	answer, err = rawjson.Decode[Answer](result.StructuredContent)
	return answer, result.StructuredContent, err
}

// getRollout reads a person's own rollout. To wait is to go on until it is settled.
func getRollout(call toolCaller, id string, wait bool) (rolloutStanding, error) {
	get := getJobArguments{JobID: id}
	if wait {
		get.WaitSeconds = 60
	}
	for {
		page, _, err := answerOf[rolloutPage](call, "get_job", rawjson.Encode(get))
		switch {
		case err != nil:
			return rolloutStanding{}, err
		case page.Stages == nil:
			return rolloutStanding{}, fmt.Errorf("%s is not a rollout; `hub call get_job` reads a job", id)
		}
		page.JobID = id
		page.Why, _, _ = strings.Cut(page.Note, "\n") // the rest is for an assistant
		if page.isSettled() {
			return page.withLaterGroups(call)
		}
		if !wait {
			return page.rolloutStanding, nil
		}
	}
}

// A rolloutPage is an answer of get_job.
type rolloutPage struct {
	rolloutStanding
	Note       string `json:"note"`
	NextCursor string `json:"nextCursor"`
}

// withLaterGroups reads on from a first page, since a terminal has room for more than an assistant is given.
func (p rolloutPage) withLaterGroups(call toolCaller) (rolloutStanding, error) {
	const enoughGroups = 100
	for p.NextCursor != "" && len(p.Groups) < enoughGroups {
		next, _, err := answerOf[rolloutPage](call, "get_job", rawjson.Encode(getJobArguments{JobID: p.JobID, Cursor: p.NextCursor}))
		if err != nil {
			return rolloutStanding{}, err
		}
		p.Groups = append(p.Groups, next.Groups...)
		p.NextCursor = next.NextCursor
	}
	return p.rolloutStanding, nil
}

// isSettled reports whether the rollout has ended or is held, with no call under way.
func (s rolloutStanding) isSettled() bool {
	underWay := slices.ContainsFunc(s.Stages, func(stage projections.StageProgress) bool { return stage.UnderWay > 0 })
	return !underWay && s.State != events.JobRunning && s.State != events.JobWaiting
}

// report prints the rollout, and fails unless every site is done.
func (s rolloutStanding) report(format cli.Format) error {
	show := s.print
	if format.JSON {
		show = func() error { return cli.PrintJSON(s) }
	}
	if err := show(); err != nil {
		return err
	}
	if s.State == events.JobDone && s.Failures == 0 && s.Fates[events.FateRan] == s.Total {
		return nil
	}
	if s.State == events.JobPaused || s.State == events.JobHalted {
		cli.Note("To go on: hub rollout resume %[1]s\nTo end it: hub rollout cancel %[1]s", s.JobID)
	}
	return cli.ErrReported
}

func (s rolloutStanding) print() error {
	if err := cli.Table(cli.Format{}, s.Stages, "STAGE\tSITES\tDONE\tFAILED\tSTATE", stageCells); err != nil {
		return err
	}
	cli.Println()
	if err := cli.Table(cli.Format{}, s.Groups, "FATE\tCOUNT\tSITES\tWHY", fateGroup.cells); err != nil {
		return err
	}
	unlisted := s.Total
	for _, group := range s.Groups {
		unlisted -= group.Count
	}
	if unlisted > 0 {
		cli.Printf("Other sites: %d. The console and `replay call` list every one.\n", unlisted)
	}
	cli.Println()
	cli.Println(cli.Safe(s.Why))
	return nil
}

func stageCells(stage projections.StageProgress) []string {
	state := ""
	if stage.Passed {
		state = "passed"
	} else if stage.UnderWay > 0 {
		state = fmt.Sprint(stage.UnderWay, " under way")
	}
	return []string{strconv.Itoa(stage.Number), strconv.Itoa(stage.Size), strconv.Itoa(stage.Done), strconv.Itoa(stage.Failed), state}
}

func (g fateGroup) cells() []string {
	const namedSites, whyBytes = 3, 200
	named := g.Sites[:min(len(g.Sites), namedSites)]
	sites := strings.Join(named, ", ")
	if g.Count > len(named) {
		sites += ", …"
	}
	why := projections.Unnamed(g.Message)
	if g.Outcome == events.ToolError && g.Result != nil {
		why = query.Plain(query.Gist(g.Result))
	}
	why = rawjson.Prefix(strings.Join(strings.Fields(why), " "), whyBytes)
	return []string{summary.Fate(g.Fate, g.Outcome, g.Check), strconv.Itoa(g.Count), sites, why}
}
