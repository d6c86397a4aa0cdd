package console

import (
	"fmt"
	"net/http"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

func (c *Console) addSite(v visit) (outcome, error) {
	roles, err := c.joinRolesOf(v)
	if err != nil {
		return outcome{}, err
	}
	entry := manage.SiteEntry{Label: v.field("label"), DisplayName: v.optional("name"), Tags: new(v.Form["tags"])}
	if !c.Admin.HasInvited(v.Cause(), v.repeatKey()) {
		if _, err := c.change(v, manage.AddSite(entry), ""); err != nil {
			return outcome{}, err
		}
	}
	return c.joinLine(v, manage.InvitationRequest{Label: entry.Label}, roles)
}

func (c *Console) renameSite(v visit) (outcome, error) {
	label := v.PathValue("label")
	overwrites := func(s *projections.State) []string {
		return v.overwrites(map[string]string{"name": s.Site(label).DisplayName})
	}
	return c.change(v, manage.ChangeSite(manage.SiteEntry{Label: label, DisplayName: v.optional("name")}), "", overwrites)
}

func (c *Console) removeSite(v visit) (outcome, error) {
	return c.change(v, manage.RemoveSite(v.PathValue("label")), path("sites"))
}

// changeSelection changes every site that is ticked, or none.
func (c *Console) changeSelection(v visit) (outcome, error) {
	labels := v.Form["site"]
	switch action := v.field("do"); action {
	case "enable", "disable":
		return c.change(v, manage.SetSitesEnabled(labels, action == "enable"), "")
	case "tag", "untag":
		return c.change(v, manage.SetSitesTag(labels, v.field("tag"), action == "tag"), "")
	}
	return outcome{}, problem(http.StatusBadRequest, "do must be enable, disable, tag or untag")
}

type tagRow struct {
	admin.TagView
	BuiltIn bool
	Roles   []string // that hold the MCP grant for it
}

func viewTags(s *projections.State) (rows []tagRow) {
	holders := map[string][]string{}
	for _, role := range s.Roles() {
		for _, tag := range role.Tags() {
			holders[tag] = append(holders[tag], role.Name)
		}
	}
	for _, tag := range admin.ViewTags(s) {
		rows = append(rows, tagRow{tag, tag.Name == projections.AllSites, holders[tag.Name]})
	}
	return rows
}

func (c *Console) tags(v visit) (list[tagRow], error) {
	mentions := v.search()
	return paged(v, slices.DeleteFunc(ledger.Get(c.ledger, viewTags), func(t tagRow) bool { return !mentions(t.Name) })), nil
}

func (c *Console) addTag(v visit) (outcome, error) {
	return c.change(v, manage.AddTag(v.field("name")), "")
}

func (c *Console) removeTag(v visit) (outcome, error) {
	name := v.PathValue("name")
	losses := func(s *projections.State) []string {
		rows := viewTags(s)
		tag := rows[slices.IndexFunc(rows, func(row tagRow) bool { return projections.Key(row.Name) == projections.Key(name) })]
		sites := plural(int64(tag.Sites), "site")
		grants := plural(int64(len(tag.Roles)), "grant")
		return []string{fmt.Sprintf("The tag %s is taken from %s, and %s for it will end.", tag.Name, sites, grants)}
	}
	return c.change(v, manage.RemoveTag(name), "", losses)
}

type invitationsView struct {
	list[admin.InvitationView]
	Tags, Roles []string
}

func (c *Console) invitations(v visit) (invitationsView, error) {
	rows, tags := ledger.Get2(c.ledger, func(s *projections.State) ([]admin.InvitationView, []string) {
		return admin.ViewInvitations(s), s.Tags()
	})
	mentions := v.search()
	rows = slices.DeleteFunc(rows, func(i admin.InvitationView) bool { return !mentions(i.ID, i.Label, i.Tag, string(i.State)) })
	slices.Reverse(rows)
	return invitationsView{paged(v, rows), tags, ledger.Get(c.ledger, roleNames)}, nil
}

func (c *Console) invite(v visit) (outcome, error) {
	uses, err := v.number("uses")
	if err != nil {
		return outcome{}, err
	}
	life, err := v.duration("expires")
	if err != nil {
		return outcome{}, err
	}
	roles, err := c.joinRolesOf(v)
	if err != nil {
		return outcome{}, err
	}
	request := manage.InvitationRequest{Label: v.field("label"), Tag: v.field("tag"), Uses: uses, ExpiresInSeconds: life.Seconds()}
	request.RegisteredOnly = v.field("registeredOnly") != ""
	return c.joinLine(v, request, roles)
}

func (c *Console) revokeInvitation(v visit) (outcome, error) {
	_, err := c.Admin.Change(events.Credentials, v.Cause(), manage.RevokeInvitation(v.PathValue("id")))
	return outcome{Title: "Invitation revoked"}, err
}
