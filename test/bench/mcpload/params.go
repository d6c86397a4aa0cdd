package main

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"sitehub/internal/rawjson"
)

// paramsTemplate is the params of tools/call, encoded once and split where
// each call's unique text goes.
type paramsTemplate struct {
	before, after string
	runID         string // keeps one run's messages apart from another's
}

func newParamsTemplate(tool, argumentsJSON string) (paramsTemplate, error) {
	arguments, err := rawjson.ParseObject([]byte(argumentsJSON))
	if err != nil {
		return paramsTemplate{}, fmt.Errorf("-args must be a JSON object: %w", err)
	}
	marker := rand.Text()
	arguments = arguments.With("message", rawjson.String(arguments.Text("message")+marker))
	encoded := rawjson.Object{{Name: "name", Value: rawjson.String(tool)}, {Name: "arguments", Value: arguments.JSON()}}.JSON()
	before, after, _ := strings.Cut(string(encoded), marker)
	return paramsTemplate{before: before, after: after, runID: marker[:6]}, nil
}

// forCall returns the params of call number n and the unique text in them.
// The text ends in a dot so that call 1's is not a prefix of call 10's.
func (t paramsTemplate) forCall(n int64) (params, unique string) {
	unique = t.runID + "-" + strconv.FormatInt(n, 10) + "."
	return t.before + unique + t.after, unique
}
