// Package expr is Sitehub's one expression language: CEL, with exact numbers
// and errors that teach. docs/expressions.md is its manual.
//
// Compile once, with the Language whose variables the expression may use, and
// evaluate for each Input. Evaluation can take a while, so hold no lock across it.
package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

// Limits on expressions.
const (
	MaxLength = 2000 // characters
	// MaxTime is for all the evaluations that answer one request.
	MaxTime = 5 * time.Second
	// maxCost is for one evaluation. A step costs 1, as do ten bytes of text.
	maxCost = 500_000
)

// ErrLimit marks an evaluation that was stopped. The fault is the expression's
// and not the Input's, so there is no point in going on to the next.
var ErrLimit = errors.New("the expression is past a limit")

// ErrNoAttribute marks an evaluation that needed an attribute which its site lacks.
var ErrNoAttribute = errors.New("the site has no attribute")

// WithLimit returns the context for all the evaluations that answer one request.
func WithLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, MaxTime, fmt.Errorf("%w: it takes more than %v in all", ErrLimit, MaxTime))
}

// A Language is CEL with a set of variables.
type Language struct {
	variables                      map[string]variable
	conditionExample, valueExample string
	env                            func() *cel.Env
}

func newLanguage(conditionExample, valueExample string, variables ...[]variable) *Language {
	l := &Language{variables: map[string]variable{}, conditionExample: conditionExample, valueExample: valueExample}
	for _, v := range slices.Concat(variables...) {
		l.variables[v.name] = v
	}
	l.env = sync.OnceValue(l.newEnv) // a program that has no expression pays nothing
	return l
}

func (l *Language) newEnv() *cel.Env {
	options := []cel.EnvOption{
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.DefaultUTCTimeZone(true),
		cel.ParserRecursionLimit(64),
		cel.RegexProgramSizeLimit(maxPatternSize),
		ext.Strings(ext.StringsVersion(0)), // later versions add format, which has no bound on its output
	}
	for _, v := range l.variables {
		options = append(options, cel.Variable(v.name, v.kind))
	}
	env, err := cel.NewEnv(slices.Concat(options, declarations())...)
	if err != nil {
		panic(err) // the options are constants
	}
	return env
}

// A Program is a compiled expression. Goroutines may share it.
type Program struct {
	language   *Language
	source     string
	example    string
	program    cel.Program
	variables  []string
	attributes []name
	tags       []name
}

// Condition compiles an expression that is true or false. Its error is a *Mistake.
func (l *Language) Condition(source string) (*Program, error) {
	p := &Program{language: l, source: source, example: l.conditionExample}
	result, err := p.compile()
	if err != nil {
		return nil, err
	}
	if result.Kind() != types.BoolKind && result.Kind() != types.DynKind {
		return nil, p.mistakeAt(0, fmt.Sprintf("it gives %s, and must be true or false", describeType(result.TypeName())))
	}
	return p, nil
}

// Value compiles an expression of any type. Its error is a *Mistake.
func (l *Language) Value(source string) (*Program, error) {
	p := &Program{language: l, source: source, example: l.valueExample}
	if _, err := p.compile(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Program) compile() (*cel.Type, error) {
	switch {
	case strings.TrimSpace(p.source) == "":
		return nil, p.mistakeAt(0, "it is empty")
	case utf8.RuneCountInString(p.source) > MaxLength:
		return nil, p.mistakeAt(MaxLength, fmt.Sprintf("it is past the limit of %d characters", MaxLength))
	}
	env := p.language.env()
	parsed, issues := env.Parse(p.source)
	if issues.Err() != nil {
		return nil, p.syntaxMistake(issues.Errors()[0])
	}
	if err := p.inspect(parsed.NativeRep()); err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, p.typeMistake(issues.Errors()[0])
	}
	program, err := env.Program(checked,
		cel.CustomDecoratorV2(p.language.replaceOperators),
		cel.CostTracking(textCost{}),
		cel.CostLimit(maxCost),
		cel.InterruptCheckFrequency(8),
	)
	if err != nil {
		return nil, p.mistakeAt(0, err.Error())
	}
	p.program = program
	return checked.OutputType(), nil
}

// String returns the expression as it was written.
func (p *Program) String() string { return p.source }

// Uses reports whether the expression names a variable, such as "site.tools",
// or with "site" any member of one. A caller need not fill in what is not used.
func (p *Program) Uses(name string) bool {
	return slices.ContainsFunc(p.variables, func(used string) bool {
		return used == name || strings.HasPrefix(used, name+".")
	})
}

// Eval returns the expression's value for an input. ctx should come from WithLimit.
func (p *Program) Eval(ctx context.Context, input *Input) (Value, error) {
	if ctx.Err() != nil {
		return Value{}, context.Cause(ctx)
	}
	scope := &activation{language: p.language, input: input}
	result, err := p.run(ctx, scope)
	if err == nil {
		return Value{result}, nil
	}
	stopped, wasStopped := errors.AsType[interpreter.EvalCancelledError](err)
	switch {
	case ctx.Err() != nil:
		return Value{}, context.Cause(ctx)
	case wasStopped && stopped.Cause == interpreter.CostLimitExceeded:
		return Value{}, fmt.Errorf("%w: it does too much work at one site", ErrLimit)
	}
	// A key that has() asked about is lacked too, and must not hide another error.
	key, isMissingKey := strings.CutPrefix(err.Error(), "no such key: ")
	if isMissingKey && slices.Contains(scope.lacked, key) {
		return Value{}, fmt.Errorf("%w '%.64s'", ErrNoAttribute, key)
	}
	return Value{}, err
}

func (p *Program) run(ctx context.Context, scope *activation) (result ref.Val, err error) {
	if ctx.Done() == nil { // watching a context costs more than most expressions
		result, _, err = p.program.Eval(scope)
	} else {
		result, _, err = p.program.ContextEval(ctx, scope)
	}
	return result, err
}

// Holds evaluates a Condition.
func (p *Program) Holds(ctx context.Context, input *Input) (bool, error) {
	result, err := p.Eval(ctx, input)
	if err != nil {
		return false, err
	}
	holds, isBool := result.val.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("it gives %s, and must be true or false", describe(result.val))
	}
	return bool(holds), nil
}
