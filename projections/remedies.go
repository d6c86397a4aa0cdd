package projections

import (
	"slices"

	"sitehub/internal/shell"
)

// A remedy says how to meet a condition, with the names of the judgment's person and site.
type remedy func(*judgment) string

func advise(text string) remedy { return func(*judgment) string { return text } }

func quotedCommand(command string, operands ...string) string {
	return "`" + shell.Command(command, operands...) + "`"
}

func runOnSite(command string) remedy {
	return func(j *judgment) string { return "Run " + quotedCommand(command, j.site.Name) + "." }
}

func runOnPerson(command string) remedy {
	return func(j *judgment) string { return "Run " + quotedCommand(command, j.Caller.Person.Name) + "." }
}

func seeSite(j *judgment) string { return "See " + quotedCommand("hub site show", j.site.Name) + "." }

// giveGrant proposes the site's tag that opens the fewest other sites.
func giveGrant(j *judgment) string {
	if j.role == nil {
		return giveRole(j)
	}
	narrowest := AllSites
	for _, tag := range j.site.Tags {
		if narrowest == AllSites || len(j.state.carrying(tag)) < len(j.state.carrying(narrowest)) {
			narrowest = tag
		}
	}
	return "Run " + quotedCommand("hub grant", j.role.Name, narrowest) + ", which opens every site with that tag to everyone in the role."
}

// giveRole proposes a role that can call the site.
func giveRole(j *judgment) string {
	roles := j.state.Roles()
	able := slices.IndexFunc(roles, func(role *Role) bool { return role.Covers(j.site) && j.site.SiteRole(role.Name) != "" })
	if able < 0 {
		return "No role can call the site yet. Give one the MCP grant there, and give the person that role."
	}
	command := quotedCommand("hub person set --role="+shell.Word(roles[able].Name), j.Caller.Person.Name)
	return "Give them a role that can call the site, as with " + command + "."
}

func mapRole(j *judgment) string {
	if j.role == nil {
		return giveRole(j)
	}
	return "At the site, add an entry for '" + j.role.Name + "' with `site settings`, or under hubSignIn.roleMap in site.yaml."
}

func connectSite(j *judgment) string {
	if j.site.PublicKey == nil {
		return "Get its join line with " + quotedCommand("hub invite", j.site.Name) + ", and run that at the site."
	}
	return "Start `site run` at the site, and read its log."
}

func approveTool(j *judgment) string {
	name := j.Tool
	if tools := j.state.ToolsAt(j.site); name == "" && len(tools) > 0 {
		name = tools[0].Name()
	}
	return "Read the definition with " + quotedCommand("hub tools show", name) + ", which gives the id for `hub tools approve`."
}
