package admin

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
)

// Limits on a request's body.
const (
	maxBody = 64 << 10
	// MaxFleetBytes is the largest fleet file.
	MaxFleetBytes = 32 << 20
	readTimeout   = time.Minute
)

// readBody reads all of a request's body, and leaves a copy in its place.
func readBody(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(readTimeout)) // where it is unsupported there is no socket to hold
	data, err := io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	if err != nil {
		return nil, invalid("the request ended early, or took more than a minute to arrive")
	} else if len(data) > limit {
		return nil, problem(http.StatusRequestEntityTooLarge, "the request is past the limit of %d KiB", limit>>10)
	}
	_ = control.SetReadDeadline(time.Time{}) // it would cancel a long change
	r.Body = io.NopCloser(bytes.NewReader(data))
	return data, nil
}

// Body decodes the JSON of a request that came through Handle. A member that T lacks is an error: it is most likely a typing mistake.
func Body[T any](r *http.Request) (body T, err error) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return body, err
	}
	err = json.Unmarshal(data, &body, json.RejectUnknownMembers(true))
	if mistake, ok := errors.AsType[*json.SemanticError](err); ok {
		return body, invalid("the request's member %.100q is unknown or has the wrong type", mistake.JSONPointer)
	} else if err != nil {
		return body, invalid("the request's body is not JSON: %v", err)
	}
	return body, nil
}
