package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// change puts a decision into effect on the directory, and says what it did.
func (c *Console) change(v visit, decide ledger.Decision, next string) (outcome, error) {
	changed, err := c.Admin.Change(events.Directory, v.Cause(), decide)
	if len(changed.Changes) == 0 {
		return outcome{Title: "Nothing to change", Next: next}, err
	}
	const shown = 3
	lines := changed.Changes
	if len(lines) > shown+1 {
		lines = append(lines[:shown], fmt.Sprint("and ", len(lines)-shown, " more"))
	}
	return outcome{Title: "Done", Detail: sentence(strings.Join(lines, "; ")), Next: next}, err
}

func (c *Console) addSite(v visit) (outcome, error) {
	entry := admin.SiteEntry{Label: v.field("label"), DisplayName: v.optional("name"), Tags: new(v.Form["tags"])}
	if _, err := c.change(v, admin.AddSite(entry), ""); err != nil {
		return outcome{}, err
	}
	return c.joinLine(v, admin.InvitationRequest{Label: entry.Label})
}

func (c *Console) renameSite(v visit) (outcome, error) {
	return c.change(v, admin.ChangeSite(admin.SiteEntry{Label: v.PathValue("label"), DisplayName: v.optional("name")}), "")
}

func (c *Console) removeSite(v visit) (outcome, error) {
	return c.change(v, admin.RemoveSite(v.PathValue("label")), path("sites"))
}

// changeSelection changes every site that is ticked, or none.
func (c *Console) changeSelection(v visit) (outcome, error) {
	labels := slices.Clone(v.Form["site"])
	for i := range labels {
		labels[i] = projections.Key(labels[i])
	}
	slices.Sort(labels)
	action := v.field("do")
	if len(labels) == 0 {
		return outcome{}, problem(http.StatusBadRequest, "select one or more sites first")
	} else if !slices.Contains([]string{"enable", "disable", "tag", "untag"}, action) {
		return outcome{}, problem(http.StatusBadRequest, "do must be enable, disable, tag or untag")
	}
	labels = slices.Compact(labels)
	return c.change(v, func(s *projections.State) (all []events.Body, _ error) {
		for _, label := range labels {
			decide := admin.ChangeSite(admin.SiteEntry{Label: label, Enabled: new(action == "enable")})
			if strings.HasSuffix(action, "tag") {
				decide = admin.SetSiteTag(label, v.field("tag"), action == "tag")
			}
			facts, err := decide(s)
			if err != nil {
				return nil, err
			}
			all = append(all, facts...)
		}
		return all, nil
	}, "")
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
	return c.change(v, admin.AddTag(v.field("name")), "")
}

func (c *Console) removeTag(v visit) (outcome, error) {
	return c.change(v, admin.RemoveTag(v.PathValue("name")), "")
}

type invitationsView struct {
	list[admin.InvitationView]
	Tags []string
}

func (c *Console) invitations(v visit) (invitationsView, error) {
	rows, tags := ledger.Get2(c.ledger, func(s *projections.State) ([]admin.InvitationView, []string) {
		return admin.ViewInvitations(s), s.Tags()
	})
	mentions := v.search()
	rows = slices.DeleteFunc(rows, func(i admin.InvitationView) bool { return !mentions(i.ID, i.Label, i.Tag, i.State) })
	slices.Reverse(rows)
	return invitationsView{paged(v, rows), tags}, nil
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
	return c.joinLine(v, admin.InvitationRequest{Label: v.field("label"), Tag: v.field("tag"), Uses: uses, ExpiresInSeconds: life.Seconds()})
}

func (c *Console) joinLine(v visit, request admin.InvitationRequest) (outcome, error) {
	issued, err := c.Admin.Invite(v.Cause(), request)
	title, flags := "Join "+projections.Key(request.Label), ""
	if request.Tag != "" {
		title, flags = "Join sites to "+request.Tag, " --label LABEL"
	}
	return outcome{
		Title: title,
		Detail: "Run this at the site, then `site run --dir site`. Add `--role HUBROLE=operator` for each Hub role that may call it, " +
			"and `-- COMMAND` or `--server-url URL` for its own MCP server in place of the sample. " +
			"The invitation expires " + relative(issued.Expires) + ", and is shown only now.",
		Secret: "site join --dir site --hub " + c.URL + " --invite " + issued.Secret + flags,
	}, err
}

func (c *Console) revokeInvitation(v visit) (outcome, error) {
	_, err := c.Admin.Change(events.Credentials, v.Cause(), admin.RevokeInvitation(v.PathValue("id")))
	return outcome{Title: "Invitation revoked"}, err
}
