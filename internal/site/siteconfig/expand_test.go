package siteconfig

import (
	"slices"
	"strings"
	"testing"
)

func TestEachFormOfVariable(t *testing.T) {
	t.Setenv("KEY", "a${b}")
	t.Setenv("BLANK", "")
	for text, want := range map[string]string{
		"${KEY} ${env:KEY} ${KEY:-no} ${env:KEY:-no}": "a${b} a${b} a${b} a${b}",
		"${NOT_SET:-x:-y} ${BLANK:-z} ${NOT_SET:-}.":  "x:-y z .",
		`${NOT_SET:-${KEY}} ${NOT_SET:-{"a":1}}`:      `a${b} {"a":1}`,
		"$KEY $${KEY} $${env:KEY} $${1%x} $$ ${":      "$KEY ${KEY} ${env:KEY} ${1%x} $$ ${",
		"${input:x} ${env:NOT_SET} ${} ${1#${KEY}}":   "${input:x} ${env:NOT_SET} ${} ${1#a${b}}",
	} {
		if got, err := Expand(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
	if _, err := Expand("${NOT_SET}"); err == nil {
		t.Error("a variable that is not set is no error")
	}
}

func TestADefaultGivesWayToTheServersOwnEnv(t *testing.T) {
	server := Server{Command: []string{"sh", "-c", "exec files ${ROOT:-/}"}, Env: map[string]string{"ROOT": "/srv/share"}}
	if got, err := server.Expanded(); err != nil || got.Command[2] != "exec files /srv/share" {
		t.Errorf("got %q, %v", got.Command, err)
	}
}

func TestAVariableThatCannotBeExpandedIsNamedByItsLine(t *testing.T) {
	problems := VariableProblems([]byte(`# ${input:comment}
Servers:
  a:
    command: [x, "${PATH}", "$${input:text}", "${NOT_SET:-}", "${NOT_SET}"]
    env: {A: "${input:token}"}
  b: {url: "${env:NOT_SET}"}
reportUrl: https://example.com/${secrets.HOOK}
`))
	want := []string{
		"line 4: the environment has no ${NOT_SET}", "line 5: ${input:token} asks",
		"line 6: the environment has no ${env:NOT_SET}", "line 7: ${secrets.HOOK} is not",
	}
	if !slices.EqualFunc(problems, want, strings.HasPrefix) {
		t.Errorf("got %q", problems)
	}
}
