// Package mcpwire is MCP's JSON-RPC messages with their contents left raw.
// The official SDK decodes results into Go values, which a gateway that must
// pass them on unchanged cannot afford.
package mcpwire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strings"

	"sitehub/internal/rawjson"
)

// Stateless is the protocol revision without sessions, in which a question is a result.
const Stateless = "2026-07-28"

// SessionVersions are the older, session-based revisions, newest first.
var SessionVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// HTTP headers.
const (
	HeaderVersion = "Mcp-Protocol-Version"
	HeaderSession = "Mcp-Session-Id"
	HeaderMethod  = "Mcp-Method"
	HeaderName    = "Mcp-Name"
)

// Members of _meta.
const (
	MetaPrefix       = "io.modelcontextprotocol/"
	MetaVersion      = MetaPrefix + "protocolVersion"
	MetaCapabilities = MetaPrefix + "clientCapabilities"
	MetaClientInfo   = MetaPrefix + "clientInfo"
	MetaServerInfo   = MetaPrefix + "serverInfo"
	MetaSubscription = MetaPrefix + "subscriptionId"
	MetaProgress     = "progressToken"
	// MetaCaller is where a site's servers find the verified caller.
	MetaCaller = "sitehub/caller"
	// MetaInputName, in a form, is the key that its server gave it in inputRequests.
	MetaInputName = "sitehub/inputName"
)

// Methods that both the hub and the connector use.
const (
	MethodInitialize   = "initialize"
	MethodDiscover     = "server/discover"
	MethodListTools    = "tools/list"
	MethodCallTool     = "tools/call"
	MethodListen       = "subscriptions/listen"
	MethodElicit       = "elicitation/create"
	MethodPing         = "ping"
	MethodCancelled    = "notifications/cancelled"
	MethodProgress     = "notifications/progress"
	MethodToolsChanged = "notifications/tools/list_changed"
)

// Error codes.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// Error is a JSON-RPC error.
type Error struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Data    rawjson.Value `json:"data,omitzero"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (MCP error %d)", e.Message, e.Code) }

// Errorf returns an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Message is a request, a notification or a response.
type Message struct {
	ID     rawjson.Value
	Method string
	Params rawjson.Value
	Result rawjson.Value
	Error  *Error
}

// IsRequest reports whether m expects a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Parse reads a message, whose raw parts point into data.
func Parse(data []byte) (Message, error) {
	members, err := rawjson.ParseObject(data)
	if err != nil {
		return Message{}, err
	}
	m := Message{Method: members.Text("method"), Params: members.Get("params"), Result: members.Get("result")}
	if id := members.Get("id"); id.Kind() == '"' || id.Kind() == '0' {
		m.ID = id
	} else if !rawjson.IsAbsent(id) {
		return m, errors.New("its id is neither a string nor a number")
	}
	if failure := members.Get("error"); !rawjson.IsAbsent(failure) {
		if m.Error, err = rawjson.Decode[*Error](failure); err != nil {
			return m, err
		}
	}
	if members.Text("jsonrpc") != "2.0" || m.Method == "" && m.Result == nil && m.Error == nil {
		return m, errors.New("it is not a JSON-RPC 2.0 request, notification or response")
	}
	return m, nil
}

// Parts returns the message as one line, in pieces, so that a large result is not copied.
func (m *Message) Parts() net.Buffers {
	head := append(make([]byte, 0, 96), `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		head = append(append(head, `,"id":`...), m.ID...)
	} else if m.Error != nil {
		head = append(head, `,"id":null`...)
	}
	var body rawjson.Value
	switch {
	case m.Method != "":
		head = append(append(head, `,"method":`...), rawjson.String(m.Method)...)
		if body = m.Params; body != nil {
			head = append(head, `,"params":`...)
		}
	case m.Error != nil:
		head, body = append(head, `,"error":`...), rawjson.Encode(m.Error)
	default:
		head, body = append(head, `,"result":`...), m.Result
	}
	return net.Buffers{head, rawjson.OneLine(body), []byte("}\n")}
}

// Line returns the message and a line break.
func (m *Message) Line() []byte {
	parts := m.Parts()
	return append(append(parts[0], parts[1]...), parts[2]...)
}

const base64Open, base64Close = "=?base64?", "?="

// EncodeHeader returns text as the value of an Mcp-Name or Mcp-Param header.
func EncodeHeader(text string) string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' }
	if strings.ContainsFunc(text, unsafe) || strings.TrimSpace(text) != text || strings.HasPrefix(text, base64Open) {
		return base64Open + base64.StdEncoding.EncodeToString([]byte(text)) + base64Close
	}
	return text
}

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(value string) string {
	inner, opened := strings.CutPrefix(value, base64Open)
	inner, closed := strings.CutSuffix(inner, base64Close)
	if text, err := base64.StdEncoding.DecodeString(inner); opened && closed && err == nil {
		return string(text)
	}
	return value
}

// TextBlock is a content block of text.
type TextBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// ToolResult is the result of a tool that Sitehub itself provides.
type ToolResult struct {
	Content           []TextBlock   `json:"content"`
	StructuredContent rawjson.Value `json:"structuredContent,omitzero"`
	IsError           bool          `json:"isError,omitzero"`
	Meta              rawjson.Value `json:"_meta,omitzero"`
}

// Text returns a result of one text block.
func Text(text string) ToolResult { return ToolResult{Content: []TextBlock{{"text", text}}} }

// Structured returns a result with answer as its structuredContent and, as JSON, in a text block.
func Structured[T any](answer T) ToolResult {
	data := rawjson.Encode(answer)
	result := Text(string(data))
	result.StructuredContent = data
	return result
}

// JSON encodes the result.
func (r ToolResult) JSON() rawjson.Value { return rawjson.Encode(r) }
