package when

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Never is the text of an end that does not come.
const Never = "never"

var dateFirst = regexp.MustCompile(`^2\d{3}-\d\d-\d\d`)

// End reads when something ends, to the second: a time, or a date, which lasts to its end in UTC.
// Never and "" are the zero time. It takes no duration, so a text means the same whenever it is read.
func End(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.EqualFold(text, Never) {
		return time.Time{}, nil
	}
	if !dateFirst.MatchString(text) {
		return time.Time{}, fmt.Errorf("%.100q is not a time (2026-03-01T14:00:00Z), a date (2026-03-01) or never", text)
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	var moment Moment
	if moment.UnmarshalText([]byte(text)) != nil {
		return time.Time{}, fmt.Errorf("%.100q is not a time with its zone, such as 2026-03-01T14:00:00Z or 2026-03-01 15:00+01:00", text)
	}
	return moment.First.UTC().Truncate(time.Second), nil
}

// EndAhead reads an End that someone types now. It may be a duration, and must not have passed.
func EndAhead(text string, now time.Time) (time.Time, error) {
	var life Duration
	if life.UnmarshalText([]byte(text)) == nil {
		return life.After(now), nil
	}
	end, err := End(text)
	if err == nil && !end.IsZero() && !end.After(now) {
		return time.Time{}, fmt.Errorf("%s has passed", EndText(end))
	}
	return end, err
}

// After returns the End of something that lasts for d from now.
func (d Duration) After(now time.Time) time.Time {
	if d == 0 {
		return time.Time{}
	}
	return now.Add(time.Duration(d)).UTC().Round(time.Second)
}

// EndText returns the text that End reads back.
func EndText(end time.Time) string {
	if end.IsZero() {
		return Never
	}
	return end.UTC().Format(time.RFC3339)
}
