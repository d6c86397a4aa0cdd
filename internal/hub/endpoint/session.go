package endpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// A session is all that the hub knows of an older client. It travels, signed,
// as the session id, so it works on any node and after a restart.
type session struct {
	ID      string `json:"id"`
	Version string `json:"version"`
	Forms   bool   `json:"forms,omitzero"`
	Began   int64  `json:"began"` // Unix milliseconds
}

func sessionPurpose(caller projections.Caller) string { return "session " + caller.Person.ID }

func (e *Endpoint) initialize(r *request) rawjson.Value {
	s := session{ID: rand.Text(), Version: r.params.Text("protocolVersion"), Forms: showsForms(r.params.Object("capabilities")), Began: time.Now().UnixMilli()}
	if !slices.Contains(mcpwire.SessionVersions, s.Version) {
		s.Version = mcpwire.SessionVersions[0]
	}
	r.out.setHeader(mcpwire.HeaderSession, e.Keys.Wrap(sessionPurpose(r.caller), string(rawjson.Encode(s))))
	return introduction.With("protocolVersion", rawjson.String(s.Version)).With("serverInfo", serverInfo).JSON()
}

// session reads a request's session id. A client without one is served too, but cannot be asked.
func (e *Endpoint) session(header http.Header, caller projections.Caller) (session, *mcpwire.Error) {
	id := header.Get(mcpwire.HeaderSession)
	if id == "" {
		return session{}, nil
	}
	claim := sessionClaim{personID: caller.Person.ID, sessionID: id}
	if s, isChecked := e.sessions.get(claim); isChecked {
		return s, nil
	}
	text, _ := e.Keys.Unwrap(sessionPurpose(caller), id)
	s, err := rawjson.Decode[session]([]byte(text))
	if err != nil {
		return s, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "this Hub did not give that session id to this person; initialize again")
	}
	e.sessions.put(claim, s)
	return s, nil
}

// A sessionClaim is a session id, as one person presents it.
type sessionClaim struct{ personID, sessionID string }

// checkedSessions spares each request of a session the checking of its id, which never expires.
type checkedSessions struct {
	mu      sync.Mutex
	byClaim map[sessionClaim]session
}

const maxCheckedSessions = 4096

func (c *checkedSessions) get(claim sessionClaim) (session, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, found := c.byClaim[claim]
	return s, found
}

func (c *checkedSessions) put(claim sessionClaim, s session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byClaim == nil || len(c.byClaim) == maxCheckedSessions {
		c.byClaim = map[sessionClaim]session{}
	}
	c.byClaim[claim] = s
}

// sessionKey names a call or question within the request's session. A session is
// good for any token of its person, so the key holds the token too: only the one that
// made a call may answer its questions or cancel it. An OAuth refresh keeps the token's id.
func (r *request) sessionKey(id rawjson.Value) string {
	return r.session.ID + " " + r.caller.Token + " " + string(id)
}

// notified takes a message that has no answer: a reply to a question, or a cancel.
func (e *Endpoint) notified(r *request) (failure *mcpwire.Error) {
	switch {
	case r.session.ID == "":
	case r.Method == "":
		id, _ := rawjson.Text(r.ID)
		run, _, _ := strings.Cut(id, ".") // a question's id names the node that waits for the reply
		reply := note{Key: r.sessionKey(r.ID)}
		if err := rawjson.CheckUnicode(r.Result); err != nil {
			failure = mcpwire.Errorf(mcpwire.CodeInvalidParams, "the reply counts as a cancel, because %v", err)
		} else {
			reply.Reply = r.Result
		}
		e.forward(r.ctx, reply, run)
	case r.Method == mcpwire.MethodCancelled:
		e.forward(r.ctx, note{Key: r.sessionKey(r.params.Get("requestId")), Cancel: true}, e.mesh.Peers()...)
	}
	return failure
}

// A note is for a call that another HTTP request of the session is waiting on.
type note struct {
	Key    string        `json:"key"`
	Reply  rawjson.Value `json:"reply,omitzero"` // none if the client answered with an error
	Cancel bool          `json:"cancel,omitzero"`
}

func (e *Endpoint) deliver(n note) (found bool) {
	if n.Cancel {
		cancel, found := e.running.get(n.Key)
		if found {
			cancel()
		}
		return found
	}
	replies, found := e.questions.take(n.Key)
	if found {
		reply, _ := rawjson.ParseObject(n.Reply) // an unreadable one counts as a cancel
		replies <- reply
	}
	return found
}

// callContext is for an older client's call, which a cancel notice ends and a
// dropped connection does not.
func (e *Endpoint) callContext(r *request) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.ctx))
	if r.session.ID == "" {
		return ctx, cancel
	}
	key := r.sessionKey(r.ID)
	e.running.put(key, cancel)
	return ctx, func() {
		e.running.take(key)
		cancel()
	}
}

// askOnStream puts a form to an older client on the call's own stream, so that
// one that never opens a GET stream can answer too.
func (e *Endpoint) askOnStream(ctx context.Context, r *request, form rawjson.Object) (rawjson.Object, error) {
	id := rawjson.String(e.Run + "." + rand.Text())
	key, replies := r.sessionKey(id), make(chan rawjson.Object, 1)
	e.questions.put(key, replies)
	defer e.questions.take(key)
	if err := r.out.send(&mcpwire.Message{ID: id, Method: mcpwire.MethodElicit, Params: form.Without("_meta").JSON()}); err != nil {
		return nil, err
	}
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
	case <-r.ctx.Done():
	case <-e.stopping.Done():
	}
	// Take the form off the person's screen, if the stream is still there.
	_ = r.out.send(&mcpwire.Message{Method: mcpwire.MethodCancelled, Params: rawjson.Object{{Name: "requestId", Value: id}}.JSON()})
	return nil, errNoReply
}

var errNoReply = errors.New("the question got no reply")
