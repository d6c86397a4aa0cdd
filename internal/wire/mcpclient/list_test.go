package mcpclient

import (
	"crypto/rand"
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

func TestWhereAListEnds(t *testing.T) {
	type pages = map[string]string // by the JSON of the cursor that asks for each
	const first = ""
	for name, test := range map[string]struct {
		stateless bool
		pages     pages
		want      string
		err       error
	}{
		"at a null cursor":                  {true, pages{first: `{"tools":[1],"nextCursor":null}`}, "[1]", nil},
		"at an older server's empty cursor": {false, pages{first: `{"tools":[1],"nextCursor":""}`, `""`: `{"tools":[2]}`}, "[1]", nil},
		"not at a newer one's":              {true, pages{first: `{"tools":[1],"nextCursor":""}`, `""`: `{"tools":[2]}`}, "[1,2]", nil},
		"unless it rejects that cursor":     {true, pages{first: `{"tools":[1],"nextCursor":""}`}, "[1]", nil},
		"at a cursor that repeats": {false, pages{
			first: `{"tools":[1],"nextCursor":"a"}`, `"a"`: `{"tools":[2],"nextCursor":"b"}`, `"b"`: `{"tools":[1],"nextCursor":"a"}`,
		}, "[1,2]", ErrEndlessList},
	} {
		synctest.Test(t, func(t *testing.T) {
			session := older(t, func(m mcpwire.Message, out io.Writer) {
				params, _ := rawjson.ParseObject(m.Params)
				if page, known := test.pages[string(params.Get("cursor"))]; known {
					answer(out, m.ID, page)
					return
				}
				refusal := mcpwire.Message{ID: m.ID, Error: mcpwire.Errorf(mcpwire.CodeInvalidParams, "bad cursor")}
				_, _ = out.Write(refusal.Line())
			})
			if test.stateless {
				session.version.Store(new(mcpwire.Stateless))
			}
			tools, err := session.ListTools(t.Context(), 1000)
			if got := string(rawjson.Array(tools)); got != test.want || !errors.Is(err, test.err) {
				t.Errorf("%s: got %s, %v", name, got, err)
			}
		})
	}
}

func TestOnePageUnderEverNewCursorsIsACircle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		session := older(t, func(m mcpwire.Message, out io.Writer) {
			answer(out, m.ID, `{"tools":[1],"nextCursor":"`+rand.Text()+`"}`)
		})
		if tools, err := session.ListTools(t.Context(), 1000); len(tools) != 1 || !errors.Is(err, ErrEndlessList) {
			t.Errorf("got %s, %v", tools, err)
		}
	})
}
