package glob

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"Operators", " operators ", true},
		{"Operator", "Operators", false},
		{"*", "Sales/East", true},
		{"tier-?", "Tier-2", true},
		{"Ops [night]", "ops [night]", true},
		{"Ope\u0301r*", "Opérateurs", true},
		{"[", "x", false},
	} {
		if Match(c.pattern, c.name) != c.want {
			t.Errorf("Match(%q, %q) should be %t", c.pattern, c.name, c.want)
		}
	}
}

func TestLastMatchDecides(t *testing.T) {
	patterns := []string{"get_*", "!*_secret", "get_open_secret"}
	for name, want := range map[string]bool{"get_zone": true, "get_secret": false, "get_open_secret": true, "other": false} {
		if Apply(patterns, false, name) != want {
			t.Errorf("%s should be %t", name, want)
		}
	}
}
