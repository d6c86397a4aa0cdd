package expr

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// This file finds the mistakes that CEL would let through, to match nothing in silence.

// Known is what the asker may know to exist, and nothing beyond.
type Known struct {
	Attributes []string // the keys that their sites have
	Tags       []string // never listed in a message
}

// A name is an attribute's key, or a tag, that an expression spells out.
type name struct {
	text   string
	offset int
}

// maxSuggested keeps a message short in a fleet with hundreds of tags.
const maxSuggested = 32

// Check returns a *Mistake if the expression needs an attribute that no site
// has, or names a tag that there is not or spells one in another case.
// Asking whether an attribute is there, with has or .?, is no mistake.
func (p *Program) Check(known Known) error {
	for _, key := range p.attributes {
		if slices.Contains(known.Attributes, key.text) {
			continue
		}
		problem := fmt.Sprintf("none of your sites has an attribute '%.64s'", key.text)
		if len(known.Attributes) > 0 {
			keys := slices.Sorted(slices.Values(known.Attributes))
			problem += "; they have " + strings.Join(keys[:min(len(keys), maxSuggested)], ", ")
		}
		return p.mistakeAt(key.offset, problem)
	}
	return p.CheckTags(known.Tags)
}

// CheckTags is the part of Check that is about tags.
func (p *Program) CheckTags(tags []string) error {
	for _, tag := range p.tags {
		spelled := slices.IndexFunc(tags, func(other string) bool { return strings.EqualFold(other, tag.text) })
		if spelled < 0 { // Under a !, a mistyped tag would choose the very sites that it was meant to spare.
			return p.mistakeAt(tag.offset, fmt.Sprintf("no site has a tag %.100q", tag.text))
		}
		if tags[spelled] != tag.text {
			return p.mistakeAt(tag.offset, fmt.Sprintf("the tag is spelled %q", tags[spelled]))
		}
	}
	return nil
}

// NamesAny reports whether Check has anything to look for.
func (p *Program) NamesAny() bool { return len(p.attributes)+len(p.tags) > 0 }

// inspect notes the variables, attributes and tags that a parsed expression names.
func (p *Program) inspect(parsed *ast.AST) error {
	var first error
	ast.PreOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if first != nil {
			return
		}
		place, _ := parsed.SourceInfo().GetOffsetRange(e.ID())
		if problem := p.inspectNode(e, int(place.Start)); problem != "" {
			first = p.mistakeAt(int(place.Start), problem)
		}
	}))
	return first
}

func (p *Program) inspectNode(e ast.Expr, offset int) (problem string) {
	path := pathOf(e)
	if _, isVariable := p.language.variables[path]; isVariable {
		p.variables = append(p.variables, path)
		return ""
	}
	switch e.Kind() {
	case ast.SelectKind:
		owner := pathOf(e.AsSelect().Operand())
		if members := p.language.names(owner + "."); members != "" {
			const advice = "%s has no member '%s'; an attribute is site.attributes.KEY. There are %s"
			return fmt.Sprintf(advice, owner, e.AsSelect().FieldName(), members)
		}
		if owner == attributesVariable && !e.AsSelect().IsTestOnly() {
			p.attributes = append(p.attributes, name{e.AsSelect().FieldName(), offset})
		}
	case ast.CallKind:
		return p.inspectCall(e.AsCall(), offset)
	}
	return ""
}

var numberLike = regexp.MustCompile(`^[vV]?\d+(\.\d+)*$`)

func (p *Program) inspectCall(call ast.CallExpr, offset int) (problem string) {
	args := call.Args()
	switch function := call.FunctionName(); {
	case function == operators.Index && pathOf(args[0]) == attributesVariable:
		if key, isText := literalText(args[1]); isText {
			p.attributes = append(p.attributes, name{key, offset})
		}
	case function == operators.In && pathOf(args[1]) == "site.tags":
		if tag, isText := literalText(args[0]); isText {
			p.tags = append(p.tags, name{tag, offset})
		}
	case function == operators.Equals || function == operators.NotEquals:
		return cmp.Or(checkChoice(p.language, args[0], args[1]), checkChoice(p.language, args[1], args[0]))
	case slices.Contains(orderings, function):
		return cmp.Or(checkTextOrder(args[0], args[1]), checkTextOrder(args[1], args[0]))
	case function == "version" && len(args) == 1:
		if text, isText := literalText(args[0]); isText {
			if failure, failed := parseVersion(types.String(text)).(*types.Err); failed {
				return failure.Error()
			}
		}
	case function == "under" && len(args) == 2:
		if folder, isText := literalText(args[1]); isText {
			if err := checkPath(folder); err != nil {
				return err.Error()
			}
		}
	case (function == "matches" || function == "find") && len(args) > 0:
		if pattern, isText := literalText(args[len(args)-1]); isText {
			if _, err := regexp.Compile(pattern); err != nil {
				return err.Error()
			}
		}
	}
	return ""
}

// choices are the only values that some variables have.
var choices = map[string][]string{
	"outcome": {"done", "error", "not permitted", "refused", "failed"},
}

func checkChoice(l *Language, subject, literal ast.Expr) (problem string) {
	variable := pathOf(subject)
	text, isText := literalText(literal)
	_, isVariable := l.variables[variable]
	if !isText || !isVariable || choices[variable] == nil || slices.Contains(choices[variable], text) {
		return ""
	}
	return fmt.Sprintf("%s is never %.40q; it is one of %q", variable, text, choices[variable])
}

func checkTextOrder(subject, literal ast.Expr) (problem string) {
	text, isText := literalText(literal)
	isVersioned := subject.Kind() == ast.CallKind && subject.AsCall().FunctionName() == "version"
	if !isText || isVersioned || !numberLike.MatchString(text) {
		return ""
	}
	return `text is ordered letter by letter, so "4.10" comes before "4.2"; convert it with version() or double()`
}

// pathOf returns a name such as site.attributes, or "" for any other expression.
func pathOf(e ast.Expr) string {
	switch e.Kind() {
	case ast.IdentKind:
		return strings.TrimPrefix(e.AsIdent(), ".") // to CEL, .site is site
	case ast.SelectKind:
		if owner := pathOf(e.AsSelect().Operand()); owner != "" {
			return owner + "." + e.AsSelect().FieldName()
		}
	}
	return ""
}

func literalText(e ast.Expr) (string, bool) {
	if e.Kind() != ast.LiteralKind {
		return "", false
	}
	text, isText := e.AsLiteral().(types.String)
	return string(text), isText
}
