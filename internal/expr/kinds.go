package expr

import (
	"fmt"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// Many servers take "true" or 1 for true, "7" for 7, and null for their default. Were those merely unequal,
// a caller could get past args.force == true by writing it another way. So to a rule they are an error.

// judgesCalls reports whether the language is one of rules.
func (l *Language) judgesCalls() bool {
	_, hasArguments := l.variables["args"]
	return hasArguments
}

// insistOnKinds makes ==, != and in fail where their answer rests on values being of different kinds.
// What the rule itself spells out is meant: a test for null, or a list with several kinds in it.
func insistOnKinds(call interpreter.InterpretableCall, run operation) operation {
	operands := call.Args()
	var check func(a, b ref.Val) error
	switch call.Function() {
	case operators.Equals, operators.NotEquals:
		if isNull(operands[0]) || isNull(operands[1]) {
			return run
		}
		check = func(a, b ref.Val) error { return new(comparison).clash(a, b) }
	case operators.In:
		_, isSpelledOut := operands[1].(interpreter.InterpretableConstructor)
		if isNull(operands[0]) {
			return run
		}
		check = func(wanted, list ref.Val) error { return clashInList(wanted, list, isSpelledOut) }
	default:
		return run
	}
	return func(args ...ref.Val) ref.Val {
		answer := run(args...)
		if types.IsError(answer) {
			return answer
		}
		if err := check(args[0], args[1]); err != nil {
			return types.WrapErr(err)
		}
		return answer
	}
}

func isNull(step interpreter.InterpretableV2) bool {
	constant, isConstant := step.(interpreter.InterpretableConst)
	return isConstant && constant.Value().Type() == types.NullType
}

// clashInList is nil if the list has the value. Otherwise one that is spelled out needs an item of its kind, and any other no odd item.
func clashInList(wanted, collection ref.Val, isSpelledOut bool) error {
	list, isList := collection.(traits.Lister)
	if !isList {
		return nil
	}
	var c comparison
	var found error
	for _, item := range items(list) {
		clash := c.clash(wanted, item)
		if clash != nil {
			found = clash
		} else if isSpelledOut || c.equal(wanted, item) {
			return nil
		}
	}
	return found
}

// clash returns an error if two values, or any two that lie at one place in them, are of different kinds.
func (c *comparison) clash(a, b ref.Val) error {
	c.steps++
	switch {
	case c.steps > maxCost:
		return errComparesTooMuch
	case isVersion(a) || isVersion(b): // text is read as one
		return nil
	case describe(a) != describe(b):
		return fmt.Errorf("%s is compared with %s", describe(a), describe(b))
	}
	for _, pair := range sameParts(a, b) {
		if err := c.clash(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// sameParts pairs what two values of one kind both have.
func sameParts(a, b ref.Val) (pairs [][2]ref.Val) {
	switch a := a.(type) {
	case *types.Optional:
		if other, isOptional := b.(*types.Optional); isOptional && a.HasValue() && other.HasValue() {
			pairs = append(pairs, [2]ref.Val{a.GetValue(), other.GetValue()})
		}
	case traits.Mapper:
		other, isObject := b.(traits.Mapper)
		if !isObject || a.Size() != other.Size() {
			return nil
		}
		for _, key := range items(a) {
			if value, has := other.Find(key); has {
				pairs = append(pairs, [2]ref.Val{a.Get(key), value})
			}
		}
	case traits.Lister:
		other, isList := b.(traits.Lister)
		if !isList || a.Size() != other.Size() {
			return nil
		}
		for i, item := range items(a) {
			pairs = append(pairs, [2]ref.Val{item, other.Get(types.Int(i))})
		}
	}
	return pairs
}
