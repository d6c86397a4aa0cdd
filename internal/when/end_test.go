package when

import (
	"strings"
	"testing"
	"time"
)

func TestAnEndIsReadAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	for typed, want := range map[string]string{
		"4h":                       "2026-03-01T16:00:00Z",
		" Never ":                  "never",
		"2026-03-01":               "2026-03-02T00:00:00Z",
		"2026-03-01 15:00+01:00":   "2026-03-01T14:00:00Z",
		"2026-03-01 15:00 UTC":     "2026-03-01T15:00:00Z",
		"2026-03-01T15:00:00.900Z": "2026-03-01T15:00:00Z",
		"2026-03-01T15:00":         "with its zone",
		"2026-02-28":               "has passed",
		"0001-01-01T00:00:00Z":     "is not a time",
		"2h ago":                   "is not a time",
		"0s":                       "is not a time",
	} {
		end, err := EndAhead(typed, now)
		got := EndText(end)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %q, not %q", typed, got, want)
		}
	}
}
