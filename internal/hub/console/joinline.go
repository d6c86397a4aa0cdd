package console

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/shell"
	"sitehub/projections"
)

// joinRoles are what a form asks of the Role Map that its join line starts a site with.
type joinRoles struct {
	hubRoles []string
	siteRole string
}

// joinRolesOf comes before any change, so that a faulty form makes none.
func (c *Console) joinRolesOf(v visit) (joinRoles, error) {
	chosen := joinRoles{v.Form["hubRole"], cmp.Or(v.field("siteRole"), "viewer")}
	if !slices.Contains([]string{"viewer", "operator", "admin"}, chosen.siteRole) {
		return chosen, problem(http.StatusBadRequest, "siteRole must be viewer, operator or admin")
	}
	known := ledger.Get(c.ledger, roleNames)
	for _, name := range chosen.hubRoles {
		if !slices.Contains(known, name) {
			return chosen, missing("role", name)
		}
	}
	return chosen, nil
}

// grantedRoles returns the roles that hold a grant for the sites that an invitation brings.
// It returns none for a site that has joined before, whose Role Map is its own.
func grantedRoles(s *projections.State, request manage.InvitationRequest) (names []string) {
	site := s.Site(request.Label)
	if site != nil && site.PublicKey != nil {
		return nil
	}
	tag, _ := s.Tag(request.Tag)
	for _, role := range s.Roles() {
		granted := slices.ContainsFunc(role.Tags(), func(held string) bool { return held == tag || held == projections.AllSites })
		if granted || site != nil && role.Covers(site) {
			names = append(names, role.Name)
		}
	}
	return names
}

func (c *Console) joinLine(v visit, request manage.InvitationRequest, roles joinRoles) (outcome, error) {
	request.RepeatKey = v.repeatKey()
	issued, err := c.Admin.Invite(v.Cause(), request)
	if err != nil {
		return outcome{}, err
	}
	if len(roles.hubRoles) == 0 {
		roles.hubRoles = ledger.Get(c.ledger, func(s *projections.State) []string { return grantedRoles(s, request) })
	}
	// The folder is never plain "site", which is the program's name. A shared line has no label that could be pasted by mistake.
	label := projections.Key(request.Label)
	title, dir, detail := "Join "+label, "site-"+label, "Run this at the site"
	if request.Tag != "" {
		title, dir, detail = "Join sites to "+request.Tag, "site-data", "At each site, run this with `--label` and that site's label added"
	}
	detail += ", then `site run --dir " + dir + "`. "
	if len(roles.hubRoles) == 0 {
		detail += "A new folder's Role Map lets nobody in: add `--role HUBROLE=operator` for each Hub role that may call the site. "
	}
	detail += "Add `-- COMMAND` or `--server-url URL` for its own MCP server in place of the sample. " +
		"The invitation expires " + relative(issued.Expires) + ", and is shown only now."

	words := []string{"site join", "--dir", dir, "--hub", shell.Word(c.URL), "--invite", issued.Secret}
	for _, name := range roles.hubRoles {
		words = append(words, "--role", shell.Word(exactly(name)+"="+roles.siteRole))
	}
	return outcome{Title: title, Detail: detail, Secret: strings.Join(words, " ")}, nil
}

var wildcardOrFlag = regexp.MustCompile(`^-|[*?[\\]`)

// exactly returns the Role Map pattern that matches only one name, and cannot be taken for a flag.
func exactly(name string) string { return wildcardOrFlag.ReplaceAllString(name, `\$0`) }
