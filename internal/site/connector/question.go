package connector

import (
	"context"
	"errors"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// longestQuestion outlasts the hub's longest Request Timeout, after which it sends a cancel.
const longestQuestion = 11 * time.Minute

const confirmSchema = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Confirm","description":"Run it at the site"}},"required":["confirm"]}`

// A confirmation is a second statement and the reply that it vouches for.
type confirmation struct {
	statement *statement.Statement
	reply     rawjson.Value
}

// askToConfirm is the connector's own question, before the tool has been touched.
func (c *call) askToConfirm(t *tool) *tunnel.Refusal {
	form := rawjson.Object{
		{Name: "message", Value: rawjson.String("Run " + t.name + " at this site?")},
		{Name: "requestedSchema", Value: rawjson.Value(confirmSchema)},
	}
	text, err := c.ask(c.ctx, form.JSON(), false)
	if stopped, ok := errors.AsType[refusal](err); ok {
		return stopped.Refusal
	} else if err != nil {
		return refuse(tunnel.CauseCancelled, "%v", err)
	}
	if reply, _ := rawjson.ParseObject(text); reply.Text("action") != "accept" || !reply.Object("content").IsTrue("confirm") {
		return refuse(tunnel.CauseDeclined, "the person said no. Nothing was changed")
	}
	return nil
}

// ask sends a question to the hub and waits for the statement that answers it.
func (c *call) ask(ctx context.Context, form rawjson.Value, started bool) (rawjson.Value, error) {
	if !c.deadline.Stop() {
		<-c.ctx.Done() // the deadline has just passed
		return nil, context.Cause(c.ctx)
	}
	replies := make(chan confirmation, 1)
	c.mu.Lock()
	c.asked, c.awaiting = c.asked+1, replies
	question := tunnel.Question{Call: c.statement.Call, Number: c.asked, Started: started}
	c.mu.Unlock()

	why := "the question could not be sent"
	if c.link.conn.Send(question, form) == nil {
		select {
		case confirmed := <-replies:
			if confirmed.statement != nil {
				c.deadline.Reset(c.timeLeft(confirmed.statement))
				return confirmed.reply, c.stillAdmitted()
			}
			why = "the question got no answer"
		case <-c.link.conn.Context().Done():
			why = "the tunnel closed while the question was open"
		case <-c.link.draining.Done():
			why = "the connector stopped while the question was open"
		case <-time.After(longestQuestion):
			why = "the question got no answer"
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, refusal{refuse(tunnel.CauseCancelled, "%s", why)}
}

// stillAdmitted applies the settings as they are now, which may have changed while the person thought.
func (c *call) stillAdmitted() error {
	if _, _, refused := c.link.offer.Load().admitCall(c.statement, c.arguments, c.link.joined.Label); refused != nil {
		return refusal{refused}
	}
	return nil
}

// confirm delivers the reply to the open question, if that is the one it is for.
func (c *call) confirm(s *statement.Statement, reply []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaiting != nil && s.Question == c.asked && rawjson.Value(reply).IsValid() {
		c.awaiting <- confirmation{s, reply}
		c.awaiting = nil
	}
}

// cancel ends the open question, which lets the tool wind down, or else the call itself.
func (c *call) cancel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaiting != nil {
		c.awaiting <- confirmation{}
		c.awaiting = nil
	} else {
		c.stop(refusal{refuse(tunnel.CauseCancelled, "the Hub cancelled the call")})
	}
}
