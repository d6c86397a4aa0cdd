package declaration

import (
	"cmp"
	"slices"
)

// A Claim is one run of a declaration.
type Claim struct {
	Run
	*Declaration
}

// A Sweep finds the declarations of events, in the order of the log. An event has
// more than one if a pruning was cut short after it had declared it.
type Sweep struct {
	ahead, current []Claim
}

// NewSweep starts before the first event.
func NewSweep(declarations []*Declaration) *Sweep {
	var claims []Claim
	for _, d := range declarations {
		for _, run := range d.Runs {
			claims = append(claims, Claim{run, d})
		}
	}
	slices.SortStableFunc(claims, func(a, b Claim) int { return cmp.Compare(a.First, b.First) })
	return &Sweep{ahead: claims}
}

// At returns the claims on an event, which are good until the next call. No number may be less than the one before.
func (s *Sweep) At(number int64) []Claim {
	for len(s.ahead) > 0 && s.ahead[0].First <= number {
		s.current = append(s.current, s.ahead[0])
		s.ahead = s.ahead[1:]
	}
	s.current = slices.DeleteFunc(s.current, func(claim Claim) bool { return claim.Run.Last < number })
	return s.current
}

// Next returns the number at which the next claim starts that At has not come to, or limit if that is less.
func (s *Sweep) Next(limit int64) int64 {
	if len(s.ahead) == 0 {
		return limit
	}
	return min(s.ahead[0].First, limit)
}
