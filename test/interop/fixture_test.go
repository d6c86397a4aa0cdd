package interop

import (
	"fmt"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// conformanceServer has the tools that the suite's scenarios describe. It is a
// 2026-07-28 server, so for the older revisions the hub translates its questions.
func conformanceServer(t *testing.T) *rig.Scripted {
	const (
		text     = `{"type":"text","text":"Some text."}`
		image    = `{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"}`
		audio    = `{"type":"audio","data":"UklGRg==","mimeType":"audio/wav"}`
		resource = `{"type":"resource","resource":{"uri":"test://resource","mimeType":"text/plain","text":"A resource."}}`
	)
	s := rig.NewScripted(t, rig.Newest)
	for name, content := range map[string]string{
		"test_simple_text": text, "test_logging_tool": text, "test_reconnection": text, "test_image_content": image, "test_audio_content": audio,
		"test_embedded_resource": resource, "test_multiple_content_types": text + "," + image + "," + resource,
	} {
		s.Tool(name, rig.Reads, func(*rig.ScriptedCall) string { return `{"content":[` + content + `]}` })
	}
	s.Tool("test_error_handling", rig.Reads, func(*rig.ScriptedCall) string { return `{"isError":true,"content":[` + text + `]}` })
	s.Tool("test_tool_with_progress", rig.Reads, func(c *rig.ScriptedCall) string {
		for done := range 3 {
			c.Progress(50*done, 100)
		}
		return rig.Text("done")
	})
	s.Tool("test_trigger_tool_change", rig.Reads, func(c *rig.ScriptedCall) string {
		s.Define(fmt.Sprintf(`{"name":"changing","description":"Changed by call %s.","inputSchema":{"type":"object"}}`,
			c.Params.Object("_meta").Object("sitehub/caller").Text("callId")), nil)
		return rig.Text("changed")
	})
	s.Define(`{"name":"json_schema_2020_12_tool","description":"Uses JSON Schema 2020-12.","inputSchema":{
		"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","additionalProperties":false,
		"$defs":{"address":{"$anchor":"addressDef","type":"object"}},
		"properties":{"address":{"$ref":"#/$defs/address"},"contactMethod":{"type":"string"},"phone":{"type":"string"},"email":{"type":"string"}},
		"if":{"properties":{"contactMethod":{"const":"phone"}}},"then":{"required":["phone"]},"else":{"required":["email"]}}}`, nil)

	const anyText = `{"name":{"type":"string"}}`
	for _, name := range []string{"test_elicitation", "test_streaming_elicitation", "test_input_required_result_elicitation",
		"test_input_required_result_request_state", "test_input_required_result_tampered_state"} {
		s.Tool(name, rig.Reads, asks(anyText, "user_name"))
	}
	s.Tool("test_input_required_result_multi_round", rig.Reads, asks(anyText, "step1", "step2"))
	s.Tool("test_elicitation_sep1034_defaults", rig.Reads, asks(`{
		"name":{"type":"string","default":"John Doe"},"age":{"type":"integer","default":30},"score":{"type":"number","default":95.5},
		"status":{"type":"string","enum":["active","inactive","pending"],"default":"active"},"verified":{"type":"boolean","default":true}}`, "defaults"))
	s.Tool("test_elicitation_sep1330_enums", rig.Reads, asks(`{
		"untitledSingle":{"type":"string","enum":["option1","option2"]},
		"titledSingle":{"type":"string","oneOf":[{"const":"value1","title":"One"}]},
		"legacyEnum":{"type":"string","enum":["opt1"],"enumNames":["One"]},
		"untitledMulti":{"type":"array","items":{"type":"string","enum":["option1","option2"]}},
		"titledMulti":{"type":"array","items":{"anyOf":[{"const":"value1","title":"One"},{"const":"value2","title":"Two"}]}}}`, "enums"))
	return s
}

// asks returns a tool that puts a form under each name in turn. Its requestState is the names so far.
func asks(properties string, names ...string) func(*rig.ScriptedCall) string {
	return func(c *rig.ScriptedCall) string {
		asked := strings.Fields(c.Params.Text("requestState"))
		if len(asked) > 0 && c.Params.Object("inputResponses").Get(asked[len(asked)-1]) == nil {
			return `{"isError":true,"content":[]}`
		}
		if len(asked) == len(names) {
			return rig.Text("state-ok " + string(c.Params.Get("inputResponses")))
		}
		return fmt.Sprintf(`{"resultType":"input_required","requestState":%q,"inputRequests":{%q:{"method":"elicitation/create",`+
			`"params":{"message":"Please fill this in.","requestedSchema":{"type":"object","properties":%s}}}}}`,
			strings.Join(names[:len(asked)+1], " "), names[len(asked)], rawjson.Compact(rawjson.Value(properties)))
	}
}
