package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// An operation is given values that are not errors, as many as its declarations have.
type operation = func(args ...ref.Val) ref.Val

// replaced are the operations of CEL's own that work differently here: numbers
// are exact and mix freely, text is never silently unequal to a number, and no result is unbounded.
var replaced = map[string]operation{
	operators.Add:           add,
	operators.Subtract:      subtract,
	operators.Multiply:      arithmetic("multiplied by", (*big.Rat).Mul),
	operators.Divide:        divide,
	operators.Negate:        negate,
	operators.Equals:        equality(true),
	operators.NotEquals:     equality(false),
	operators.In:            contains,
	operators.Less:          ordering(func(order int) bool { return order < 0 }),
	operators.LessEquals:    ordering(func(order int) bool { return order <= 0 }),
	operators.Greater:       ordering(func(order int) bool { return order > 0 }),
	operators.GreaterEquals: ordering(func(order int) bool { return order >= 0 }),

	"int":     toWhole,
	"double":  toNumber,
	"string":  toText,
	"replace": replace,
	"join":    join,
}

func (l *Language) replaceOperators(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	switch s := step.(type) {
	case interpreter.InterpretableConst:
		if exact := exactOf(s.Value()); exact != nil {
			return interpreter.NewConstValue(s.ID(), numberOf(exact)), nil
		}
	case interpreter.InterpretableCall:
		if run := replaced[s.Function()]; run != nil {
			if l.judgesCalls() {
				run = insistOnKinds(s, run)
			}
			return interpreter.NewCall(s.ID(), s.Function(), s.OverloadID(), s.Args(), run), nil
		}
	}
	return step, nil
}

func arithmetic(verb string, compute func(result, a, b *big.Rat) *big.Rat) operation {
	return func(args ...ref.Val) ref.Val {
		a, b := exactOf(args[0]), exactOf(args[1])
		if a == nil || b == nil {
			return types.NewErr("%s cannot be %s %s", describe(args[0]), verb, describe(args[1]))
		}
		return numberOf(compute(new(big.Rat), a, b))
	}
}

func add(args ...ref.Val) ref.Val {
	adder, adds := args[0].(traits.Adder)
	if adds && !isNumber(args[0]) && !isNumber(args[1]) {
		return adder.Add(args[1])
	}
	return arithmetic("added to", (*big.Rat).Add)(args...)
}

func subtract(args ...ref.Val) ref.Val {
	subtractor, subtracts := args[0].(traits.Subtractor)
	if subtracts && !isNumber(args[0]) {
		return subtractor.Subtract(args[1])
	}
	return arithmetic("reduced by", (*big.Rat).Sub)(args...)
}

// divide does not round, so used / total is a share even of whole numbers.
func divide(args ...ref.Val) ref.Val {
	if divisor := exactOf(args[1]); divisor != nil && divisor.Sign() == 0 {
		return types.NewErr("division by zero")
	}
	return arithmetic("divided by", (*big.Rat).Quo)(args...)
}

func negate(args ...ref.Val) ref.Val { return subtract(types.IntZero, args[0]) }

func ordering(holds func(order int) bool) operation {
	return func(args ...ref.Val) ref.Val {
		order, err := compare(args[0], args[1])
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Bool(holds(order))
	}
}

func compare(a, b ref.Val) (int, error) {
	wholeA, isWholeA := a.(types.Int)
	wholeB, isWholeB := b.(types.Int)
	if isWholeA && isWholeB {
		return cmp.Compare(wholeA, wholeB), nil
	}
	if exactA, exactB := exactOf(a), exactOf(b); exactA != nil && exactB != nil {
		return exactA.Cmp(exactB), nil
	}
	if isVersion(a) || isVersion(b) {
		return compareVersions(a, b)
	}
	if comparer, compares := a.(traits.Comparer); compares {
		if order, isOrder := comparer.Compare(b).(types.Int); isOrder {
			return int(order), nil
		}
	}
	return 0, incomparable(a, b)
}

func incomparable(a, b ref.Val) error {
	if isTextAndNumber(a, b) {
		return errors.New(textAgainstNumber)
	}
	return fmt.Errorf("%s cannot be compared with %s", describe(a), describe(b))
}

const textAgainstNumber = "text is compared with a number; put the number in quotes, or convert the text with double() or version()"

func isTextAndNumber(a, b ref.Val) bool {
	return a.Type() == types.StringType && isNumber(b) || b.Type() == types.StringType && isNumber(a)
}

func equality(want bool) operation {
	return func(args ...ref.Val) ref.Val {
		if isTextAndNumber(args[0], args[1]) {
			return types.NewErr(textAgainstNumber)
		}
		if isVersion(args[0]) || isVersion(args[1]) {
			return ordering(func(order int) bool { return order == 0 == want })(args...)
		}
		var c comparison
		return c.verdict(c.equal(args[0], args[1]) == want)
	}
}

func contains(args ...ref.Val) ref.Val {
	wanted := args[0]
	switch collection := args[1].(type) {
	case traits.Mapper:
		return collection.Contains(wanted)
	case traits.Lister:
		var c comparison
		all := items(collection)
		mismatched := 0
		for _, item := range all {
			if c.equal(wanted, item) {
				return c.verdict(true)
			}
			if isTextAndNumber(wanted, item) {
				mismatched++
			}
		}
		if mismatched > 0 && mismatched == len(all) {
			return types.NewErr(textAgainstNumber)
		}
		return c.verdict(false)
	}
	return types.NewErr("in needs a list or an object, not %s; for text use contains()", describe(args[1]))
}

// A comparison counts its steps, since a short expression can build a list that holds another a billion times.
type comparison struct{ steps int }

var errComparesTooMuch = fmt.Errorf("%w: it compares too much", ErrLimit)

func (c *comparison) verdict(holds bool) ref.Val {
	if c.steps > maxCost {
		return types.WrapErr(errComparesTooMuch)
	}
	return types.Bool(holds)
}

func (c *comparison) equal(a, b ref.Val) bool {
	c.steps += 1 + textSize(a)/bytesPerStep
	if c.steps > maxCost {
		return false
	}
	switch a := a.(type) {
	case *types.Optional:
		other, isOptional := b.(*types.Optional)
		return isOptional && a.HasValue() == other.HasValue() && (!a.HasValue() || c.equal(a.GetValue(), other.GetValue()))
	case traits.Mapper:
		other, isObject := b.(traits.Mapper)
		return isObject && c.equalObjects(a, other)
	case traits.Lister:
		other, isList := b.(traits.Lister)
		return isList && c.equalLists(a, other)
	}
	return types.Equal(a, b) == types.True
}

func (c *comparison) equalLists(a, b traits.Lister) bool {
	if a.Size() != b.Size() {
		return false
	}
	for i, item := range items(a) {
		if !c.equal(item, b.Get(types.Int(i))) {
			return false
		}
	}
	return true
}

func (c *comparison) equalObjects(a, b traits.Mapper) bool {
	if a.Size() != b.Size() {
		return false
	}
	for _, key := range items(a) {
		other, found := b.Find(key)
		if !found || !c.equal(a.Get(key), other) {
			return false
		}
	}
	return true
}
