package mcpclient

import (
	"bytes"
	"net/http"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/tooldef"
)

// parameterHeaders repeats the arguments that a definition marks for it.
func parameterHeaders(definition, arguments rawjson.Value) http.Header {
	headers := http.Header{}
	if !bytes.Contains(definition, []byte(tooldef.HeaderHint)) {
		return headers
	}
	var walk func(schema, values rawjson.Object)
	walk = func(schema, values rawjson.Object) {
		for _, property := range schema.Object("properties") {
			inner, _ := rawjson.ParseObject(property.Value)
			value := values.Get(property.Name)
			if name := inner.Text(tooldef.HeaderHint); name != "" && !rawjson.IsAbsent(value) {
				text, isText := rawjson.Text(value)
				if !isText {
					text = string(value)
				}
				headers.Set("Mcp-Param-"+name, mcpwire.EncodeHeader(text))
			}
			walk(inner, values.Object(property.Name))
		}
	}
	tool, _ := rawjson.ParseObject(definition)
	values, _ := rawjson.ParseObject(arguments)
	walk(tool.Object("inputSchema"), values)
	return headers
}
