package admin

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/spreadsheet"
	"sitehub/projections"
)

// A Selection is the sites at which an expression holds.
type Selection struct {
	Sites   []SiteView     `json:"sites"`
	Skipped choose.Skipped `json:"skipped,omitzero"`
}

func (a *Admin) selectSites(r Request) (Selection, error) {
	options, err := optionsOf(r, []string{"where"})
	if err != nil {
		return Selection{}, err
	}
	choice, refusal := choose.Sites(r.Context(), a.Ledger, options.Get("where"), choose.Everywhere)
	if refusal != nil {
		return Selection{}, invalid("%s", refusal.Message)
	}
	selection := Selection{Skipped: choice.Skipped}
	a.Ledger.View(func(s *projections.State) {
		survey := s.Survey(time.Now())
		for site := range s.Select(projections.Selector{Scope: projections.WholeHub, Labels: choice.Labels}) {
			selection.Sites = append(selection.Sites, ViewSite(survey, site))
		}
	})
	return selection, nil
}

// importSites takes the file itself, so that every client has it read in the same way.
func (a *Admin) importSites(r Request) (Changes, error) {
	options, err := optionsOf(r, []string{"labelColumn", "nameColumn", "sheet", "dryRun"}, "tagColumn")
	if err != nil {
		return Changes{}, err
	}
	dryRun, err := strconv.ParseBool(cmp.Or(options.Get("dryRun"), "false"))
	if err != nil || options.Has("dryRun") && options.Get("dryRun") == "" {
		return Changes{}, invalid("dryRun is true or false")
	}
	file, err := io.ReadAll(r.Body)
	if err != nil {
		return Changes{}, err
	}
	list, err := spreadsheet.Read(file, spreadsheet.Layout{
		Sheet: options.Get("sheet"),
		Label: options.Get("labelColumn"),
		Name:  options.Get("nameColumn"),
		Tags:  options["tagColumn"],
	})
	if err != nil {
		return Changes{}, invalid("%v", err)
	}
	if dryRun {
		return a.Preview(manage.Import(list.Sites))
	}
	return a.Change(events.Directory, r.Caller.Cause(), manage.Import(list.Sites))
}

// optionsOf refuses an option that it does not know, since a mistyped one would widen what the request does.
func optionsOf(r Request, single []string, repeatable ...string) (url.Values, error) {
	options, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, invalid("the options cannot be read: %v", err)
	}
	for name, values := range options {
		switch {
		case slices.Contains(repeatable, name):
		case !slices.Contains(single, name):
			return nil, invalid("there is no option %.100q; the options are %s", name, strings.Join(slices.Concat(single, repeatable), ", "))
		case len(values) > 1:
			return nil, invalid("%s is given more than once, and takes one value", name)
		}
	}
	return options, nil
}
