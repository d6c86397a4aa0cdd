package when

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // where it is midnight on 2000-01-01
		for given, want := range map[string]string{
			"2026-03-01T14:00:00Z":        "2026-03-01T14:00:00Z",
			" 2026-03-01t14:00:00.5z ":    "2026-03-01T14:00:00.5Z",
			"2026-03-01 14:00:00+01:00":   "2026-03-01T13:00:00Z",
			"2026-03-01T14:00Z":           "2026-03-01T14:00:00Z",
			"2026-03-01":                  "2026-03-01T23:59:59.999999999Z",
			"Today":                       "2000-01-01T23:59:59.999999999Z",
			"yesterday":                   "1999-12-31T23:59:59.999999999Z",
			"2026-03-01 14:00:00.123 UTC": "2026-03-01T14:00:00.123999999Z",
			"90m":                         "1999-12-31T22:30:00Z",
			"1d12h ago":                   "1999-12-30T12:00:00Z",
			"2w":                          "1999-12-18T00:00:00Z",
			"2026-03-01T14:00:00":         "does not say its time zone",
			"2026-03-01 14:00":            "does not say its time zone",
			"01/03/2026":                  "could be day-month or month-day",
			"1.3.26":                      "could be day-month or month-day",
			"3M":                          "could be months or minutes",
			"2026-02-30":                  "is not a time",
			"1d5":                         "is not a time",
			"20260301":                    "is not a time",
			"-2h":                         "is not a time",
			"never":                       "is not a time",
			"":                            "is not a time",
			"9999w2562047h":               "is not a time",
			"2026-03-01T14:00:00Z; later": "is not a time",
		} {
			var m Moment
			err := m.UnmarshalText([]byte(given))
			if got := m.Last.UTC().Format(time.RFC3339Nano); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %s, %v; want %s", given, got, err, want)
			}
		}
	})
}

func TestADateIsTheWholeDay(t *testing.T) {
	var m Moment
	if err := m.UnmarshalText([]byte("2026-03-01")); err != nil || !m.First.Equal(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("it starts at %v: %v", m.First, err)
	}
}

func TestDuration(t *testing.T) {
	for given, want := range map[string]int64{"90s": 90, "90D": 90 * 86400, "1w1h": 7*86400 + 3600, "never": 0, "0s": -1, "500ms": -1, "1d-1h": -1, "d": -1} {
		var d Duration
		if err := d.UnmarshalText([]byte(given)); (err != nil) != (want < 0) || err == nil && d.Seconds() != want {
			t.Errorf("%q: got %d, %v; want %d", given, d.Seconds(), err, want)
		}
	}
}
