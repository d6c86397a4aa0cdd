package endpoint

import (
	"bytes"
	"context"
	"net/http"
	"slices"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// A request is one message from an assistant, of either era.
type request struct {
	mcpwire.Message
	ctx    context.Context
	header http.Header
	caller projections.Caller
	out    *response

	params, meta rawjson.Object
	stateless    bool    // protocol 2026-07-28
	session      session // of an older client
	forms        bool    // the assistant can show one

	answered events.Call // the call whose answer is the result, if any
}

func (r *request) read(message rawjson.Value) *mcpwire.Error {
	var err error
	if r.Message, err = mcpwire.Parse(message); err != nil {
		return mcpwire.Errorf(mcpwire.CodeParse, "the request cannot be read: %v", err)
	}
	return nil
}

// understand works out a request's era and what its client can do.
func (e *Endpoint) understand(r *request) (int, *mcpwire.Error) {
	if !rawjson.IsAbsent(r.Params) {
		var err error
		if r.params, err = rawjson.ParseObject(r.Params); err != nil {
			return http.StatusBadRequest, mcpwire.Errorf(mcpwire.CodeInvalidParams, "params cannot be read: %v", err)
		}
		r.meta = r.params.Object("_meta")
	}
	inHeader, inMeta := r.header.Get(mcpwire.HeaderVersion), r.meta.Text(mcpwire.MetaVersion)
	if isOlder(inHeader) && isOlder(inMeta) {
		var failure *mcpwire.Error
		if r.Method != mcpwire.MethodInitialize {
			r.session, failure = e.session(r.header, r.caller)
		}
		r.forms = r.session.Forms
		return http.StatusNotFound, failure
	}
	r.stateless, r.forms = true, showsForms(r.meta.Object(mcpwire.MetaCapabilities))
	if !r.IsRequest() {
		return 0, nil
	}
	return http.StatusBadRequest, r.checkStateless(inHeader, inMeta)
}

func isOlder(version string) bool {
	return version == "" || slices.Contains(mcpwire.SessionVersions, version)
}

func (r *request) checkStateless(inHeader, inMeta string) *mcpwire.Error {
	mismatch := func(name string) *mcpwire.Error {
		return mcpwire.Errorf(mcpwire.CodeHeaderMismatch, "the header %s is missing or does not match the request's body", name)
	}
	switch {
	case inMeta != "" && inMeta != inHeader:
		return mismatch(mcpwire.HeaderVersion)
	case inHeader != mcpwire.Stateless:
		failure := mcpwire.Errorf(mcpwire.CodeUnsupportedVersion, "the Hub does not speak MCP revision %.40q", inHeader)
		failure.Data = rawjson.Object{
			{Name: "supported", Value: rawjson.Encode(supportedVersions)}, {Name: "requested", Value: rawjson.String(inHeader)},
		}.JSON()
		return failure
	case inMeta == "" || r.meta.Object(mcpwire.MetaCapabilities) == nil:
		return mcpwire.Errorf(mcpwire.CodeInvalidParams, "params._meta must hold %s and %s", mcpwire.MetaVersion, mcpwire.MetaCapabilities)
	case !slices.Equal(r.header.Values(mcpwire.HeaderMethod), []string{r.Method}):
		return mismatch(mcpwire.HeaderMethod)
	case r.Method == mcpwire.MethodCallTool &&
		(len(r.header.Values(mcpwire.HeaderName)) != 1 || mcpwire.DecodeHeader(r.header.Get(mcpwire.HeaderName)) != r.params.Text("name")):
		return mismatch(mcpwire.HeaderName)
	}
	return nil
}

// showsForms reads a client's capabilities, in which an empty elicitation means forms.
func showsForms(capabilities rawjson.Object) bool {
	elicitation := capabilities.Object("elicitation")
	return elicitation != nil && (elicitation.Get("form") != nil || elicitation.Get("url") == nil)
}

// complete fits a result to the request's era. In 2026-07-28 it marks it as the last word,
// and overwrites what a site put there: only the hub may ask for input.
func (r *request) complete(result rawjson.Value) rawjson.Value {
	if !r.stateless {
		return withObjectContent(result)
	}
	members, _ := rawjson.ParseObject(result) // every result has been checked or built here
	if members.Text("resultType") == "complete" {
		return result
	}
	return members.With("resultType", rawjson.String("complete")).JSON()
}

// withObjectContent wraps a structuredContent that is not an object, and drops a null one.
// Only 2026-07-28 allows those, and an older client throws the whole result away after the tool has run.
func withObjectContent(result rawjson.Value) rawjson.Value {
	const name = "structuredContent"
	if !bytes.Contains(result, []byte(name)) && !bytes.Contains(result, []byte(`\u`)) { // an escape could spell the name
		return result
	}
	members, _ := rawjson.ParseObject(result) // every result has been checked or built here
	switch content := members.Get(name); {
	case content == nil || content.Kind() == '{':
		return result
	case rawjson.IsAbsent(content):
		return members.Without(name).JSON()
	default:
		return members.With(name, rawjson.Object{{Name: "result", Value: content}}.JSON()).JSON()
	}
}

// cacheable says that a result is the caller's own and may change at any time.
func (r *request) cacheable(result rawjson.Object) rawjson.Value {
	if r.stateless {
		result = result.With("ttlMs", rawjson.Encode(0)).With("cacheScope", rawjson.String("private"))
	}
	return result.JSON()
}
