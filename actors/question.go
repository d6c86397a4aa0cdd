package actors

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/legible"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// maxQuestions may be asked in one call.
const maxQuestions = 20

// The actions of a reply to a form.
const (
	actionAccept  = "accept"
	actionDecline = "decline"
	actionCancel  = "cancel"
)

// ask puts a site's question to the person and sends their reply in a second
// statement. It returns that statement's deadline, or how the call ended.
func (c *siteCall) ask(ctx context.Context, question tunnel.Question, payload []byte, asked int) (time.Time, *calllog.Result) {
	reply, ended := c.personsReply(ctx, question, payload, asked)
	if ended == nil {
		action := reply.Text("action")
		if !question.Started && action == actionAccept && !reply.Object("content").IsTrue("confirm") {
			action = actionDecline // the connector's form, sent back unticked
		}
		if refusal := c.entry.Confirm(question.Number, action); refusal != nil {
			ended = c.stop(question, refusal)
		} else if refusal := c.noLongerAllowed(); refusal != nil {
			ended = c.stop(question, refusal)
		}
	}
	if ended != nil {
		return time.Time{}, ended
	}
	text := reply.JSON()
	return c.send(statement.Statement{Kind: statement.KindConfirm, Question: question.Number, Reply: statement.Digest(text)}, time.Now(), text), nil
}

// personsReply waits for a yes or a no, for as long as the call may go on.
func (c *siteCall) personsReply(ctx context.Context, question tunnel.Question, payload []byte, asked int) (rawjson.Object, *calllog.Result) {
	label := c.permit.Site.Name
	form, err := rawjson.ParseObject(payload)
	switch {
	case c.request.AmongMany:
		return nil, c.stop(question, c.asksAmongMany())
	case c.assistant.Ask == nil:
		return nil, c.stop(question, projections.Refuse(events.OperationRefused, "Site '%s' asks the person a question, and this assistant cannot show a form.", label))
	case err != nil || !utf8.Valid(payload) || form.Object("requestedSchema") == nil || asked > maxQuestions:
		return nil, c.stop(question, projections.Refuse(events.InternalError, "Site '%s' asked a question that is not a form of at most 64 KiB, or more than %d questions.", label, maxQuestions))
	}

	wait := seconds(c.permit.Settings.RequestTimeoutSeconds)
	if !c.assistant.ReplyBy.IsZero() {
		wait = min(wait, time.Until(c.assistant.ReplyBy))
	}
	ctx, stop := context.WithTimeout(ctx, wait)
	defer stop()
	replies := make(chan rawjson.Object, 1)
	go func() {
		reply, _ := c.assistant.Ask(ctx, c.introduce(form)) // an error counts as a cancel
		replies <- reply
	}()
	reviews := time.Tick(time.Second) // for what no event announces, such as a token's expiry
	for {
		changed := c.calls.config.Ledger.Changed()
		if refusal := c.noLongerAllowed(); refusal != nil {
			return nil, c.stop(question, refusal)
		}
		select {
		case <-changed:
		case <-reviews:
		case reply := <-replies:
			if action := reply.Text("action"); action == actionAccept || action == actionDecline {
				return reply, nil
			}
			why := "The person cancelled the question of site '%s'."
			if ctx.Err() != nil {
				why = "The question of site '%s' got no answer, so the Hub cancelled it."
			}
			return nil, c.stop(question, projections.Refuse(events.ConfirmationCancelled, why, label))
		case r := <-c.line.heard():
			if answer, ok := r.message.(tunnel.Answer); ok {
				return nil, new(c.answered(answer, r.payload))
			} else if r.err != nil {
				return nil, c.stop(question, projections.Refuse(events.OperationRefused, "The Hub lost its connection to site '%s' while its question was open.", label))
			}
		}
	}
}

func (c *siteCall) noLongerAllowed() *projections.Refusal {
	_ = c.calls.config.Ledger.Refresh() // for a revoke on another node; reauthorize refuses if the log is down
	if refusal := c.reauthorize(); refusal != nil {
		return refusal.Stopping("site '" + c.permit.Site.Name + "'")
	}
	return nil
}

const nothingChanged = " Nothing was changed."

// stop ends a call at its question. Until the tool has started, that is certain to change nothing.
func (c *siteCall) stop(question tunnel.Question, refusal *projections.Refusal) *calllog.Result {
	c.cancel()
	if refusal.MayHaveRun = question.Started && !c.permit.Tool.ReadOnly; refusal.MayHaveRun {
		refusal.Message += " The tool had started, and was stopped at its question."
	} else {
		refusal.Message += nothingChanged
	}
	return new(calllog.Refused(refusal))
}

// introduce starts the form's message with what the hub knows, which a site cannot forge.
func (c *siteCall) introduce(form rawjson.Object) rawjson.Object {
	arguments, cut := calllog.MaskForQuestion(c.permit.Arguments(c.request.Call))
	if cut {
		arguments += " … (cut; the arguments are longer)"
	}
	message := fmt.Sprintf("Site '%s' (%s) asks about %s with %s\n\n%s",
		c.permit.Site.Name, c.permit.DisplayName, c.request.Tool, legible.Line(arguments), form.Text("message"))
	introduced := rawjson.Object{
		{Name: "message", Value: rawjson.String(message)},
		{Name: "requestedSchema", Value: form.Get("requestedSchema")},
	}
	if name := form.Object("_meta").Text(mcpwire.MetaInputName); name != "" {
		introduced = introduced.With("_meta", rawjson.Object{{Name: mcpwire.MetaInputName, Value: rawjson.String(rawjson.Prefix(name, 128))}}.JSON())
	}
	return introduced
}
