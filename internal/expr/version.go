package expr

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"golang.org/x/mod/semver"
)

var versionType = cel.OpaqueType("version")

// A version is ordered number by number, so 4.10 comes after 4.2. Unlike a
// semantic version it may have any count of numbers, and zeros before them.
type version struct {
	text       string
	numbers    []uint64 // without zeros at the end, so that 4.2 equals 4.2.0
	prerelease string   // with its dash
}

var versionText = regexp.MustCompile(`^[vV]?(\d{1,18}(?:\.\d{1,18})*)(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`)

func parseVersion(args ...ref.Val) ref.Val {
	text := strings.TrimSpace(string(args[0].(types.String)))
	parts := versionText.FindStringSubmatch(text)
	if parts == nil {
		return types.NewErr("%.40q is not a version, such as 4.10 or 1.2.3-rc.1", text)
	}
	parsed := &version{text: text, prerelease: parts[2]}
	for part := range strings.SplitSeq(parts[1], ".") {
		number, _ := strconv.ParseUint(part, 10, 64) // the pattern has checked it
		parsed.numbers = append(parsed.numbers, number)
	}
	for len(parsed.numbers) > 0 && parsed.numbers[len(parsed.numbers)-1] == 0 {
		parsed.numbers = parsed.numbers[:len(parsed.numbers)-1]
	}
	return parsed
}

func isVersion(value ref.Val) bool { return value.Type() == versionType }

// compareVersions reads text as a version too, so that version(x) >= "4.2" means what it says.
func compareVersions(a, b ref.Val) (int, error) {
	var versions [2]*version
	for i, value := range []ref.Val{a, b} {
		if value.Type() == types.StringType {
			value = parseVersion(value)
		}
		switch v := value.(type) {
		case *version:
			versions[i] = v
		case *types.Err:
			return 0, v
		default:
			return 0, incomparable(a, b)
		}
	}
	return versions[0].compare(versions[1]), nil
}

func (v *version) compare(other *version) int {
	return cmp.Or(
		slices.Compare(v.numbers, other.numbers),
		semver.Compare("v0.0.0"+v.prerelease, "v0.0.0"+other.prerelease),
		strings.Compare(v.prerelease, other.prerelease),
	)
}

// ConvertToNative implements ref.Val.
func (v *version) ConvertToNative(to reflect.Type) (any, error) {
	return types.String(v.text).ConvertToNative(to)
}

// ConvertToType implements ref.Val.
func (v *version) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.StringType:
		return types.String(v.text)
	case types.TypeType:
		return versionType
	}
	return types.WrapErr(fmt.Errorf("a version cannot be made %s", describeType(to.TypeName())))
}

// Equal implements ref.Val.
func (v *version) Equal(other ref.Val) ref.Val {
	otherVersion, is := other.(*version)
	return types.Bool(is && v.compare(otherVersion) == 0)
}

// Type implements ref.Val.
func (v *version) Type() ref.Type { return versionType }

// Value implements ref.Val.
func (v *version) Value() any { return v.text }
