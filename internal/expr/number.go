package expr

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"sitehub/internal/rawjson"
)

// CEL's doubles would round 9007199254740993 and make 0.1 + 0.2 differ from
// 0.3. So at run time a number is a types.Int if it can be, and otherwise a fraction.

const (
	// maxNumberBits keeps a chain of products from growing without end. It is about 600 digits.
	maxNumberBits = 2000
	// shownPlaces is for a fraction whose decimals never end, such as a third.
	shownPlaces = 12
)

// A fraction is an exact number that is no int64. To CEL's types it is a double.
type fraction struct{ *big.Rat }

func numberOf(exact *big.Rat) ref.Val {
	switch {
	case exact.IsInt() && exact.Num().IsInt64():
		return types.Int(exact.Num().Int64())
	case exact.Num().BitLen() > maxNumberBits || exact.Denom().BitLen() > maxNumberBits:
		return types.NewErr("a number has too many digits")
	}
	return fraction{exact}
}

var decimalText = regexp.MustCompile(`^[-+]?(\d{1,600}(\.\d{0,600})?|\.\d{1,600})([eE][-+]?\d{1,3})?$`)

func parseNumber(text string) ref.Val {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(whole)
	}
	if !decimalText.MatchString(text) {
		return types.NewErr("%.40q is not a number", text)
	}
	exact, _ := new(big.Rat).SetString(text) // the pattern has checked it
	return numberOf(exact)
}

// exactOf returns nil for what is not a number. The caller must not change the result.
func exactOf(value ref.Val) *big.Rat {
	switch v := value.(type) {
	case types.Int:
		return new(big.Rat).SetInt64(int64(v))
	case types.Uint:
		return new(big.Rat).SetUint64(uint64(v))
	case fraction:
		return v.Rat
	case types.Double:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return nil
		}
		exact, _ := new(big.Rat).SetString(strconv.FormatFloat(float64(v), 'g', -1, 64)) // as it was written
		return exact
	}
	return nil
}

func isNumber(value ref.Val) bool {
	switch value.(type) {
	case types.Int, types.Uint, types.Double, fraction:
		return true
	}
	return false
}

// NumberJSON writes a number in decimals: exactly if they end, and otherwise rounded to 12 places.
func NumberJSON(exact *big.Rat) rawjson.Value {
	places, ends := exact.FloatPrec()
	if ends {
		return rawjson.Value(exact.FloatString(places))
	}
	rounded := strings.TrimRight(exact.FloatString(shownPlaces), "0")
	return rawjson.Value(strings.TrimSuffix(rounded, "."))
}

// ConvertToNative implements ref.Val.
func (f fraction) ConvertToNative(to reflect.Type) (any, error) {
	nearest, _ := f.Float64()
	return types.Double(nearest).ConvertToNative(to)
}

// ConvertToType implements ref.Val.
func (f fraction) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.DoubleType:
		return f
	case types.IntType:
		return numberOf(new(big.Rat).SetInt(new(big.Int).Quo(f.Num(), f.Denom())))
	case types.StringType:
		return types.String(NumberJSON(f.Rat))
	case types.TypeType:
		return types.DoubleType
	}
	return types.WrapErr(fmt.Errorf("a number cannot be made %s", describeType(to.TypeName())))
}

// Equal implements ref.Val.
func (f fraction) Equal(other ref.Val) ref.Val {
	exact := exactOf(other)
	return types.Bool(exact != nil && f.Cmp(exact) == 0)
}

// Type implements ref.Val.
func (f fraction) Type() ref.Type { return types.DoubleType }

// Value implements ref.Val.
func (f fraction) Value() any { return f.Rat }
