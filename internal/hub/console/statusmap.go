package console

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Up to maxNamed sites, the status map names each; up to maxTiles, it links to each.
const maxNamed, maxTiles = 15, 300

// A statusMap has a cell for every site, in the order given.
type statusMap struct {
	Tiles []tile
	Named bool

	Columns, Rows int
	Layers        []layer
}

// A cell is a site on the map.
type cell struct {
	Label string
	verdict
}

type tile struct {
	cell
	Link string
}

// A layer is the cells of one verdict as an SVG path, which a dashed stroke
// cuts into squares. Ten thousand elements would be too slow to keep live.
type layer struct {
	verdict
	Path *strings.Builder
}

func mapOf(cells []cell, link func(label string) string) (m statusMap) {
	if len(cells) <= maxTiles {
		m.Named = len(cells) <= maxNamed
		for _, c := range cells {
			m.Tiles = append(m.Tiles, tile{c, link(c.Label)})
		}
		return m
	}
	const widthToHeight = 3
	m.Columns = int(math.Ceil(math.Sqrt(widthToHeight * float64(len(cells)))))
	m.Rows = (len(cells) + m.Columns - 1) / m.Columns
	for start, end := 0, 1; start < len(cells); start, end = end, end+1 {
		for end < len(cells) && end%m.Columns != 0 && cells[end].verdict == cells[start].verdict {
			end++
		}
		fmt.Fprintf(m.pathOf(cells[start].verdict), "M%d %d.5h%d", start%m.Columns, start/m.Columns, end-start)
	}
	return m
}

func (m *statusMap) pathOf(v verdict) *strings.Builder {
	index := slices.IndexFunc(m.Layers, func(l layer) bool { return l.verdict == v })
	if index < 0 {
		index = len(m.Layers)
		m.Layers = append(m.Layers, layer{v, &strings.Builder{}})
	}
	return m.Layers[index].Path
}
