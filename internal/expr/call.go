package expr

import (
	"fmt"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"sitehub/internal/rawjson"
)

// The languages of rules.
var (
	// HubRules judges a call at the hub.
	HubRules = newLanguage(
		`under(args.path, "/data") && !("Pilot" in site.tags)`, `args.path`,
		siteVariables, toolVariables, callVariables)
	// SiteRules judges a call at its site, which knows nothing of its tags or attributes.
	SiteRules = newLanguage(
		`under(args.path, "/data") && person.name != "ana"`, `args.path`,
		siteVariables[:1], toolVariables, callVariables)
)

// Tool is what a rule knows of a tool.
type Tool struct {
	Name     string
	ReadOnly bool
	Confirm  bool // its site asks the person first
}

// Call is what a rule knows of a call, besides its tool and site. It decodes
// its arguments once, and only if a rule needs them, so it belongs to one goroutine.
type Call struct {
	Arguments rawjson.Value // as the server will get them; nil if they are not known
	Person    string
	Role      string // at the Hub
	Time      time.Time

	arguments ref.Val
}

var toolVariables = []variable{
	{"tool.name", cel.StringType, ofTool(func(t *Tool) ref.Val { return types.String(t.Name) })},
	{"tool.readOnly", cel.BoolType, ofTool(func(t *Tool) ref.Val { return types.Bool(t.ReadOnly) })},
	{"tool.confirm", cel.BoolType, ofTool(func(t *Tool) ref.Val { return types.Bool(t.Confirm) })},
}

var callVariables = []variable{
	{"args", cel.MapType(cel.StringType, cel.DynType), ofCall((*Call).decodedArguments)},
	{"person.name", cel.StringType, ofCall(func(c *Call) ref.Val { return types.String(c.Person) })},
	{"person.role", cel.StringType, ofCall(func(c *Call) ref.Val { return types.String(c.Role) })},
	{"now", cel.TimestampType, ofCall(func(c *Call) ref.Val { return types.Timestamp{Time: c.Time} })},
}

// notGiven is the value of a variable that an Input leaves out. CEL's && and ||
// pass over an error that cannot matter, so an answer in spite of it holds for every value.
func notGiven() ref.Val { return types.NewErr("the value is not known here") }

func ofTool(value func(*Tool) ref.Val) func(*activation) ref.Val {
	return func(a *activation) ref.Val {
		if a.input.Tool == nil {
			return notGiven()
		}
		return value(a.input.Tool)
	}
}

func ofCall(value func(*Call) ref.Val) func(*activation) ref.Val {
	return func(a *activation) ref.Val {
		if a.input.Call == nil {
			return notGiven()
		}
		return value(a.input.Call)
	}
}

func (c *Call) decodedArguments() ref.Val {
	if c.Arguments == nil {
		return notGiven()
	}
	if c.arguments == nil {
		c.arguments = guardCase(fromJSON(c.Arguments))
	}
	return c.arguments
}

// FoldName gives one form to the names that a server which ignores case would take for the same.
func FoldName(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// guardCase keeps a rule from reading one member of the arguments, or finding none, where a server would read another.
func guardCase(value ref.Val) ref.Val {
	switch v := value.(type) {
	case traits.Mapper:
		members := map[ref.Val]ref.Val{}
		spellings := map[string]types.String{}
		for _, key := range items(v) {
			name := key.(types.String)
			folded := FoldName(string(name))
			if other, repeated := spellings[folded]; repeated {
				return types.WrapErr(CaseClash(min(string(name), string(other)), max(string(name), string(other))))
			}
			spellings[folded] = name
			members[key] = guardCase(v.Get(key))
			if types.IsError(members[key]) {
				return members[key]
			}
			members[key] = guardRounding(members[key])
		}
		return caseGuarded{types.NewRefValMap(types.DefaultTypeAdapter, members), spellings}
	case traits.Lister:
		all := items(v)
		for i, item := range all {
			all[i] = guardCase(item)
			if types.IsError(all[i]) {
				return all[i]
			}
			all[i] = guardRounding(all[i])
		}
		return types.NewRefValList(types.DefaultTypeAdapter, all)
	}
	return value
}

// guardRounding gives an error, for a rule that reads it, in place of a fraction that a 64-bit float cannot hold.
// To most servers 5.0000000000000000001 is 5, and to a rule it would be unequal to 5.
func guardRounding(value ref.Val) ref.Val {
	number, isFraction := value.(fraction)
	if !isFraction || number.IsInt() {
		return value
	}
	nearest, _ := number.Float64()
	if number.Equal(types.Double(nearest)) == types.True {
		return value
	}
	return types.NewErr("a number has more digits than most servers keep; write it as %v", nearest)
}

// CaseClash is the error for two names of arguments that differ only in case.
func CaseClash(a, b string) error {
	return fmt.Errorf("the names %.64q and %.64q differ only in case, and some servers take them for the same", a, b)
}

// A caseGuarded object has an error, rather than nothing, under a name that it spells another way.
type caseGuarded struct {
	traits.Mapper
	spellings map[string]types.String // by FoldName
}

func (m caseGuarded) misspelled(key ref.Val) ref.Val {
	name, _ := key.(types.String)
	if spelled, has := m.spellings[FoldName(string(name))]; has && spelled != name {
		return types.WrapErr(CaseClash(string(name), string(spelled)))
	}
	return nil
}

func (m caseGuarded) Find(key ref.Val) (ref.Val, bool) {
	if member, found := m.Mapper.Find(key); found {
		return member, true
	}
	clash := m.misspelled(key)
	return clash, clash != nil
}

func (m caseGuarded) Get(key ref.Val) ref.Val {
	if clash := m.misspelled(key); clash != nil {
		return clash
	}
	return m.Mapper.Get(key)
}

func (m caseGuarded) Contains(key ref.Val) ref.Val {
	if clash := m.misspelled(key); clash != nil {
		return clash
	}
	return m.Mapper.Contains(key)
}
