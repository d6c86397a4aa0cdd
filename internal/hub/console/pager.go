package console

import (
	"strconv"
	"strings"
)

const pageSize = 50

// A pager is a place in a long list.
type pager struct {
	First, Last, Total int // First counts from 1
	Previous, Next     string
}

// wantedOffset is where the page that was asked for starts.
func (v visit) wantedOffset() int {
	number, _ := strconv.Atoi(v.field("page"))
	return (min(max(number, 1), 1<<20) - 1) * pageSize
}

// pager settles for the last page of a list that has shrunk.
func (v visit) pager(total int) pager {
	offset := min(v.wantedOffset(), max(total-1, 0)/pageSize*pageSize)
	p, here := pager{First: offset + 1, Last: min(offset+pageSize, total), Total: total}, frame{address: v.URL}
	if offset > 0 {
		p.Previous = here.With("page", strconv.Itoa(offset/pageSize))
	}
	if p.Last < total {
		p.Next = here.With("page", strconv.Itoa(offset/pageSize+2))
	}
	return p
}

// A list is one page of rows.
type list[Row any] struct {
	Rows  []Row
	Pager pager
}

func paged[Row any](v visit, rows []Row) list[Row] {
	p := v.pager(len(rows))
	return list[Row]{rows[p.First-1 : p.Last], p}
}

// search returns a test for the text in the page's search box.
func (v visit) search() func(texts ...string) bool {
	wanted := strings.ToLower(v.field("q"))
	return func(texts ...string) bool {
		for _, text := range texts {
			if wanted == "" || strings.Contains(strings.ToLower(text), wanted) {
				return true
			}
		}
		return false
	}
}
