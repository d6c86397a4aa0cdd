package query

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"

	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
)

// Stats sums up the values of some sites. With no site, or no value, it has only Count.
// A percentile is by nearest rank, so it is a value that some site has.
type Stats struct {
	Count int           `json:"count"`
	Sum   rawjson.Value `json:"sum,omitzero"`
	Min   rawjson.Value `json:"min,omitzero"`
	Max   rawjson.Value `json:"max,omitzero"`
	Mean  rawjson.Value `json:"mean,omitzero"`
	P50   rawjson.Value `json:"p50,omitzero"`
	P95   rawjson.Value `json:"p95,omitzero"`
}

// A Set is the Stats of the sites that have one value of by. It is null at sites that lack the attribute.
type Set struct {
	Key rawjson.Value `json:"key"`
	Stats
}

// A number is one site's value.
type number struct {
	exact   *big.Rat
	nearest float64 // orders most pairs, at a fraction of the cost
	key     string
}

func compareNumbers(a, b number) int {
	if a.nearest != b.nearest {
		return cmp.Compare(a.nearest, b.nearest)
	}
	return a.exact.Cmp(b.exact)
}

func (r *Result) sum(matches []match) {
	sitesOf := map[string]int{}
	for _, m := range matches {
		sitesOf[string(m.key)]++
		if m.value != nil {
			exact := m.rank.Number()
			nearest, _ := exact.Float64()
			r.sorted = append(r.sorted, number{exact, nearest, string(m.key)})
		}
	}
	slices.SortFunc(r.sorted, compareNumbers)
	r.Stats = new(statsOf(len(matches), r.sorted))
	if r.Request.By == "" {
		return
	}

	numbersOf := map[string][]number{}
	for _, n := range r.sorted {
		numbersOf[n.key] = append(numbersOf[n.key], n)
	}
	for key, count := range sitesOf {
		r.Sets = append(r.Sets, Set{rawjson.Value(key), statsOf(count, numbersOf[key])})
	}
	slices.SortFunc(r.Sets, func(a, b Set) int { return cmp.Or(cmp.Compare(b.Count, a.Count), bytes.Compare(a.Key, b.Key)) })
}

func statsOf(count int, sorted []number) Stats {
	if len(sorted) == 0 {
		return Stats{Count: count}
	}
	percentile := func(percent int) rawjson.Value {
		rank := max((len(sorted)*percent+99)/100, 1)
		return expr.NumberJSON(sorted[rank-1].exact)
	}
	sum := sumOf(sorted)
	mean := new(big.Rat).Quo(sum, big.NewRat(int64(count), 1))
	return Stats{
		Count: count, Sum: expr.NumberJSON(sum), Mean: expr.NumberJSON(mean),
		Min: percentile(0), P50: percentile(50), P95: percentile(95), Max: percentile(100),
	}
}

// sumOf is exact for decimals. Fractions whose decimals never end are added to 30 places and
// their sum is rounded to 12, because the common denominator of thousands would take minutes.
func sumOf(numbers []number) *big.Rat {
	decimals := new(big.Rat)
	fractions := new(big.Rat)
	for _, n := range numbers {
		if _, ends := n.exact.FloatPrec(); ends {
			decimals.Add(decimals, n.exact)
		} else {
			fractions.Add(fractions, rounded(n.exact, 30))
		}
	}
	return decimals.Add(decimals, rounded(fractions, 12))
}

func rounded(exact *big.Rat, places int) *big.Rat {
	result, _ := new(big.Rat).SetString(exact.FloatString(places)) // it reads what it wrote
	return result
}

// A Bin is how many sites have a value from From up to To. The last bin includes its To.
type Bin struct {
	From, To rawjson.Value
	Count    int
}

// Histogram sorts the values of Stats into about as many bins, of one round width. It has none unless they differ.
func (r *Result) Histogram(about int) []Bin {
	if len(r.sorted) == 0 {
		return nil
	}
	least := r.sorted[0].exact
	span := new(big.Rat).Sub(r.sorted[len(r.sorted)-1].exact, least)
	if span.Sign() == 0 {
		return nil
	}
	width := roundWidth(span.Quo(span, big.NewRat(int64(about), 1)))
	widths := new(big.Rat).Quo(least, width)
	from := new(big.Rat).SetInt(new(big.Int).Div(widths.Num(), widths.Denom()))
	from.Mul(from, width)

	var bins []Bin
	for rest := r.sorted; len(rest) > 0; {
		to := new(big.Rat).Add(from, width)
		count, _ := slices.BinarySearchFunc(rest, to, func(n number, to *big.Rat) int { return n.exact.Cmp(to) })
		if rest[len(rest)-1].exact.Cmp(to) == 0 {
			count = len(rest)
		}
		bins = append(bins, Bin{expr.NumberJSON(from), expr.NumberJSON(to), count})
		rest = rest[count:]
		from = to
	}
	return bins
}

// roundWidth returns the first of 1, 2 or 5 times a power of ten that is no less than least.
func roundWidth(least *big.Rat) *big.Rat {
	ten := big.NewRat(10, 1)
	power := big.NewRat(1, 1)
	for power.Cmp(least) > 0 {
		power.Quo(power, ten)
	}
	for {
		for _, times := range []int64{1, 2, 5} {
			if width := new(big.Rat).Mul(power, big.NewRat(times, 1)); width.Cmp(least) >= 0 {
				return width
			}
		}
		power.Mul(power, ten)
	}
}
