package console

import (
	"fmt"
	"time"
)

// A chart is calls and errors by the minute. Its measures are percentages, so
// the drawing stretches and its text does not.
type chart struct {
	Total    tally
	Minutes  int64 // across
	Top      int64 // of the scale
	BarWidth string
	Bars     []bar
	Counting bool
	Since    time.Time // if it is not the whole hour
}

type bar struct {
	tally
	MinutesAgo                      int64
	X, Y, Height, ErrorY, ErrorSize string
}

// shortChart is how many minutes a chart spans until there are older calls.
const shortChart = 15

func percent(part, whole float64) string { return fmt.Sprintf("%.2f%%", 100*part/whole) }

func (a *activity) chart(s series) chart {
	first := firstMinute()
	c := chart{Total: s.total(), Minutes: shortChart, Top: 10, Counting: a.reading != nil}
	if minuteOf(a.since) >= first {
		c.Since = a.since
	}
	now := first + windowMinutes - 1
	for minute, t := range s {
		if c.Top = max(c.Top, roundUp(t.Calls)); t.Calls > 0 && now-minute >= shortChart {
			c.Minutes = windowMinutes
		}
	}
	top, across := float64(c.Top), float64(c.Minutes)
	c.BarWidth = percent(0.76, across)
	for ago := range c.Minutes {
		if t := s[now-ago]; t.Calls > 0 {
			calls, errors := float64(t.Calls), float64(t.Errors)
			c.Bars = append(c.Bars, bar{
				tally: t, MinutesAgo: ago, X: percent(across-float64(ago)-0.88, across),
				Y: percent(top-calls, top), Height: percent(calls, top), ErrorY: percent(top-errors, top), ErrorSize: percent(errors, top),
			})
		}
	}
	return c
}

// roundUp returns the next of 1, 2, 3, 5, 10, 20 and so on.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{1, 2, 3, 5} {
			if step*power >= n {
				return step * power
			}
		}
	}
}
