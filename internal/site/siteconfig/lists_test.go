package siteconfig

import (
	"reflect"
	"strings"
	"testing"
)

func TestCommentsInsideListsFollowTheirEntries(t *testing.T) {
	const servers = "servers: {a: {command: [a]}}\nhubSignIn:\n"
	const commented = `  roleMap: # first match wins
    # The day shift.
    - {hubRole: Operators, siteRole: operator} # ticket 12
    - hubRole: Auditors # external
      siteRole: viewer # never more
    # - {hubRole: Interns, siteRole: viewer}
  disabledUsers:
    # Contractors.
    - bob # left in May
    - cy # on leave
`
	for name, c := range map[string]struct {
		text    string
		roleMap []RoleMapEntry
		users   []string
		want    []string
	}{
		"moved, changed, added and removed": {
			commented, []RoleMapEntry{{"Auditors", "admin"}, {"Operators", "operator"}, {"*", "viewer"}}, []string{"cy", "ana"},
			[]string{
				"roleMap: # first match wins\n", "hubRole: Auditors # external\n      siteRole: admin # never more\n",
				"# The day shift.\n    - {hubRole: Operators, siteRole: operator} # ticket 12\n",
				"# Contractors.\n    # Removed bob: left in May\n    - cy # on leave\n    - ana\n",
			},
		},
		"emptied": {commented, nil, nil, []string{"roleMap: [] # first match wins\n", "# Removed cy: on leave\n  disabledUsers: []\n"}},
		"filled": {
			"  roleMap: [] # none yet\n  disabledUsers: [bob] # who left\n", []RoleMapEntry{{"*", "viewer"}}, []string{"bob", "ana"},
			[]string{"roleMap: # none yet\n", "[bob, ana] # who left\n"},
		},
		"in brackets": {"  disabledUsers: [\n    bob, # left\n    cy\n  ]\n", nil, []string{"cy", "bob"}, []string{"- bob # left\n"}},
	} {
		signIn := Default().HubSignIn
		signIn.RoleMap = append([]RoleMapEntry{}, c.roleMap...)
		signIn.DisabledUsers = append([]string{}, c.users...)
		edited, err := WithSignIn([]byte(servers+c.text), signIn)
		got := string(edited)
		if err != nil || !reflect.DeepEqual(parse(t, got).HubSignIn, signIn) || strings.Count(got, "#") != strings.Count(c.text, "#") {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
		for _, part := range c.want {
			if !strings.Contains(got, part) {
				t.Errorf("%s: %q is missing from\n%s", name, part, got)
			}
		}
	}
}

func TestAnEntryIsShadowedOnlyIfItCanNeverApply(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"*", "Operators"}: true, {"*", "[ab]x"}: true, {"operators", "Operators "}: true, {"Op*", "Oper*"}: true, {"Op?", "Ops"}: true,
		{"Operators", "*"}: false, {"Oper*", "Op*"}: false, {"Op?", "Op*"}: false, {"*a*", "[ab]"}: false, {`\*`, "*"}: false,
	} {
		signIn := HubSignIn{RoleMap: []RoleMapEntry{{pair[0], "viewer"}, {pair[1], "admin"}}}
		if got := signIn.Shadowed(); (len(got) > 0) != want {
			t.Errorf("%q: %v", pair, got)
		}
	}
}
