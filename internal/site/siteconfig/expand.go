package siteconfig

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sitehub/internal/glob"
)

var (
	// variable is any ${…}, which may hold others.
	variable = regexp.MustCompile(`\$?\$\{(?:[^{}]|\{[^{}]*\})*\}`)
	// knownForm is the inside of one that is expanded: X or env:X, and then perhaps :-default.
	knownForm = regexp.MustCompile(`(?s)^(env:)?([A-Za-z_]\w*)(:-.*)?$`)
)

// An expansion replaces the variables in some texts, and notes those that it cannot.
type expansion struct {
	// own is a server's env. A shell that is given ${X:-default} looks there, so this does too.
	own map[string]string

	missing []error // each ${X} that is not set
	unset   []error // each ${env:X} that is not set, which stays as text
	unknown []error // each of another form, which stays as text
}

func (e *expansion) expand(text string) string { return variable.ReplaceAllStringFunc(text, e.replace) }

func (e *expansion) replace(reference string) string {
	_, inside, _ := strings.Cut(strings.TrimSuffix(reference, "}"), "{")
	asText := func() string { return "${" + e.expand(inside) + "}" }
	if strings.HasPrefix(reference, "$$") {
		return asText()
	}
	form := knownForm.FindStringSubmatch(inside)
	if form == nil {
		e.unknown = append(e.unknown, unknownVariable(reference))
		return asText()
	}

	name := form[2]
	value, set := os.LookupEnv(name)
	if fallback, given := strings.CutPrefix(form[3], ":-"); given {
		if own, has := e.own[name]; has {
			value = own
		}
		if value == "" {
			return e.expand(fallback)
		}
		return value
	}
	if set {
		return value
	}
	problem := fmt.Errorf("the environment has no %s", reference)
	if form[1] == "" {
		e.missing = append(e.missing, problem)
	} else {
		e.unset = append(e.unset, problem)
	}
	return reference
}

func unknownVariable(reference string) error {
	if strings.HasPrefix(reference, "${input:") {
		return fmt.Errorf("%.80s asks an editor's user, and a connector has none; put the value in a variable and write ${env:NAME}", reference)
	}
	return fmt.Errorf("%.80s is not ${NAME}, ${env:NAME} or ${NAME:-default}; to mean the text itself, put another $ before it", reference)
}

// Expand replaces each ${X}, ${env:X} and ${X:-default}; $${X} stands for the
// text ${X}. A ${X} that is not set is an error, not a blank. Whatever else cannot
// be replaced stays as text, as in release 0.1.0, and is among the VariableProblems.
func Expand(text string) (string, error) {
	var e expansion
	expanded := e.expand(text)
	return expanded, errors.Join(e.missing...)
}

// Expanded returns the server with Expand applied throughout.
func (s Server) Expanded() (Server, error) {
	var e expansion
	s.Env = e.expandValues(s.Env)
	e.own = s.Env
	s.Headers = e.expandValues(s.Headers)
	s.URL = e.expand(s.URL)
	s.Dir = e.expand(s.Dir)
	s.EnvFile = e.expand(s.EnvFile)
	s.Command = slices.Clone(s.Command)
	for i, argument := range s.Command {
		s.Command[i] = e.expand(argument)
	}
	return s, errors.Join(e.missing...)
}

func (e *expansion) expandValues(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for name, value := range values {
		values[name] = e.expand(value)
	}
	return values
}

// VariableProblems names, by its line, each ${…} of a valid site.yaml that cannot be replaced.
func VariableProblems(data []byte) []string {
	return variableProblems(data, func(e *expansion) []error { return slices.Concat(e.missing, e.unset, e.unknown) })
}

// MalformedVariables returns those of the VariableProblems that no environment would mend.
func MalformedVariables(data []byte) []string {
	return variableProblems(data, func(e *expansion) []error { return e.unknown })
}

// UnsetVariables returns the others.
func UnsetVariables(data []byte) []string {
	return variableProblems(data, func(e *expansion) []error { return slices.Concat(e.missing, e.unset) })
}

func variableProblems(data []byte, which func(*expansion) []error) (problems []string) {
	var document yaml.Node
	if yaml.Unmarshal(data, &document) != nil || len(document.Content) == 0 {
		return nil // Parse says what is wrong with it
	}
	var walk func(node *yaml.Node)
	walk = func(node *yaml.Node) {
		var e expansion
		e.expand(node.Value)
		for _, problem := range which(&e) {
			problems = append(problems, fmt.Sprintf("line %d: %v", node.Line, problem))
		}
		for _, child := range node.Content {
			walk(child)
		}
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if key := pair[0].Value; glob.Same(key, "servers") || glob.Same(key, "reportUrl") {
			walk(pair[1])
		}
	}
	return problems
}
