package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"sync"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// A life is one process of a Scripted server.
type life struct {
	conn    net.Conn
	greeted bool
	waiting sync.Map // by id: a func(rawjson.Value) that cancels a call, or takes a question's reply
}

func (l *life) print(text string) { _, _ = io.WriteString(l.conn, text) } // the process may have gone

func (l *life) send(message *mcpwire.Message) { l.print(string(message.Line())) }

func (l *life) settle(id, reply rawjson.Value) {
	if take, ok := l.waiting.LoadAndDelete(string(id)); ok {
		take.(func(rawjson.Value))(reply)
	}
}

func (l *life) call(ctx context.Context, id rawjson.Value, params rawjson.Object, run func(*ScriptedCall) string) {
	ctx, cancel := context.WithCancel(ctx)
	l.waiting.Store(string(id), func(rawjson.Value) { cancel() })
	go func() {
		defer cancel()
		result := run(&ScriptedCall{Context: ctx, Params: params, Arguments: params.Object("arguments"), life: l})
		if ctx.Err() == nil {
			l.print(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, result))
		}
	}()
}

// ScriptedCall is what a Scripted server's tool is given. Its context ends
// when the server is told of a cancel, or its process exits.
type ScriptedCall struct {
	context.Context
	Params, Arguments rawjson.Object
	life              *life
}

// Print writes a line to the server's standard output.
func (c *ScriptedCall) Print(line string) { c.life.print(line + "\n") }

// Progress sends a notice, if the caller asked for them.
func (c *ScriptedCall) Progress(done, total int) {
	if token := c.Params.Object("_meta").Get(mcpwire.MetaProgress); token != nil {
		c.life.send(&mcpwire.Message{Method: mcpwire.MethodProgress, Params: fmt.Appendf(nil, `{"progressToken":%s,"progress":%d,"total":%d}`, token, done, total)})
	}
}

// Ask puts a form to the person as an Older server does, and returns the reply.
func (c *ScriptedCall) Ask(form string) rawjson.Object {
	id, replies := rawjson.String(rand.Text()), make(chan rawjson.Value, 1)
	c.life.waiting.Store(string(id), func(reply rawjson.Value) { replies <- reply })
	c.life.send(&mcpwire.Message{ID: id, Method: mcpwire.MethodElicit, Params: rawjson.Value(form)})
	select {
	case reply := <-replies:
		members, _ := rawjson.ParseObject(reply)
		return members
	case <-c.Done():
		return nil
	}
}

// Text is the JSON of a result with one text block.
func Text(text string) string { return string(mcpwire.Text(text).JSON()) }

// Says returns a tool's function that always answers with text.
func Says(text string) func(*ScriptedCall) string {
	return func(*ScriptedCall) string { return Text(text) }
}
