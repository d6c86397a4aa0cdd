package dburl

import "testing"

func TestThePasswordIsTakenOut(t *testing.T) {
	for text, want := range map[string][2]string{
		"postgres://db/log":                         {"postgres://db/log", ""},
		"postgres://hub:a%2Fb@c:d@db:5432/log?x=1":  {"postgres://hub@db:5432/log?x=1", "a/b@c:d"},
		"postgres:///log?password=a%26b&host=/run":  {"postgres:///log?host=/run", "a&b"},
		"esdb://hub:a,b@one:2113,two:2113?tls=true": {"esdb://hub@one:2113,two:2113?tls=true", "a,b"},
	} {
		if bare, password, err := Split(text); err != nil || [2]string{bare, password} != want {
			t.Errorf("%s: got %q, %q, %v; want %q", text, bare, password, err, want)
		}
	}
}

func TestAURLWhosePasswordIsInDoubtIsRefused(t *testing.T) {
	for _, text := range []string{
		"host=db password=secret", "hub:secret://x@db", "postgres://hub:1/secret@db", "postgres://hub:a?secret@db",
		"postgres://hub:a#secret@db", "postgres://hub:%secret@db", "postgres://db?password=a&secret",
	} {
		if bare, _, err := Split(text); err == nil {
			t.Errorf("%s: got %q, want an error", text, bare)
		}
	}
}
