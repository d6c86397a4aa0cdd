package actors

import (
	"errors"
	"strings"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// maxAnswerDepth keeps an answer within what a tag answer can be built around.
const maxAnswerDepth = 5000

// answered turns a site's last message into the call's result.
func (c *siteCall) answered(answer tunnel.Answer, payload []byte) calllog.Result {
	if answer.Receipt != "" {
		if receipt, ok := c.calls.doubts.checkReceipt(c.permit.Site, answer.Receipt); ok && c.isOwn(receipt) {
			c.entry.Finished.Receipt, c.entry.Finished.Fate = answer.Receipt, string(receipt.Fate)
		}
	}
	if answer.Refusal != nil {
		return calllog.Refused(c.refusedBySite(answer.Refusal))
	}
	result, err := c.readAnswer(payload)
	if err != nil {
		refusal := projections.Refuse(events.InternalError, "The answer of site '%s' could not be read.", c.permit.Site.Name)
		refusal.Detail, refusal.MayHaveRun = rawjson.Prefix(err.Error(), maxLine), true
		return calllog.Refused(refusal)
	}
	// The connector marks an answer that it has cut. An older one lets a server's own marks through.
	if cleaned, changed := mcpwire.WithoutOwnMeta(result, readcap.MetaCut, readcap.MetaFullBytes); changed {
		payload = cleaned.JSON()
	}
	if !c.permit.Tool.Whole {
		payload = readcap.Cut(payload, c.permit.Settings.ReadCapBytes) // the site should have; the hub does not rely on it
	}
	if result.IsTrue("isError") {
		return calllog.Result{Outcome: events.ToolError, Answer: payload}
	}
	return calllog.Result{Outcome: events.Done, Answer: payload}
}

// isOwn reports whether a receipt is for this call, and names no other tool or arguments than were sent.
func (c *siteCall) isOwn(receipt statement.Receipt) bool {
	sent := statement.Statement{Subject: c.subject, Salt: c.salt}
	return receipt.Call == c.entry.ID && (receipt.Deed == statement.Deed{} || receipt.Deed == sent.Deed())
}

// readAnswer refuses an answer that would spoil any that it was made part of.
func (c *siteCall) readAnswer(payload []byte) (rawjson.Object, error) {
	result, err := rawjson.ParseObject(payload)
	switch {
	case err != nil:
		return nil, err
	case !utf8.Valid(payload):
		return nil, errors.New("it is not valid UTF-8")
	case c.request.AmongMany && len(payload) > maxAnswerDepth && rawjson.Depth(payload) > maxAnswerDepth:
		return nil, errors.New("it is nested too deeply")
	}
	return result, nil
}

func (c *siteCall) refusedBySite(sent *tunnel.Refusal) *projections.Refusal {
	code, format := events.OperationRefused, "Site '%s' refused the call: %s."
	switch sent.Cause {
	case tunnel.CauseDenied:
		code = events.PermissionDenied
	case tunnel.CauseInvalid:
		code = events.ValidationFailed
	case tunnel.CauseOverran:
		format = "Site '%s' gave no answer in time: %s."
	case tunnel.CauseFailed:
		code, format = events.InternalError, "Site '%s' could not run the call: %s."
	case tunnel.CauseDeclined:
		code, format = events.ConfirmationDeclined, "The call to site '%s' was not confirmed: %s."
	case tunnel.CauseCancelled:
		code, format = events.ConfirmationCancelled, "The call to site '%s' was cancelled: %s."
	case causeNoRoom:
		format, sent.Message = "The answer of site '%s' was dropped: %s.", errNodeBytes.Error()
	case tunnel.CauseMustAsk:
		if c.request.AmongMany {
			return c.asksAmongMany()
		}
	}
	refusal := projections.Refuse(code, format, c.permit.Site.Name, strings.TrimSuffix(rawjson.Prefix(sent.Message, 1000), "."))
	refusal.Detail, refusal.MayHaveRun = rawjson.Prefix(sent.Detail, 2000), sent.MayHaveRun
	refusal.Cause = projections.CauseSiteRefused
	if sent.ServerError != nil {
		refusal.ServerError = (*projections.ServerError)(sent.ServerError.Bounded())
		if data := refusal.ServerError.Data; !rawjson.IsAbsent(data) { // A model reads the text, and seldom _meta.
			refusal.Detail += "; data: " + rawjson.Prefix(string(rawjson.Compact(data)), 2000)
		}
	}
	return refusal
}

func (c *siteCall) asksAmongMany() *projections.Refusal {
	const message = "Site '%s' asks the person to confirm something. Run the tool at that one site instead."
	refusal := projections.Refuse(events.OperationRefused, message, c.permit.Site.Name)
	refusal.Cause = projections.CauseSiteRefused
	return refusal
}
