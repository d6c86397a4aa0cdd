package projections

import (
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

func TestAReceiptBacksAsMuchAsTheLogShows(t *testing.T) {
	type started = events.CallStarted
	for _, test := range []struct {
		rule, logged, sent string
		alter              func(*started)
		want               Backing
	}{
		{"whole", `{"site":"lab","a":[1.0]}`, `{"a":[1.0]}`, nil, BacksArguments},
		{"with spaces", `{"a":[1,2]}`, `{"a":[1, 2]}`, nil, BacksArguments},
		{"masked", `{"pin":"[masked]"}`, `{"pin":"1234"}`, nil, BacksTool},
		{"cut", `{"a":"lo`, `{"a":"long"}`, nil, BacksTool},
		{"renamed", `{"toolSite":1}`, `{"site":1}`, nil, BacksTool},
		{"another tool", `{}`, `{}`, func(s *started) { s.Tool = "get" }, Contradicts},
		{"other arguments", `{"a":1}`, `{"a":1}`, func(s *started) { s.Request.Arguments = `{"a":2}` }, Contradicts},
		{"other arguments behind the spaced", `{"a":[1]}`, `{"a":[ 1]}`, func(s *started) { s.Request.Arguments = `{}` }, Contradicts},
		{"a digest left out", `{}`, `{}`, func(s *started) { s.Sent = events.Sent{} }, Contradicts},
	} {
		signed := statement.Statement{Subject: statement.Subject{Tool: "set", Arguments: statement.Digest([]byte(test.sent))}, Salt: "SALT"}
		write := started{Call: events.Call{Tool: "set"}, Request: events.Request{Arguments: test.logged}}
		write.Sent = SentOf(write.Request, rawjson.Value(test.sent), signed.Salt)
		if test.alter != nil {
			test.alter(&write)
		}
		if got := BackingOf(&write, signed.Deed()); got != test.want {
			t.Errorf("%s: the backing is %d, want %d", test.rule, got, test.want)
		}
		if test.want == BacksTool && write.Sent.Salt != "" {
			t.Errorf("%s: the log gives the salt away", test.rule)
		}
		signed.Salt = ""
		if got := BackingOf(&write, signed.Deed()); got != BacksFate {
			t.Errorf("%s: without a salt the backing is %d", test.rule, got)
		}
	}
}
