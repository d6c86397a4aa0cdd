package console

import (
	"fmt"
	"time"
)

// A chart is calls and errors by the minute. Its measures are percentages, so
// the drawing stretches and its text does not.
type chart struct {
	Total    tally
	Top      int64 // of the scale
	Bars     []bar
	Counting bool
	Since    time.Time // if it is not the whole hour
}

type bar struct {
	tally
	MinutesAgo                      int64
	X, Y, Height, ErrorY, ErrorSize string
}

func percent(part, whole float64) string { return fmt.Sprintf("%.2f%%", 100*part/whole) }

func (a *activity) chart(s series) chart {
	first := firstMinute()
	c := chart{Total: s.total(), Top: 10, Counting: a.reading != nil}
	if minuteOf(a.since) >= first {
		c.Since = a.since
	}
	for _, t := range s {
		c.Top = max(c.Top, roundUp(t.Calls))
	}
	top := float64(c.Top)
	for i := range int64(windowMinutes) {
		if t := s[first+i]; t.Calls > 0 {
			calls, errors := float64(t.Calls), float64(t.Errors)
			c.Bars = append(c.Bars, bar{
				tally: t, MinutesAgo: windowMinutes - 1 - i, X: percent(float64(i), windowMinutes),
				Y: percent(top-calls, top), Height: percent(calls, top), ErrorY: percent(top-errors, top), ErrorSize: percent(errors, top),
			})
		}
	}
	return c
}

// roundUp returns the next of 1, 2, 5, 10, 20 and so on.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{1, 2, 5} {
			if step*power >= n {
				return step * power
			}
		}
	}
}
