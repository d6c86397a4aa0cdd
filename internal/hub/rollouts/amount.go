package rollouts

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// An Amount is a count or a percentage of sites, as JSON: 5, "5" or "10%". It is nil if none was given.
type Amount = rawjson.Value

// AmountOf returns the Amount that a person has typed, or nil for a blank.
func AmountOf(typed string) Amount {
	if strings.TrimSpace(typed) == "" {
		return nil
	}
	return rawjson.String(typed)
}

// sitesIn returns how many of some sites an amount is. A percentage may come to a fraction.
func sitesIn(amount Amount, sites int) (float64, error) {
	text, isText := rawjson.Text(amount)
	if !isText {
		text = string(amount)
	}
	digits, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	switch {
	case err == nil && isShare && number >= 0 && number <= 100:
		const precision = 1e6 // so that a share which is a whole number of sites is not rounded to its neighbour
		return math.Round(number*float64(sites)/100*precision) / precision, nil
	case err == nil && !isShare && number >= 0 && number <= math.MaxInt32 && number == math.Trunc(number):
		return number, nil
	}
	return 0, fmt.Errorf(`%.40s is neither a whole number nor a percentage such as "10%%"`, amount)
}

// failureLimit rounds down, so that no more fail than was allowed.
func failureLimit(amount Amount, sites int) (int, *projections.Refusal) {
	if rawjson.IsAbsent(amount) {
		return 0, nil
	}
	limit, err := sitesIn(amount, sites)
	if err != nil {
		return 0, projections.Unsent(events.ValidationFailed, "maxFailures: %v.", err)
	}
	return int(limit), nil
}

var defaultStages = []Amount{Amount(`1`), Amount(`"10%"`), Amount(`"100%"`)}

// stageTotals returns the running total of each stage as it was written. A last stage takes the sites that are left.
func stageTotals(stages []Amount, sites int) ([]int, *projections.Refusal) {
	if len(stages) == 0 {
		stages = defaultStages
	}
	if len(stages) > projections.MaxRolloutStages {
		return nil, projections.Unsent(events.ValidationFailed, "stages is past the limit of %d.", projections.MaxRolloutStages)
	}
	var totals []int
	reached := 0
	last := map[bool]float64{} // of counts and of percentages, each of which must rise
	for _, stage := range stages {
		written, err := sitesIn(stage, 100)
		if err != nil {
			return nil, projections.Unsent(events.ValidationFailed, "stages: %v.", err)
		}
		isShare := strings.Contains(string(stage), "%")
		if written <= last[isShare] {
			return nil, projections.Unsent(events.ValidationFailed,
				`stages are running totals, each above 0 and larger than the one before, such as [1, "10%%", "100%%"].`)
		}
		last[isShare] = written
		total, _ := sitesIn(stage, sites) // it has been read once
		reached = min(max(reached, int(math.Ceil(total))), sites)
		totals = append(totals, reached)
	}
	if reached < sites {
		totals = append(totals, sites)
	}
	return totals, nil
}
