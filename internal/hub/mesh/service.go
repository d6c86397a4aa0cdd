package mesh

import (
	"context"

	"sitehub/internal/rawjson"
)

// A Service is the name of a question that one node can ask another.
type Service[Request, Answer any] string

// A Handler answers a request. Its context ends when the asker has gone, and
// notify passes the asker a notice meanwhile.
type Handler[Request, Answer any] func(ctx context.Context, request Request, notify func(rawjson.Object)) Answer

// Serve answers the other nodes' requests.
func (s Service[Request, Answer]) Serve(m *Member, handle Handler[Request, Answer]) {
	m.Handle(string(s), func(c *Channel) {
		request, err := rawjson.Decode[Request]((<-c.Inbox()).Payload)
		if err != nil {
			return
		}
		notify := func(notice rawjson.Object) { c.Send(Message{Payload: notice.JSON(), Notice: true}) }
		c.Send(Message{Payload: rawjson.Encode(handle(c.Context(), request, notify))})
	})
}

// Ask puts a request to a run. notified may be nil.
func (s Service[Request, Answer]) Ask(ctx context.Context, m *Member, run string, request Request, notified func(rawjson.Object)) (answer Answer, err error) {
	c, err := m.Open(ctx, run, string(s))
	if err != nil {
		return answer, err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, c.Close)()
	c.Send(Message{Payload: rawjson.Encode(request)})
	for message := range c.Inbox() {
		if !message.Notice {
			return rawjson.Decode[Answer](message.Payload)
		}
		if notice, err := rawjson.ParseObject(message.Payload); err == nil && notified != nil {
			notified(notice)
		}
	}
	return answer, context.Cause(c.Context())
}
