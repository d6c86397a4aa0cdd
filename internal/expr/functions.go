package expr

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const (
	bytesPerStep   = 10
	maxTextBytes   = maxCost * bytesPerStep
	maxPatternSize = 1000
)

// declarations tells CEL's checker of the functions that Sitehub adds, and of the operands that it lets mix.
func declarations() []cel.EnvOption {
	anyList := cel.ListType(cel.DynType)
	declared := []cel.EnvOption{
		function("version", parseVersion, versionType, cel.StringType),
		function("abs", absolute, cel.DynType, cel.DynType),
		function("round", round, cel.DynType, cel.DynType, cel.IntType),
		function("under", under, cel.BoolType, cel.StringType, cel.StringType),
		method("find", find, cel.StringType, cel.StringType, cel.StringType),
		method("sum", sum, cel.DynType, anyList),
		method("min", extreme(-1), cel.DynType, anyList),
		method("max", extreme(+1), cel.DynType, anyList),
	}
	for _, operator := range []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide} {
		declared = append(declared,
			operands(operator, cel.DynType, cel.IntType, cel.DoubleType),
			operands(operator, cel.DynType, cel.DoubleType, cel.IntType))
	}
	for _, operator := range orderings {
		declared = append(declared,
			operands(operator, cel.BoolType, versionType, versionType),
			operands(operator, cel.BoolType, versionType, cel.StringType))
	}
	return declared
}

var orderings = []string{operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals}

func function(name string, run operation, result *cel.Type, args ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload(name, args, result, cel.FunctionBinding(run)))
}

func method(name string, run operation, result *cel.Type, args ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.MemberOverload(name, args, result, cel.FunctionBinding(run)))
}

// operands needs no binding, since replaceOperators gives every operator its own.
func operands(operator string, result *cel.Type, args ...*cel.Type) cel.EnvOption {
	return cel.Function(operator, cel.Overload(fmt.Sprint(operator, args), args, result))
}

func toNumber(args ...ref.Val) ref.Val {
	if text, isText := args[0].(types.String); isText {
		return parseNumber(strings.TrimSpace(string(text)))
	}
	if isNumber(args[0]) {
		return args[0]
	}
	return types.NewErr("%s is not a number", describe(args[0]))
}

func toWhole(args ...ref.Val) ref.Val {
	if args[0].Type() == types.StringType {
		return toNumber(args...).ConvertToType(types.IntType)
	}
	return args[0].ConvertToType(types.IntType)
}

func toText(args ...ref.Val) ref.Val { return args[0].ConvertToType(types.StringType) }

func absolute(args ...ref.Val) ref.Val {
	exact := exactOf(args[0])
	if exact == nil {
		return types.NewErr("abs needs a number, not %s", describe(args[0]))
	}
	return numberOf(new(big.Rat).Abs(exact))
}

// round takes halves away from zero.
func round(args ...ref.Val) ref.Val {
	exact := exactOf(args[0])
	places, _ := args[1].(types.Int)
	if exact == nil || places < 0 || places > shownPlaces {
		return types.NewErr("round needs a number, and from 0 to %d places", shownPlaces)
	}
	return parseNumber(exact.FloatString(int(places)))
}

func sum(args ...ref.Val) ref.Val {
	total := ref.Val(types.IntZero)
	for _, item := range items(args[0].(traits.Lister)) {
		total = add(total, item)
		if types.IsError(total) {
			break
		}
	}
	return total
}

// extreme returns the least of a list for -1, and the greatest for +1.
func extreme(direction int) operation {
	return func(args ...ref.Val) ref.Val {
		all := items(args[0].(traits.Lister))
		if len(all) == 0 {
			return types.NewErr("the list is empty")
		}
		best := all[0]
		for _, item := range all {
			order, err := compare(item, best)
			if err != nil {
				return types.WrapErr(err)
			}
			if order == direction {
				best = item
			}
		}
		return best
	}
}

// find returns the first match of a pattern, or its first group if it has one.
func find(args ...ref.Val) ref.Val {
	text, pattern := args[0].(types.String), args[1].(types.String)
	if len(pattern) > maxPatternSize {
		return types.NewErr("a pattern is past the limit of %d bytes", maxPatternSize)
	}
	compiled, err := regexp.Compile(string(pattern))
	if err != nil {
		return types.WrapErr(err)
	}
	match := compiled.FindStringSubmatch(string(text))
	if match == nil {
		return types.NewErr("the text has no match of %.64q", pattern)
	}
	return types.String(match[min(1, len(match)-1)])
}

// replace and join could fill the memory in one step, before its cost is counted.
func replace(args ...ref.Val) ref.Val {
	texts, err := asTexts(args[:3])
	if err != nil {
		return types.WrapErr(err)
	}
	text, old, replacement := texts[0], texts[1], texts[2]
	count := strings.Count(text, old)
	if limit, isWhole := args[len(args)-1].(types.Int); isWhole && limit >= 0 {
		count = min(count, int(limit))
	}
	if len(text)+count*len(replacement) > maxTextBytes {
		return textTooLong()
	}
	return types.String(strings.Replace(text, old, replacement, count))
}

func join(args ...ref.Val) ref.Val {
	list, isList := args[0].(traits.Lister)
	if !isList {
		return types.NewErr("join needs a list, not %s", describe(args[0]))
	}
	texts, err := asTexts(items(list))
	if err != nil {
		return types.WrapErr(err)
	}
	var separator types.String
	if len(args) > 1 {
		separator, _ = args[1].(types.String)
	}
	size := 0
	for _, text := range texts {
		size += len(text) + len(separator)
	}
	if size > maxTextBytes {
		return textTooLong()
	}
	return types.String(strings.Join(texts, string(separator)))
}

func asTexts(values []ref.Val) ([]string, error) {
	texts := make([]string, len(values))
	for i, value := range values {
		text, isText := value.(types.String)
		if !isText {
			return nil, fmt.Errorf("text is needed, not %s", describe(value))
		}
		texts[i] = string(text)
	}
	return texts, nil
}

func textTooLong() ref.Val {
	return types.WrapErr(fmt.Errorf("%w: it makes a text of more than %d MB", ErrLimit, maxTextBytes/1_000_000))
}

// textCost charges each step for the text and the items that it reads and makes.
type textCost struct{}

// CallCost implements cost.ActualCostEstimator.
func (textCost) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	switch function {
	case "size", "startsWith", "endsWith":
		return nil // CEL's own figure
	case "under":
		return new(uint64((1 + (textSize(args[0])+textSize(args[1]))/bytesPerStep) * underWork(args[0], args[1])))
	case "matches", "find":
		return new(uint64((1 + textSize(args[0])/bytesPerStep) * (1 + textSize(args[1])/bytesPerStep)))
	}
	steps := 1 + textSize(result)/bytesPerStep
	if function == "split" || function == operators.Add && !isAccumulator(args[0]) {
		steps += listSize(result)
	}
	for _, arg := range args {
		steps += textSize(arg) / bytesPerStep
		if function != operators.Add {
			steps += listSize(arg)
		}
	}
	return new(uint64(steps))
}

// isAccumulator reports whether a list is the one that map or filter is filling, an item at a time.
func isAccumulator(value ref.Val) bool {
	_, is := value.(traits.MutableLister)
	return is
}

func textSize(value ref.Val) int {
	switch v := value.(type) {
	case types.String:
		return len(v)
	case types.Bytes:
		return len(v)
	}
	return 0
}

func listSize(value ref.Val) int {
	list, isList := value.(traits.Lister)
	if !isList {
		return 0
	}
	size, _ := list.Size().(types.Int)
	return int(size)
}
