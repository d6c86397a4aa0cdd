package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/when"
	"sitehub/projections"
)

type past struct {
	At when.Moment `placeholder:"TIME" help:"An RFC 3339 time, a date (its end, in UTC), or a duration ago. Now by default."`
	cli.Format
}

// moment is the one asked about. The end of today has not come yet.
func (p past) moment() time.Time {
	if now := time.Now(); p.At.IsZero() || p.At.Last.After(now) {
		return now
	}
	return p.At.Last
}

// ask folds the log up to the moment, and hands the state to a question.
func (p past) ask(ctx context.Context, replay *commands, question func(*projections.State) error) error {
	return replay.readHeld(ctx, func(log *record) error {
		state, err := audit.StateAt(ctx, log, p.At.Last)
		if err != nil {
			return err
		}
		if err := log.warnOfPruning(ctx, p.moment()); err != nil {
			return err
		}
		state.PassTime(p.moment())
		if !p.At.IsZero() {
			cli.Note("As of %s:", p.moment().UTC().Format(time.RFC3339))
		}
		return question(state)
	})
}

type sitesCommand struct {
	Person string `required:"" help:"The person's name at that time."`
	past
}

func (c *sitesCommand) Run(ctx context.Context, replay *commands) error {
	return c.ask(ctx, replay, func(state *projections.State) error {
		person := state.Person(c.Person)
		switch {
		case person == nil:
			return fmt.Errorf("the hub had no person %q at that time", c.Person)
		case !person.Enabled:
			return errors.New(person.Name + " was disabled at that time, so the hub would have refused their token")
		case person.Ended:
			ended := when.EndText(person.Until)
			return fmt.Errorf("the access of %s had ended on %s, so the hub would have refused their token", person.Name, ended)
		}
		var answer struct {
			Sites []projections.ListedSite `json:"sites"`
			Total int                      `json:"total"`
			Note  string                   `json:"note,omitzero"`
		}
		for query := (projections.SiteQuery{Limit: state.Settings.MaxPageSize}); ; {
			page, _ := state.ListSites(person.ID, query) // only a tag can be refused
			answer.Sites = append(answer.Sites, page.Sites...)
			answer.Total = page.Total
			answer.Note = page.Note
			if query.From = page.Next; query.From == "" {
				break
			}
		}
		if c.JSON {
			return cli.PrintJSON(answer)
		} else if answer.Note != "" {
			defer cli.Note("%s", answer.Note)
		}
		const headings = "SITE\tNAME\tTAGS\tCONNECTED\tTAKES CALLS\tREASON\tATTRIBUTES"
		return cli.Table(c.Format, answer.Sites, headings, func(s projections.ListedSite) []string {
			return []string{
				s.Site, s.DisplayName, strings.Join(s.Tags, ", "), cli.YesNo(s.Connected), cli.YesNo(s.TakesMCPCalls), s.Reason,
				cli.Pairs(s.Attributes),
			}
		})
	})
}

type whoCommand struct {
	Site      string `required:"" help:"The site's label at that time, or its identifier."`
	Tool      string `placeholder:"NAME" help:"Ask who could call this tool, and by which rule."`
	Arguments string `placeholder:"JSON" help:"With --tool: the arguments of the call."`
	past
}

func (c *whoCommand) Run(ctx context.Context, replay *commands) error {
	tool := strings.TrimSpace(c.Tool)
	arguments, err := projections.ReadArguments(tool, c.Arguments)
	if err != nil {
		return cli.UsageError(err.Error())
	}
	return c.ask(ctx, replay, func(state *projections.State) error {
		site := cmp.Or(state.Site(c.Site), state.SiteByID(c.Site))
		if site == nil {
			return fmt.Errorf("the hub had no site %q at that time", c.Site)
		}
		headings := "PERSON\tROLE\tTAG\tGRANTED BY\tSITE ROLE\tCOULD CALL\tWHY NOT"
		if tool != "" {
			headings += "\tHUB RULES\tSITE RULES"
		}
		holders := audit.Holders(state, site, tool, arguments, c.moment())
		return cli.Table(c.Format, holders, headings, func(h audit.Holder) []string {
			cells := []string{h.Person, h.Role, h.Tag, fmt.Sprint("directory revision ", h.Revision), h.SiteRole, cli.YesNo(h.CanCall), h.Reason}
			if tool != "" {
				cells = append(cells, h.Ruling.Describe(), h.SiteRuling.Describe())
			}
			return cells
		})
	})
}
