package choose

import (
	"context"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// A fleet is a state that knows whether it is being held still.
type fleet struct {
	*projections.State
	held bool
}

func (f *fleet) View(read func(*projections.State)) {
	f.held = true
	read(f.State)
	f.held = false
}

// newFleet has four sites that the role Operators may know of, and one, secret, that it may not.
func newFleet(t *testing.T) *fleet {
	facts := []events.Body{
		events.TagCreated{Tag: "Shops"}, events.TagCreated{Tag: "Vaults"},
		events.RoleCreated{Role: "Operators"}, events.GrantGiven{Role: "Operators", Tag: "Shops"},
	}
	add := func(label, tag string, attributes map[string]string) {
		site := events.Ref{ID: label + "-id", Name: label}
		facts = append(facts,
			events.SiteRegistered{Site: site},
			events.SiteTagged{Site: site, Tag: tag},
			events.SiteAttributesChanged{Site: site, Set: attributes})
	}
	add("old", "Shops", map[string]string{"region": "East", "pos": "4.2"})
	add("new", "Shops", map[string]string{"region": "West", "pos": "4.10"})
	add("odd", "Shops", map[string]string{"pos": "n/a"})
	add("bare", "Shops", nil)
	add("secret", "Vaults", map[string]string{"region": "East", "pos": "secret", "combination": "1234"})

	state := projections.NewState()
	for _, fact := range facts {
		event := events.Encode(events.ByHub("run"), fact)
		event.Stream = events.Directory
		event.Time = time.Now().Add(-time.Hour)
		if err := state.Apply(&event); err != nil {
			t.Fatal(err)
		}
	}
	return &fleet{State: state}
}

func operators(s *projections.State) projections.Selector {
	return projections.Selector{Scope: s.Role("Operators").Scope()}
}

func (f *fleet) labels(choice Choice) string {
	var labels []string
	for site := range f.Select(projections.Selector{Scope: projections.WholeHub, Labels: choice.Labels}) {
		labels = append(labels, site.Name)
	}
	return strings.Join(labels, " ")
}

func TestAnExpressionChoosesWithinTheGrantAndReportsWhatItCannotEvaluate(t *testing.T) {
	f := newFleet(t)
	for _, c := range []struct{ where, chosen, skipped string }{
		{`site.attributes.region == "East"`, "old", ""},
		{`site.attributes.region != "East"`, "new", ""},
		{`site.attributes.region == "North"`, "", ""},
		{`"Vaults" in site.tags`, "", ""},
		{`!site.connected && site.offlineSeconds >= 3600`, "bare new odd old", ""},
		{`version(site.attributes.pos) > version("4.2")`, "new", "odd"},
		{`has(site.attributes.region) || version(site.attributes.pos) > version("4.2")`, "new old", "odd"},
	} {
		choice, refusal := Sites(t.Context(), f, c.where, operators)
		if refusal != nil {
			t.Errorf("%s: %s", c.where, refusal.Message)
			continue
		}
		if chosen := f.labels(choice); chosen != c.chosen {
			t.Errorf("%s: chose %q, want %q", c.where, chosen, c.chosen)
		}
		skipped := strings.Join(choice.Skipped.Sites, " ")
		if skipped != c.skipped || skipped != "" && !strings.Contains(choice.Skipped.Reason, "n/a") {
			t.Errorf("%s: skipped %+v, want %q", c.where, choice.Skipped, c.skipped)
		}
	}
}

func TestAWrongExpressionIsRefusedAndTellsNothingOfOtherSites(t *testing.T) {
	f := newFleet(t)
	for where, want := range map[string]string{
		`site.attributes.region = "East"`:      "write == to compare (character 24",
		`site.attributes.pos == 4.2`:           "number",
		`site.attributes.combination == "1"`:   "none of your sites has an attribute 'combination'; they have pos, region (",
		`!("Shop" in site.tags)`:               `no site has a tag "Shop"`,
		`"shops" in site.tags`:                 `spelled "Shops"`,
		`double(site.attributes.region) > 1.0`: `no value at any site; at new, "West" is not a number`,
	} {
		choice, refusal := Sites(t.Context(), f, where, operators)
		if refusal == nil || refusal.Code != events.ValidationFailed || f.labels(choice) != "" {
			t.Errorf("%s: got %v, and chose %q", where, refusal, f.labels(choice))
			continue
		}
		message := refusal.Message
		if !strings.Contains(message, want) || !strings.Contains(message, "A correct example") || strings.Contains(message, "secret") {
			t.Errorf("%s: got %q, want %q", where, message, want)
		}
	}
}

// A watchedContext is asked for its deadline as the evaluations begin.
type watchedContext struct {
	context.Context
	asked func()
}

func (c watchedContext) Deadline() (time.Time, bool) {
	c.asked()
	return c.Context.Deadline()
}

func TestEvaluationHoldsNoLockAndEndsWithItsRequest(t *testing.T) {
	f := newFleet(t)
	ctx, cancel := context.WithCancel(t.Context())
	watched := watchedContext{ctx, func() {
		if f.held {
			t.Error("the evaluation began while the state was held")
		}
		cancel()
	}}
	if choice, refusal := Sites(watched, f, "true", Everywhere); refusal == nil {
		t.Errorf("a cancelled request chose %q", f.labels(choice))
	}
}
