package sitepage

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sitehub/internal/site/siteconfig"
)

func signInOf(form url.Values) siteconfig.HubSignIn {
	return siteconfig.HubSignIn{
		UseHub:                    form.Has("useHub"),
		AcceptMCPCalls:            form.Has("acceptMcpCalls"),
		RequireClientConfirmation: form.Has("requireClientConfirmation"),
		AcceptRollouts:            form.Has("acceptRollouts"),
		RoleMap:                   roleMapOf(form),
		DisabledUsers:             namesIn(form.Get("disabledUsers")),
	}
}

// roleMapOf puts the rows in the order of their numbers. A row that was given another's number takes that place.
func roleMapOf(form url.Values) (roleMap []siteconfig.RoleMapEntry) {
	type row struct {
		siteconfig.RoleMapEntry
		place, was int
	}
	var rows []row
	hubRoles, siteRoles, places := form["hubRole"], form["siteRole"], form["order"]
	for i := range min(len(hubRoles), len(siteRoles)) {
		entry := siteconfig.RoleMapEntry{HubRole: strings.TrimSpace(hubRoles[i]), SiteRole: siteRoles[i]}
		if entry.HubRole == "" {
			continue
		}
		typed := 0
		if i < len(places) {
			typed, _ = strconv.Atoi(places[i]) // a row without a number stays where it is
		}
		rows = append(rows, row{entry, cmp.Or(typed, i+1), i + 1})
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(b.was, a.was)) })
	for _, row := range rows {
		roleMap = append(roleMap, row.RoleMapEntry)
	}
	return roleMap
}

// listedName matches a name in double quotes, as in a CSV file, or else the text up to the next separator.
var listedName = regexp.MustCompile(`[ \t]*"((?:[^"\n]|"")*)"[ \t\r]*(?:[,;\n]|$)|[^,;\n]+`)

// namesIn reads names that are separated by lines, commas or semicolons.
func namesIn(text string) (names []string) {
	for _, match := range listedName.FindAllStringSubmatch(text, -1) {
		name := strings.TrimSpace(match[0])
		if quoted := match[1]; quoted != "" {
			name = strings.ReplaceAll(quoted, `""`, `"`)
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// patternsIn reads patterns that are separated by lines or commas. It keeps repeats, since the last match decides.
func patternsIn(text string) (patterns []string) {
	for pattern := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == ',' }) {
		if pattern = strings.TrimSpace(pattern); pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// listed writes a name so that namesIn reads it back whole.
func listed(name string) string {
	if !strings.ContainsAny(name, ",;") && !strings.HasPrefix(name, `"`) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func same(a, b siteconfig.HubSignIn) bool {
	return a.UseHub == b.UseHub && a.AcceptMCPCalls == b.AcceptMCPCalls && a.RequireClientConfirmation == b.RequireClientConfirmation &&
		a.AcceptRollouts == b.AcceptRollouts && slices.Equal(a.RoleMap, b.RoleMap) && slices.Equal(a.DisabledUsers, b.DisabledUsers)
}
