package rules

import (
	"errors"
	"slices"
	"testing"

	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
)

func TestAnArgumentOfAnotherKindDoesNotSlipPastARule(t *testing.T) {
	for _, c := range []struct {
		when            string
		denied, allowed string
		unjudged        []string
	}{
		{`args.x == true`, `true`, `false`, []string{`"true"`, `1`, `[true]`, `null`}},
		{`!(args.x != true)`, `true`, `false`, []string{`"yes"`}},
		{`args.?x.orValue(false) == true`, `true`, `false`, []string{`"true"`}},
		{`args.?x == optional.of(true)`, `true`, `false`, []string{`"true"`}},
		{`args.x == "prod"`, `"prod"`, `"test"`, []string{`["prod"]`, `{"name":"prod"}`, `7`}},
		{`args.x in ["prod", "live"]`, `"live"`, `"test"`, []string{`["prod"]`, `true`}},
		{`7 in args.x`, `[1,7]`, `[1,2.5]`, []string{`[1,"7"]`, `[1,[7]]`}},
		{`args.x == {"force": true}`, `{"force":true}`, `{"force":false}`, []string{`{"force":"true"}`}},
		{`args.x == [7]`, `[7.0]`, `[]`, []string{`["7"]`}},

		{`args.x == null`, `null`, `"a"`, nil},
		{`args.x != null && args.x == true`, `true`, `null`, []string{`1`}},
		{`args.x in [true, "true", null]`, `"true"`, `false`, []string{`1`}},
		{`type(args.x) == string`, `"a"`, `1`, nil},
		{`version(args.x) == version("4.2")`, `"4.2.0"`, `"4.3"`, nil},
	} {
		set := must(t, rule("*", c.when, Deny))
		judge := func(x string) Verdict { return set.Judge(callOf("write", `{"x":`+x+`}`)) }
		if verdict := judge(c.denied); verdict.Lets() || verdict.Failure != nil {
			t.Errorf("%s with %s: got %s, want a denial", c.when, c.denied, describe(verdict))
		}
		if verdict := judge(c.allowed); !verdict.Lets() {
			t.Errorf("%s with %s: got %s, want no match", c.when, c.allowed, describe(verdict))
		}
		for _, x := range c.unjudged {
			if verdict := judge(x); verdict.Failure == nil {
				t.Errorf("%s with %s: got %s, want a failure", c.when, x, describe(verdict))
			}
		}
	}
}

func TestANumberThatServersRoundDoesNotSlipPastARule(t *testing.T) {
	const nearlyFive = `5.0000000000000000001`
	for _, c := range []struct {
		when, x string
		judged  bool
	}{
		{`args.x == 5`, nearlyFive, false},
		{`args.x >= 5`, `4.9999999999999999999`, false},
		{`args.x == 0`, `1e-400`, false},
		{`args.?x.orValue(0) in [5, 6]`, nearlyFive, false},
		{`5 in args.x`, `[1,` + nearlyFive + `]`, false},
		{`args.x.exists(zone, zone == 5)`, `[` + nearlyFive + `]`, false},
		{`args.x == [5]`, `[` + nearlyFive + `]`, false},
		{`args.x == {"zone": 5}`, `{"zone":` + nearlyFive + `}`, false},

		{`args.x == 5`, `0.30000000000000004`, true},
		{`args.x == 9007199254740992`, `9007199254740993`, true},
		{`args.x == 5`, `123456789012345678901234567890`, true},
		{`args.x.zone == 5`, `{"zone":4,"unread":` + nearlyFive + `}`, true},
	} {
		verdict := must(t, rule("*", c.when, Deny)).Judge(callOf("write", `{"x":`+c.x+`}`))
		if verdict.Lets() != c.judged || (verdict.Failure == nil) != c.judged {
			t.Errorf("%s with %s: got %s", c.when, c.x, describe(verdict))
		}
	}
}

func TestAVariableAfterADotIsStillSeen(t *testing.T) {
	if !must(t, rule("*", `"reboot" in .site.tools`, Deny)).Uses("site.tools") {
		t.Error("the rule would be judged with no tools")
	}
	if must(t, rule("*", `"Pilto" in .site.tags`, Deny)).CheckTags([]string{"Pilot"}) == nil {
		t.Error("a mistyped tag passes")
	}
}

func TestPathsWithManyReadingsMeetTheLimitOnWork(t *testing.T) {
	set := must(t, rule("*", `args.paths.all(path, under(path, "/data"))`, Allow))
	judge := func(path string) Verdict {
		return set.Judge(callOf("read", `{"paths":`+string(rawjson.Encode(slices.Repeat([]string{path}, 2000)))+`}`))
	}
	for _, usual := range []string{"/data/a.txt", "/data/Bücher/a.txt"} {
		if verdict := judge(usual); !verdict.Lets() {
			t.Errorf("%s: got %s", usual, describe(verdict))
		}
	}
	if verdict := judge(`/data/A\ｘ%41 /b./c?d`); !errors.Is(verdict.Failure, expr.ErrLimit) {
		t.Errorf("got %s, want the limit", describe(verdict))
	}
}
