// Package when reads the times and durations that people type.
package when

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a time.Duration that may also be given in days or weeks, or as "never", which is 0.
type Duration time.Duration

var daysFirst = regexp.MustCompile(`^(\d{1,4})([dw])(.*)$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	rest := strings.ToLower(strings.TrimSpace(string(text)))
	if rest == "never" {
		*d = 0
		return nil
	}
	var days time.Duration
	if parts := daysFirst.FindStringSubmatch(rest); parts != nil {
		count, _ := strconv.Atoi(parts[1])
		if days, rest = time.Duration(count)*24*time.Hour, "0s"+parts[3]; parts[2] == "w" {
			days *= 7
		}
	}
	within, err := time.ParseDuration(rest)
	if err != nil || within < 0 || days+within < time.Second {
		return fmt.Errorf("%q is not a duration of a second or more, such as 90s, 15m, 12h or 90d", text)
	}
	*d = Duration(days + within)
	return nil
}

// Seconds returns the whole seconds of d.
func (d Duration) Seconds() int64 { return int64(time.Duration(d) / time.Second) }

// Moment is a time, or the whole of a day in UTC. The zero Moment is none.
type Moment struct{ First, Last time.Time }

var (
	withoutZone = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?$`)
	months      = regexp.MustCompile(`^\d+ ?(M|mo|months?)( ago)?$`)
	localDate   = regexp.MustCompile(`^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}`)
)

// UnmarshalText reads an RFC 3339 time, a time followed by UTC, a date, today, yesterday, or a duration ago.
func (m *Moment) UnmarshalText(text []byte) error {
	given := strings.TrimSpace(string(text))
	switch today := time.Now().UTC(); strings.ToLower(given) {
	case "today":
		given = today.Format(time.DateOnly)
	case "yesterday":
		given = today.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if clock, inUTC := strings.CutSuffix(strings.ToUpper(given), " UTC"); inUTC && m.readClock(clock) {
		return nil
	}
	stamp := strings.ToUpper(strings.Replace(given, " ", "T", 1))
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, stamp); err == nil {
			*m = Moment{at, at}
			return nil
		}
	}
	if day, err := time.Parse(time.DateOnly, given); err == nil {
		*m = Moment{day, day.AddDate(0, 0, 1).Add(-time.Nanosecond)}
		return nil
	}
	if months.MatchString(given) {
		return fmt.Errorf("%q could be months or minutes; write days, such as 90d, or minutes, such as 15m", given)
	}
	var ago Duration
	if ago.UnmarshalText([]byte(strings.TrimSuffix(given, "ago"))) == nil && ago > 0 {
		at := time.Now().Add(-time.Duration(ago))
		*m = Moment{at, at}
		return nil
	}
	switch {
	case withoutZone.MatchString(stamp):
		return fmt.Errorf("%q does not say its time zone; add Z for UTC, or an offset such as +01:00", given)
	case localDate.MatchString(given):
		return fmt.Errorf("%q could be day-month or month-day; write it as year-month-day, such as 2026-03-01", given)
	}
	return fmt.Errorf("%q is not a time (2026-03-01T14:00:00Z), a date (2026-03-01, today) or a duration ago (2h, 7d)", given)
}

// InUTC reads a Moment in a place that shows times in UTC, where a time needs no zone.
func InUTC(text string) (m Moment, _ error) {
	if m.readClock(strings.TrimSpace(text)) {
		return m, nil
	}
	err := m.UnmarshalText([]byte(text))
	return m, err
}

// readClock reads a date and time in UTC. It stands for the whole of its last
// unit, so that a time which was cut for display still finds its own event.
func (m *Moment) readClock(text string) bool {
	text = strings.Replace(strings.ToUpper(text), "T", " ", 1)
	for layout, unit := range map[string]time.Duration{
		"2006-01-02 15:04":        time.Minute,
		"2006-01-02 15:04:05":     time.Second,
		"2006-01-02 15:04:05.000": time.Millisecond,
	} {
		if at, err := time.Parse(layout, text); err == nil && len(text) == len(layout) {
			*m = Moment{at, at.Add(unit - time.Nanosecond)}
			return true
		}
	}
	return false
}

// IsZero reports whether no moment was given.
func (m Moment) IsZero() bool { return m.Last.IsZero() }
