package siteconfig

import (
	"strings"
	"testing"
)

func TestAnErrorLeavesTheSiteWithItsLineAndNoSecret(t *testing.T) {
	const head = "servers:\n  main:\n    command: [x]\n"
	for tail, want := range map[string]string{
		"    env: hunter2":                      "line 4: env must hold keys and values",
		"    env: {KEY: !hunter2 x}":            "line 4: put … in quotes",
		"    env: {hunter2: [x]}":               "line 4: … must be a single value",
		"    env: {hunter2: a, hunter2: b}":     `line 4: mapping key "…" already defined at line 4`,
		"    env: {KEY: *hunter2}":              `line 4: unknown anchor "…"`,
		"    env: {KEY: 'hunter2}":              "line 4: found unexpected end of stream",
		"    env: {KEY: hunter2\nlimits: {}":    "did not find expected ',' or '}'",
		"    hunter2: x":                        `line 4: unknown key "…"; the keys here are command,`,
		`    resources: "hunter2\" hunter2"`:    `line 4: resources must be true or false, not "…"`,
		"    env: {KEY: !!int hunter2}":         "line 4: cannot decode",
		"  hunter2:":                            `line 4: server "…" needs either command or url`,
		"  web: {url: 'ftp://a:hunter2@b'}":     `line 4: server "…": url must start with`,
		"reportUrl: hunter2":                    "line 4: reportUrl must start with",
		"tools: {confirm: ['[hunter2']}":        "line 4: ",
		"siteRoles:\n  a:\n    access: hunter2": "line 6: site role",
	} {
		_, err := Parse([]byte(head + tail))
		if got := Discreet(err); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%s\ngot %q of %q, want %q", tail, got, err, want)
		}
	}
}

func TestOnlyWhatAServerRunsWithRestartsIt(t *testing.T) {
	running := Server{Command: []string{"a"}}
	for keys, same := range map[string]bool{
		"prefix: a_, resources: true, prompts: true, tools: {confirm: [x]}": true,
		"inheritEnv: true": true, "inheritEnv: false": false, "env: {A: b}": false, "dir: there": false,
	} {
		if parse(t, "servers: {a: {command: [a], "+keys+"}}").Servers["a"].RunsAs(running) != same {
			t.Errorf("%s: RunsAs should be %t", keys, same)
		}
	}
}
