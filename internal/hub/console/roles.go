package console

import (
	"net/url"

	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

type rolesView struct {
	Roles  []roleRow
	Chosen *roleDetail
}

type roleRow struct {
	Name           string
	People, Grants int
}

type roleDetail struct {
	roleRow
	Access list[tagAccess]
	// Sites is how many the grants cover, and Unmapped how many of those have no Role Map entry for the role.
	Sites, Unmapped int
	Tools           admin.ToolListView
	Rules           rulesView
}

type tagAccess struct {
	admin.TagView
	Granted bool // even if the grant has ended
	projections.End
}

func (c *Console) roles(v visit) (rolesView, error) {
	return ledger.Get2(c.ledger, func(s *projections.State) (view rolesView, _ error) {
		members := map[string]int{}
		for _, person := range s.People() {
			members[person.Role]++
		}
		wanted := s.Role(v.field("role"))
		if wanted == nil && v.field("role") != "" {
			return view, missing("role", v.field("role"))
		}
		for _, role := range s.Roles() {
			row := roleRow{role.Name, members[role.Name], len(role.Grants)}
			if view.Roles = append(view.Roles, row); role == wanted || wanted == nil && view.Chosen == nil {
				view.Chosen = viewRole(s, v, role, row)
				view.Chosen.Tools = c.Admin.ViewToolList(s, role)
			}
		}
		return view, nil
	})
}

func viewRole(s *projections.State, v visit, role *projections.Role, row roleRow) *roleDetail {
	detail := &roleDetail{roleRow: row, Rules: viewRules(s, role)}
	var access []tagAccess
	for _, tag := range admin.ViewTags(s) {
		grant, granted := role.GrantFor(tag.Name)
		access = append(access, tagAccess{TagView: tag, Granted: granted, End: grant.End})
	}
	detail.Access = paged(v, access)
	for site := range s.Select(projections.Selector{Scope: role.Scope()}) {
		detail.Sites++
		if site.Report != nil && site.SiteRole(role.Name) == "" {
			detail.Unmapped++
		}
	}
	return detail
}

func (c *Console) addRole(v visit) (outcome, error) {
	name := v.field("name")
	return c.change(v, manage.AddRole(manage.RoleEntry{Name: name}), path("roles")+"?role="+url.QueryEscape(name))
}

func (c *Console) setGrant(v visit) (outcome, error) {
	if v.field("do") == "lift" {
		return c.change(v, manage.LiftGrantEnd(v.PathValue("name"), v.field("tag")), "")
	}
	return c.change(v, manage.SetGrant(v.PathValue("name"), v.field("tag"), v.field("do") == "grant"), "")
}

func (c *Console) setToolList(v visit) (outcome, error) {
	return c.change(v, manage.ChangeRole(manage.RoleEntry{Name: v.PathValue("name"), ToolList: new(v.field("do"))}), "")
}

func (c *Console) removeRole(v visit) (outcome, error) {
	return c.change(v, manage.RemoveRole(v.PathValue("name")), path("roles"))
}
