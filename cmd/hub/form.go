package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/rawjson"
)

// askOnTerminal fills in a form a line at a time. The end of input cancels it.
func askOnTerminal(ctx context.Context, input *bufio.Scanner, raw rawjson.Value) (rawjson.Value, error) {
	replies := make(chan rawjson.Value, 1)
	go func() { replies <- fillIn(input, raw) }() // reading a terminal cannot be interrupted
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func fillIn(input *bufio.Scanner, raw rawjson.Value) rawjson.Value {
	form, _ := rawjson.ParseObject(raw)
	schema := form.Object("requestedSchema")
	required, _ := rawjson.Decode[[]string](schema.Get("required"))
	cli.Note("%s", form.Text("message"))
	fields := schema.Object("properties")
	if len(fields) == 0 { // a plain question still needs a yes
		fields = rawjson.Object{{Name: "accept", Value: rawjson.Value(`{"type":"boolean"}`)}}
	}
	var content rawjson.Object
	for _, field := range fields {
		property, _ := rawjson.ParseObject(field.Value)
		value, ok := readField(input, field.Name, property, slices.Contains(required, field.Name))
		if !ok {
			return rawjson.Value(`{"action":"cancel"}`)
		} else if value != nil {
			content = content.With(field.Name, value)
		}
	}
	if len(schema.Object("properties")) == 0 {
		if !content.IsTrue("accept") {
			return rawjson.Value(`{"action":"decline"}`)
		}
		content = nil
	}
	return rawjson.Object{{Name: "action", Value: rawjson.String("accept")}, {Name: "content", Value: content.JSON()}}.JSON()
}

// readField asks until it has a value of the field's type, or none for one that may be left out.
func readField(input *bufio.Scanner, name string, property rawjson.Object, required bool) (rawjson.Value, bool) {
	kind, hint := property.Text("type"), ""
	if choices := property.Get("enum"); choices != nil {
		hint = " " + string(choices)
	} else if kind == "boolean" {
		hint = " [y/N]"
	}
	for {
		fmt.Fprint(os.Stderr, cli.Safe(name+hint), ": ")
		if !input.Scan() {
			fmt.Fprintln(os.Stderr)
			return nil, false
		}
		switch text := strings.TrimSpace(input.Text()); {
		case kind == "boolean":
			return rawjson.Encode(slices.Contains([]string{"y", "yes", "true"}, strings.ToLower(text))), true
		case text == "" && (!required || property.Get("default") != nil):
			return property.Get("default"), true
		case text == "":
		case kind == "array":
			return rawjson.Encode(strings.Split(strings.ReplaceAll(text, ", ", ","), ",")), true
		case kind != "number" && kind != "integer":
			return rawjson.String(text), true
		case rawjson.Value(text).Kind() == '0' && rawjson.Value(text).IsValid():
			return rawjson.Value(text), true
		}
	}
}
