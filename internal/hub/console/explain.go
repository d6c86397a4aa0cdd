package console

import (
	"net/url"

	"sitehub/internal/hub/admin"
	"sitehub/projections"
)

type explainView struct {
	admin.Explanation
	Problem              string
	People, Sites, Tools []string // to suggest
}

const maxSuggestions = 200

func (c *Console) explain(v visit) (view explainView, _ error) {
	c.ledger.View(func(s *projections.State) {
		people := s.People()
		for _, person := range people[:min(len(people), maxSuggestions)] {
			view.People = append(view.People, person.Name)
		}
		for _, tool := range s.ToolsAt(s.Site(v.field("site"))) {
			view.Tools = append(view.Tools, tool.Name())
		}
		for site := range s.Sites("") {
			if view.Sites = append(view.Sites, site.Name); len(view.Sites) == maxSuggestions {
				break
			}
		}
	})
	question := admin.Question{Person: v.field("person"), Site: v.field("site"), Tool: v.field("tool"), Arguments: v.field("arguments")}
	if question.Person == "" || question.Site == "" {
		return view, nil
	}
	var err error
	view.Explanation, err = admin.Explain(c.ledger, question)
	if err != nil {
		view.Problem = err.Error()
	}
	return view, nil
}

type remedyLink struct{ Text, Address string }

// Mend returns the page on which a condition that is not met is mended, or else looked into.
func (e explainView) Mend(cause projections.Cause) remedyLink {
	person := remedyLink{"Open the page of " + e.Person, path("people", e.Person)}
	switch cause {
	case projections.CauseUnknownEvent:
		return remedyLink{"Open Actors", path("actors")}
	case projections.CauseLockdown:
		return remedyLink{"Open License", path("license")}
	case projections.CauseToolNotApproved:
		return remedyLink{"Open the Tool Catalog", path("tools")}
	case projections.CausePersonDisabled, projections.CauseNoRole:
		return person
	case projections.CauseNoGrant, projections.CauseRoleNotMapped, projections.CauseRule:
		if e.Role == "" {
			return person
		}
		if cause != projections.CauseRoleNotMapped {
			return remedyLink{"Open the role " + e.Role, path("roles") + "?role=" + url.QueryEscape(e.Role)}
		}
	}
	return remedyLink{"Open the page of " + e.Site, path("sites", e.Site)}
}
