package console

import (
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/manage"
)

type toolsView struct {
	list[admin.ToolView]
	Approving         bool
	Drifting, Waiting int
	ToolLists         []admin.ToolListView
	Chosen            string
	Definitions       list[definitionView]
}

// Version changes when the definitions that are shown, their order or their standing do.
func (t toolsView) Version() string {
	var shown []string
	for _, definition := range t.Definitions.Rows {
		shown = append(shown, definition.ID, definition.Status)
	}
	return digest(shown...)
}

type definitionView struct {
	admin.DefinitionView
	Labels siteLabels
	Base   bool // the others are compared with it
}

// tools lists the catalog or, given a tool, its definitions. The name is in
// the query because ".." is a valid one.
func (c *Console) tools(v visit) (view toolsView, _ error) {
	settings, _ := c.settings(v)
	view.Approving, view.Chosen = settings.ApproveToolChanges, v.parameter("tool")
	if view.Chosen != "" {
		detail, err := c.Admin.Tool(view.Chosen)
		var all []definitionView
		for i, d := range detail.Definitions {
			all = append(all, definitionView{d, firstLabels(v, d.Sites), i == 0})
		}
		view.Definitions = paged(v, all)
		return view, err
	}

	view.ToolLists = c.Admin.ToolLists()
	tools, mentions := c.Admin.Tools(), v.search()
	for _, tool := range tools {
		if view.Waiting += len(tool.Waiting); tool.Definitions > 1 {
			view.Drifting++
		}
	}
	urgency := func(t admin.ToolView) int { return 2*min(len(t.Waiting), 1) + min(t.Definitions-1, 1) }
	slices.SortStableFunc(tools, func(a, b admin.ToolView) int { return urgency(b) - urgency(a) })
	view.list = paged(v, slices.DeleteFunc(tools, func(t admin.ToolView) bool { return !mentions(t.Name) }))
	return view, nil
}

func (c *Console) setApproval(v visit) (outcome, error) {
	approve, title := v.field("do") == "approve", "Approval revoked"
	if approve {
		title = "Definition approved"
	}
	_, err := c.Admin.Change(events.Catalog, v.Cause(), manage.SetApproval(v.PathValue("id"), approve))
	return outcome{Title: title}, err
}
