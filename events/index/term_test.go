package index

import (
	"testing"
	"unicode"
)

func TestValuesThatDifferOnlyInCaseHaveOneTerm(t *testing.T) {
	for r := range rune(0x20000) {
		if other := unicode.SimpleFold(r); NewTerm('s', string(r)) != NewTerm('s', string(other)) {
			t.Errorf("%U and %U have different terms, so a search for one would miss the other", r, other)
		}
	}
}

func TestTermsAreAsStoredIndexesHaveThem(t *testing.T) {
	if got := NewTerm('s', "east-lab"); got != 0x6a1c8e61ea608ca9 {
		t.Errorf("the term is %#x", uint64(got))
	}
}
