package expr

import (
	"context"
	"errors"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
)

func shop() *Input {
	return &Input{
		Site: &Site{
			Label: "shop-7", Tags: []string{"East"}, OfflineSeconds: 5400, Tools: []string{"read"},
			Attributes: map[string]string{"pos": "4.10", "tills": "007", "note": "n/a"},
		},
		Answer: &Answer{Outcome: "done", Result: rawjson.Value(`{"content":[{"type":"text","text":"up 12.5 days"},{"type":"image"},
			{"type":"text","text":"ok"}],"structuredContent":{"cash":0.1,"id":9007199254740993,"huge":1e30,"used":7,"total":2,"v":"4.2",
			"tills":[{"cash":0.10},{"cash":0.2}],"none":null,"wild":1e999999999}}`)},
	}
}

func valueOf(t *testing.T, source string, input *Input) (string, error) {
	t.Helper()
	program, err := Answers.Value(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	value, err := program.Eval(t.Context(), input)
	if err != nil {
		return "", err
	}
	text, err := value.JSON()
	return string(text), err
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`"East" in site.tags && !site.connected`:               `true`,
		`site.offlineSeconds / 3600`:                           `1.5`,
		`site.offlineSeconds * 1.5`:                            `8100`,
		`data.cash + 0.2 == 0.3`:                               `true`,
		`data.cash + 1`:                                        `1.1`,
		`data.id + 2`:                                          `9007199254740995`,
		`data.id == 9007199254740992`:                          `false`,
		`data.huge + 1`:                                        `1000000000000000000000000000001`,
		`data.used / data.total`:                               `3.5`,
		`int(data.used / data.total) % 2`:                      `1`,
		`1 / 3`:                                                `0.333333333333`,
		`round(-2 / 3, 2)`:                                     `-0.67`,
		`abs(-data.cash)`:                                      `0.1`,
		`string(data.cash * 3) + "!"`:                          `"0.3!"`,
		`data.tills.map(t, t.cash).sum()`:                      `0.3`,
		`[data.tills.map(t, t.cash).max(), [3, 2.5].min()]`:    `[0.2,2.5]`,
		`data.tills[0] == {"cash": 0.1} && 7.0 in [data.used]`: `true`,
		`data.tills[1]`:                                        `{"cash":0.2}`,
		`data.none == null && data.v != null`:                  `true`,
		`int(site.attributes.tills)`:                           `7`,
		`version(site.attributes.pos) > version("4.2")`:        `true`,
		`version(site.attributes.pos) >= "4.10.0"`:             `true`,
		`version("v1.0.0-rc.2") < version("1.0.0-rc.10")`:      `true`,
		`version("1.0-rc.1") < version("1")`:                   `true`,
		`version(data.v) == version("4.02.0")`:                 `true`,
		`version(data.v)`:                                      `"4.2"`,
		`site.attributes.?region.orValue("none")`:              `"none"`,
		`has(site.attributes.region) || "read" in site.tools`:  `true`,
		`text`:                              `"up 12.5 days\nok"`,
		`double(text.find("up ([0-9.]+)"))`: `12.5`,
		`text.split("\n").join("+")`:        `"up 12.5 days+ok"`,
		`text.replace(" ", "", 1)`:          `"up12.5 days\nok"`,
		`size(result.content)`:              `3`,
		`timestamp("2026-01-02T00:00:00Z") - duration("24h")`: `"2026-01-01T00:00:00Z"`,
	} {
		if got, err := valueOf(t, source, shop()); got != want {
			t.Errorf("%s is %s (%v), not %s", source, got, err, want)
		}
	}
}

func TestDataIsTheTextIfThereIsNoStructuredContent(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":[{"type":"text","text":" {\"n\": 1.50}\n"}]}`: `1.5`,
		`{"content":[{"type":"text","text":"n=1"}]}`:              `its text is not JSON`,
		`{"structuredContent":{"n":1,"n":2}}`:                     `twice`,
		``:                                                        `no result`,
	} {
		input := &Input{Answer: &Answer{}}
		if result != "" {
			input.Answer.Result = rawjson.Value(result)
		}
		got, err := valueOf(t, `data.n`, input)
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %s (%v), not %s", result, got, err, want)
		}
	}
}

func TestAWrongValueIsAnErrorAndNeverFalse(t *testing.T) {
	for source, want := range map[string]string{
		`data.v == 4.2`:                    "text is compared with a number",
		`data.used != "7"`:                 "text is compared with a number",
		`data.v > 4`:                       "text is compared with a number",
		`data.v in [4.2, 4.3]`:             "text is compared with a number",
		`data.v + 1`:                       "text cannot be added to a number",
		`data.missing`:                     "no such key: missing",
		`data.used / 0`:                    "division by zero",
		`data.wild`:                        "is not a number",
		`double(site.attributes.note)`:     `"n/a" is not a number`,
		`int(site.attributes.note)`:        `"n/a" is not a number`,
		`version(site.attributes.note)`:    "is not a version",
		`site.attributes.region != "East"`: "the site has no attribute 'region'",
	} {
		got, err := valueOf(t, source, shop())
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNoAttribute) != strings.Contains(source, "region") {
			t.Errorf("%s gives %s (%v), not %s", source, got, err, want)
		}
	}
}

func TestAMistakeHasItsPlaceAndAnExample(t *testing.T) {
	known := Known{Attributes: []string{"region", "pos"}, Tags: []string{"East"}}
	for _, c := range []struct {
		source, problem string
		place           int
	}{
		{`site.label = "a"`, "write ==", 12},
		{"site.connected &&\n site.connected and true", "write &&", 35},
		{`site.connected OR true`, "write ||", 16},
		{`not site.connected`, "write !", 5},
		{`"a" not in site.tags`, "!(x in list)", 5},
		{`site.label == “a”`, "straight quotes", 15},
		{`site.label == "a`, "not closed", 15},
		{`(site.connected`, "ends too soon", 16},
		{`site.region == "East"`, "site.attributes.KEY", 5},
		{`site.attributes.region == East`, "text needs quotes", 27},
		{`data.x > 1`, "no variable or function 'data'", 1},
		{`site.attributes.pos == 4.2`, "text is compared with a number", 21},
		{`site.attributes.pos in [4.2]`, "text is compared with a number", 21},
		{`site.attributes.pos >= "4.2"`, "letter by letter", 21},
		{`version(site.attributes.pos) == "4.2"`, "compare a version with another", 30},
		{`version("four") > version("3")`, "not a version", 8},
		{`site.tags.contains("East")`, `"x" in list`, 19},
		{`site.label.matches("(")`, "missing closing", 19},
		{`site.label`, "true or false", 1},
		{`site.attributes.regoin == "x"`, "none of your sites has", 16},
		{`site.attributes["Region"] == "x"`, "they have pos, region", 16},
		{`"east" in site.tags`, `spelled "East"`, 8},
		{" ", "empty", 1},
		{strings.Repeat("true&&", 400) + "true", "2000 characters", 2001},
	} {
		program, err := Sites.Condition(c.source)
		if err == nil {
			err = program.Check(known)
		}
		mistake, isMistake := errors.AsType[*Mistake](err)
		if !isMistake || !strings.Contains(mistake.Problem, c.problem) || mistake.Place != c.place {
			t.Errorf("%.60s: got %v, want %q at %d", c.source, err, c.problem, c.place)
		}
	}
	if _, err := Answers.Condition(`outcome == "ok"`); err == nil || !strings.Contains(err.Error(), `"not permitted"`) {
		t.Errorf("an outcome that there is not: %v", err)
	}
}

func TestTheExamplesAreCorrect(t *testing.T) {
	for _, language := range []*Language{Sites, Answers, HubRules, SiteRules} {
		if _, err := language.Condition(language.conditionExample); err != nil {
			t.Error(err)
		}
		if _, err := language.Value(language.valueExample); err != nil {
			t.Error(err)
		}
	}
}

func TestNoExpressionRunsAway(t *testing.T) {
	ten := "[0,1,2,3,4,5,6,7,8,9]"
	doubled := `["` + strings.Repeat("x", 1000) + `"]` + strings.Repeat(".map(a, [a, a])", 25)
	for _, source := range []string{
		strings.Repeat(ten+".map(a, ", 7) + "1" + strings.Repeat(")", 7),
		"[text]" + strings.Repeat(`.map(a, a.replace("", a))`, 6),
		"[text]" + strings.Repeat(".map(a, a + a + a + a)", 20),
		"[[1]]" + strings.Repeat(".map(a, a + a + a + a)", 20) + ".map(a, a.sum())",
		doubled + ".map(a, a == a)",
		doubled,
	} {
		if _, err := valueOf(t, source, shop()); !errors.Is(err, ErrLimit) {
			t.Errorf("%.80s: got %v", source, err)
		}
	}
	if _, err := valueOf(t, "[7]"+strings.Repeat(".map(a, a * a * a)", 20), shop()); err == nil {
		t.Error("a number may grow without end")
	}

	program, _ := Sites.Condition("true")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(ErrLimit)
	if _, err := program.Holds(ctx, shop()); !errors.Is(err, ErrLimit) {
		t.Errorf("out of time: got %v", err)
	}
}

func BenchmarkCondition(b *testing.B) {
	program, err := Sites.Condition(`"East" in site.tags && version(site.attributes.pos) >= version("4.2")`)
	if err != nil {
		b.Fatal(err)
	}
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	input := shop()
	for b.Loop() {
		if holds, err := program.Holds(ctx, input); !holds {
			b.Fatal(err)
		}
	}
}

// Whatever a site answers, an expression gives JSON or an error.
func FuzzExpression(f *testing.F) {
	answer := string(shop().Answer.Result)
	f.Add(`data.cash + data.id / data.total`, answer)
	f.Add(`version(data.v) < version(site.attributes.pos) ? data.tills : [text]`, answer)
	f.Fuzz(func(t *testing.T, source, answer string) {
		input := shop()
		input.Answer.Result = rawjson.Value(answer)
		program, err := Answers.Value(source)
		if err != nil || !input.Answer.Result.IsValid() {
			return
		}
		ctx, cancel := WithLimit(t.Context())
		defer cancel()
		value, err := program.Eval(ctx, input)
		if err != nil {
			return
		}
		if text, err := value.JSON(); err == nil && !text.IsValid() {
			t.Fatalf("its value is %s", text)
		}
	})
}
