package admin

import (
	"fmt"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// manyTools is the most that several assistants take in one list.
const manyTools = 128

// ToolListView is the tool list of one role.
type ToolListView struct {
	Role     string          `json:"role"`
	ToolList events.ToolList `json:"toolList"`
	Tools    int             `json:"tools"` // in its full list, with read-write access
	Warning  string          `json:"warning,omitzero"`
}

// ToolLists describes each role's tool list.
func (a *Admin) ToolLists() []ToolListView {
	return ledger.Get(a.Ledger, func(s *projections.State) (views []ToolListView) {
		for _, role := range s.Roles() {
			views = append(views, a.ViewToolList(s, role))
		}
		return views
	})
}

// ViewToolList describes one role's tool list. Call it inside View.
func (a *Admin) ViewToolList(s *projections.State, role *projections.Role) ToolListView {
	view := ToolListView{Role: role.Name, ToolList: role.ToolList, Tools: a.HubTools + len(a.Ledger.RoleTools(s, role).List)}
	if view.Tools > manyTools && !role.Compact() {
		const warning = "The role %s is listed %d tools, and some assistants take no more than %d. Give it the compact tool list"
		view.Warning = fmt.Sprintf(warning, role.Name, view.Tools, manyTools)
	}
	return view
}
