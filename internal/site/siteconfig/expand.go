package siteconfig

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var variable = regexp.MustCompile(`\$?\$\{[A-Za-z_]\w*\}`)

// Expand replaces each ${VAR}. One that is not set is an error, not a blank. $${VAR} stands for the text ${VAR}.
func Expand(text string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		value, set := os.LookupEnv(reference[2 : len(reference)-1])
		if !set {
			err = fmt.Errorf("the environment has no %s", reference)
		}
		return value
	})
	return expanded, err
}

// Expanded returns the server with ${VAR} replaced throughout.
func (s Server) Expanded() (Server, error) {
	var problems []error
	expand := func(text string) string {
		text, err := Expand(text)
		problems = append(problems, err)
		return text
	}
	s.Command, s.Env, s.Headers = slices.Clone(s.Command), maps.Clone(s.Env), maps.Clone(s.Headers)
	s.URL, s.Dir = expand(s.URL), expand(s.Dir)
	for i, argument := range s.Command {
		s.Command[i] = expand(argument)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			values[name] = expand(value)
		}
	}
	return s, errors.Join(problems...)
}
