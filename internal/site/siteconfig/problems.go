package siteconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"sitehub/internal/expr"
	"sitehub/internal/yamlfile"
)

// A problem is a mistake in settings that could be decoded. Its error has the file's words only in quotes, or in an expr.Mistake.
type problem struct {
	err  error
	path []string // the keys and list indexes that lead to it
}

type problems []problem

func (p *problems) add(err error, path ...string) {
	if err != nil {
		*p = append(*p, problem{err, path})
	}
}

// in gives each problem its line.
func (p problems) in(data []byte) error {
	if len(p) == 0 {
		return nil
	}
	lines := yamlfile.LinesOf(data)
	var mistakes []error
	for _, found := range p {
		mistake := lines.Mistake(found.err, found.path...)
		mistake.Discreet = lines.Mistake(withoutExpression(found.err), found.path...).Discreet
		mistakes = append(mistakes, mistake)
	}
	return errors.Join(mistakes...)
}

// withoutExpression keeps only the place of a mistake in an expression, whose message repeats the expression freely.
func withoutExpression(err error) error {
	mistake, ok := errors.AsType[*expr.Mistake](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%sit has a mistake at character %d", strings.TrimSuffix(err.Error(), mistake.Error()), mistake.Place)
}

// Discreet says what is first wrong with a settings file, and quotes none of it, so that it may leave the site.
func Discreet(err error) string {
	if mistake, ok := errors.AsType[*yamlfile.Mistake](err); ok {
		return mistake.Discreet
	}
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Sprintf("it cannot be read: %v", unread.Err)
	}
	return "it is not valid"
}
