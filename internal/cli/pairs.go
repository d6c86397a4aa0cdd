package cli

import (
	"maps"
	"slices"
	"strings"
)

// Pairs is a map in a table: key=value, in the order of the keys.
func Pairs(values map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, key+"="+values[key])
	}
	return strings.Join(pairs, ", ")
}
