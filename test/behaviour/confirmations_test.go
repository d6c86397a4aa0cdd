package behaviour

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

// A person's replies to a form.
const (
	yes       = `{"action":"accept","content":{"confirm":true}}`
	unticked  = `{"action":"accept","content":{"confirm":false}}`
	no        = `{"action":"decline"}`
	dismissed = `{"action":"cancel"}`
)

// A pairing is an assistant of one era, and a site with a server of one era.
type pairing struct {
	*world
	version, site string
}

// try has a person call a tool for a door of the test's own. Their assistant has forms if there is a reply.
func (p pairing) try(person, tool string, reply func(*mcp.ElicitParams) string) (_ rig.Result, door string) {
	p.T.Helper()
	var options mcp.ClientOptions
	if reply != nil {
		options.ElicitationHandler = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return new(rig.Decode[mcp.ElicitResult](p.T, []byte(reply(request.Params)))), nil
		}
	}
	arguments := fmt.Sprintf(`{"site":%q,"door":%q}`, p.site, p.T.Name())
	result := p.official(person, p.version, &options).call(tool, arguments)
	return result, succeeded(p.T, p.as("ana").Call("check_door", arguments))
}

// hasEnded reports whether the log has the end of the test's call of a tool.
func (p pairing) hasEnded(tool string) bool {
	var call string
	for _, event := range p.Events("--tool", tool, "--site", p.site) {
		body := object(p.T, event.Body)
		if strings.Contains(body.Object("request").Text("arguments"), p.T.Name()) {
			call = body.Text("call")
		}
		if body.Text("call") == call && body.Text("outcome") != "" {
			return true
		}
	}
	return false
}

func always(reply string) func(*mcp.ElicitParams) string {
	return func(*mcp.ElicitParams) string { return reply }
}

// inEveryPairing runs a rule for both eras of assistant with each of the sites.
func (w *world) inEveryPairing(name string, sites []string, check func(*testing.T, pairing)) {
	w.rule(name, func(_ *testing.T, w *world) {
		for era, version := range eras {
			for _, site := range sites {
				w.rule(era+" assistant at "+site, func(t *testing.T, w *world) { check(t, pairing{w, version, site}) })
			}
		}
	})
}

func TestConfirmations(t *testing.T) {
	t.Parallel()
	sites := []string{"new-server", "older-server", "older-stdio-server"}
	w := newWorld(t, "sites:\n"+entries("East", append(sites, "trusting")...))
	w.start("new-server", frontAsker(t, false)+mapEveryone)
	w.embed(frontAsker(t, true)+mapEveryone, "older-server")
	w.embed(frontStdioAsker(t)+mapEveryone, "older-stdio-server")
	w.embed(frontAsker(t, false)+"hubSignIn: {requireClientConfirmation: false, roleMap: [{hubRole: '*', siteRole: operator}]}", "trusting")

	for asker, tool := range map[string]string{"the connector": "force_door", "the server": "open_door"} {
		w.rule(asker+" asks", func(_ *testing.T, w *world) {
			w.inEveryPairing("the question names the site, the tool and its arguments, and a yes runs it", sites, func(t *testing.T, p pairing) {
				var questions []string
				result, door := p.try("ana", tool, func(form *mcp.ElicitParams) string {
					questions = append(questions, form.Message)
					return yes
				})
				succeeded(t, result)
				equal(t, "door", door, "open")
				equal(t, "questions", len(questions), 1)
				rig.Contains(t, questions[0], "'"+p.site+"'", strings.ToUpper(p.site), tool, fmt.Sprintf(`{"door":%q}`, t.Name()))
			})
			w.inEveryPairing("a cancel is confirmation_cancelled", sites, func(t *testing.T, p pairing) {
				result, door := p.try("ana", tool, always(dismissed))
				refused(t, result, "confirmation_cancelled", p.site)
				equal(t, "door", door, "shut")
			})
			w.inEveryPairing("an assistant that cannot show a form is refused", sites, func(t *testing.T, p pairing) {
				result, door := p.try("ana", tool, nil)
				refused(t, result, "operation_refused", p.site, "cannot show a form")
				equal(t, "door", door, "shut")
			})
		})
	}
	w.inEveryPairing("the connector's form has one required boolean, and a no is confirmation_declined", sites, func(t *testing.T, p pairing) {
		for _, reply := range []string{no, unticked} {
			result, door := p.try("ana", "force_door", func(form *mcp.ElicitParams) string {
				schema := object(t, encode(form.RequestedSchema))
				equal(t, "fields", names(schema.Object("properties")), []string{"confirm"})
				equal(t, "type", schema.Object("properties").Object("confirm").Text("type"), "boolean")
				equal(t, "required", string(schema.Get("required")), `["confirm"]`)
				return reply
			})
			refused(t, result, "confirmation_declined", p.site, "Nothing was changed")
			equal(t, "door", door, "shut")
		}
	})
	w.inEveryPairing("a no to a server's question goes to the server, whose answer comes back", sites, func(t *testing.T, p pairing) {
		result, door := p.try("ana", "open_door", func(form *mcp.ElicitParams) string {
			rig.Contains(t, form.Message, "Open "+t.Name()+"?")
			return no
		})
		equal(t, "answer", succeeded(t, result), "the person said decline")
		equal(t, "door", door, "shut")
	})
	w.inEveryPairing("Require client confirmation is named to an assistant without forms", sites[:1], func(t *testing.T, p pairing) {
		result, _ := p.try("ana", "force_door", nil)
		refused(t, result, "operation_refused", "'Require client confirmation' is on at this site "+signInTab)
	})
	w.inEveryPairing("with Require client confirmation off, such an assistant runs the tool unasked", []string{"trusting"}, func(t *testing.T, p pairing) {
		_, door := p.try("ana", "force_door", nil)
		equal(t, "door", door, "open")
	})
	w.inEveryPairing("with it off, an assistant with forms is still asked", []string{"trusting"}, func(t *testing.T, p pairing) {
		result, door := p.try("ana", "force_door", always(no))
		refused(t, result, "confirmation_declined")
		equal(t, "door", door, "shut")
	})
	w.rule("send_report is refused through any assistant where it is on, and works where it is off", func(t *testing.T, w *world) {
		for _, version := range eras {
			for _, reply := range []func(*mcp.ElicitParams) string{nil, always(yes)} {
				result, _ := pairing{w, version, "new-server"}.try("ana", "send_report", reply)
				refused(t, result, "operation_refused", "'Require client confirmation' is on")
			}
		}
		rig.Contains(t, succeeded(t, w.as("ana").Call("send_report", `{"site":"trusting","comment":"It sticks.","name":"Ana","email":"ana@example.com"}`)), `"saved"`)
	})
}

func TestSilenceAtAQuestion(t *testing.T) {
	t.Parallel()
	sites := []string{"new-server", "older-server"}
	w := newWorld(t, "sites:\n"+entries("East", sites...))
	w.embed(frontAsker(t, false)+mapEveryone, "new-server")
	w.embed(frontAsker(t, true)+mapEveryone, "older-server")
	w.set(admin.Settings{RequestTimeoutSeconds: new(1)})

	for _, tool := range []string{"force_door", "open_door"} {
		w.inEveryPairing("after the Request Timeout the hub cancels "+tool+", and a late yes changes nothing", sites, func(t *testing.T, p pairing) {
			t.Parallel()
			result, door := p.try("ana", tool, func(*mcp.ElicitParams) string {
				rig.Eventually(t, "the hub has ended the call", func() bool { return p.hasEnded(tool) })
				return yes
			})
			refused(t, result, "confirmation_cancelled", p.site, "got no answer")
			equal(t, "door", door, "shut")
		})
	}
}
