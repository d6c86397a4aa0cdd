package admin

import (
	"errors"
	"fmt"
	"net/http"

	"sitehub/internal/hub/manage"
	"sitehub/internal/hubhttp"
)

var statuses = map[manage.Kind]int{
	manage.Invalid:   http.StatusBadRequest,
	manage.NotFound:  http.StatusNotFound,
	manage.Conflict:  http.StatusConflict,
	manage.Forbidden: http.StatusForbidden,
	manage.TooOften:  http.StatusTooManyRequests,
}

// ProblemOf returns the status and message to answer an error with. An error
// that is not expected is a failure of the hub, whose words belong in its log.
func ProblemOf(err error) (_ *hubhttp.Problem, expected bool) {
	if refusal, ok := errors.AsType[*manage.Error](err); ok {
		return &hubhttp.Problem{Status: statuses[refusal.Kind], Message: refusal.Message}, true
	}
	return errors.AsType[*hubhttp.Problem](err)
}

func problem(status int, format string, args ...any) error {
	return &hubhttp.Problem{Status: status, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return problem(http.StatusBadRequest, format, args...)
}

func missing(kind, name string) error {
	return problem(http.StatusNotFound, "there is no %s %.100q", kind, name)
}
