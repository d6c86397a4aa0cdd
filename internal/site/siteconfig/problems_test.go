package siteconfig

import (
	"strings"
	"testing"

	"sitehub/internal/wire/tooldef"
)

func TestAnErrorLeavesTheSiteWithItsLineAndNoSecret(t *testing.T) {
	const head = "servers:\n  main:\n    command: [x]\n"
	rule := func(when string) string {
		return "siteRoles: {a: {rules: [{tools: [x], effect: deny, when: '" + when + "'}]}}"
	}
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

		rule("args.pin == hunter2"):  `line 4: site role "…": rule 1: when: it has a mistake at character 13`,
		rule(`args.pin == "hunter2`): "line 4: site role",
		rule("args.pin = hunter2"):   "line 4: site role",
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

func TestAServerThatCannotTakeAnEditOffersNoMoreThanBefore(t *testing.T) {
	settings := parse(t, "servers: {files: {command: [files, /], prefix: a_, tools: {localOnly: [a_write]}}}\ntools: {adminOnly: [move]}")
	for range 2 { // a second edit must not forget what the server runs with
		edited := parse(t, "servers: {files: {command: [files, '${SHARE}'], resources: true, tools: {localOnly: [list]}}}")
		edited.Hold("files", settings)
		settings = edited
	}
	server := settings.Servers["files"]
	class := func(name string) Class {
		return settings.Classify("files", &tooldef.Definition{Name: server.Prefix + name}, name)
	}
	if !class("write").LocalOnly || !class("move").AdminOnly || server.Resources {
		t.Error("the edit has widened a server that it was not applied to")
	}
	if !class("list").LocalOnly || class("read").LocalOnly {
		t.Error("the edit should still withhold what it names, and nothing else")
	}
}
