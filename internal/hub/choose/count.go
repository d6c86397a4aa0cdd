package choose

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A Group is the sites that have one value. It is null for those that lack an attribute which it needs.
type Group struct {
	Value rawjson.Value `json:"value"`
	Count int           `json:"count"`
}

// maxGroupValue is in bytes of JSON. It has room for any attribute, and bounds what 10,000 values take.
const maxGroupValue = 2048

// CountBy groups a selector's sites by the value of an expression, the largest group first.
func CountBy(ctx context.Context, state Viewer, by string, among Among) ([]Group, Skipped, *projections.Refusal) {
	program, err := expr.Sites.Value(by)
	if err != nil {
		return nil, Skipped{}, Refusal("countBy", err)
	}
	counts := map[string]int{}
	lacking, skipped, err := evaluate(ctx, state, program, among, func(ctx context.Context, site *expr.Site) error {
		value, err := program.Eval(ctx, &expr.Input{Site: site})
		if err != nil {
			return err
		}
		text, err := value.JSON()
		if err != nil {
			return err
		}
		if len(text) > maxGroupValue {
			return errors.New("the value is too long to count by")
		}
		counts[string(text)]++
		return nil
	})
	if err != nil {
		return nil, Skipped{}, Refusal("countBy", err)
	}
	if lacking > 0 {
		counts["null"] += lacking
	}

	values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b))
	})
	groups := make([]Group, len(values))
	for i, value := range values {
		groups[i] = Group{Value: rawjson.Value(value), Count: counts[value]}
	}
	return groups, skipped, nil
}
