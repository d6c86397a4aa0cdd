package console

// How an action changes the hub:
//
//   - It passes a decision of package manage to c.change, which asks the person
//     about the change's consequences first, and then says what was done.
//   - If its form has data-edits, it reads fields with v.optional or v.ticked,
//     and adds a caution that gives v.overwrites what the hub holds for them.
//   - Any action can ask a question of its own by returning the error of v.askFirst.
//   - One that makes something with no name of its own, such as a token, passes on v.repeatKey.
//   - An error that starts "NAME must" or "NAME is" is shown with that field's label.

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

// A caution returns sentences that the person must agree to before a change.
// It sees the state that the change was decided on, and only if that succeeded.
type caution func(*projections.State) []string

// change puts a decision into effect on the directory, and says what it did.
func (c *Console) change(v visit, decide ledger.Decision, next string, cautions ...caution) (outcome, error) {
	changed, err := c.Admin.Change(events.Directory, v.Cause(), func(s *projections.State) ([]events.Body, error) {
		facts, err := decide(s)
		if err != nil || len(facts) == 0 {
			return nil, err
		}
		var sentences []string
		for _, caution := range cautions {
			sentences = append(sentences, caution(s)...)
		}
		sentences = append(sentences, manage.Consequences(s, facts, time.Now())...)
		return facts, v.askFirst(sentences...)
	})
	result := done(changed.Changes...)
	result.Next = next
	return result, err
}

// A question stops an action until its form comes again with the agreement.
type question string

func (q question) Error() string { return string(q) }

// agreement holds for these words alone, so a question that has changed meanwhile is asked again.
func (q question) agreement() string { return digest(string(q)) }

func (q question) outcome(v visit) outcome {
	again := maps.Clone(v.Form)
	again.Set("agreed", q.agreement())
	return outcome{Title: "Are you sure?", Detail: string(q), Agreement: q.agreement(), Again: again}
}

// askFirst returns nil if there are no sentences, or the visitor has agreed to them.
func (v visit) askFirst(sentences ...string) error {
	asked := question(strings.Join(sentences, "\n"))
	if asked == "" || v.field("agreed") == asked.agreement() {
		return nil
	}
	return asked
}

// overwrites names each field that the form would change although someone else
// has changed it since the page showed it. current is what the hub holds, by field.
func (v visit) overwrites(current map[string]string) (sentences []string) {
	for _, name := range slices.Sorted(maps.Keys(current)) {
		shown := v.optional("was." + name)
		held := current[name]
		if shown == nil || *shown == held || v.field(name) == held {
			continue
		}
		const conflict = "%s was changed from %s to %s while you were editing. This replaces it with %s."
		sentences = append(sentences, fmt.Sprintf(conflict, name, fieldValue(*shown), fieldValue(held), fieldValue(v.field(name))))
	}
	return sentences
}

func fieldValue(value string) string {
	if value == "" {
		return "none"
	}
	return "“" + value + "”"
}

// digest returns a short name for some texts.
func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// done reports changes, which the API and the audit trail word as orders, in the past tense.
func done(orders ...string) outcome {
	if len(orders) == 0 {
		return outcome{Title: "Nothing to change"}
	}
	const most = 4
	shown := orders
	if len(orders) > most {
		shown = orders[:most-1]
	}
	var lines []string
	for _, order := range shown {
		lines = append(lines, pastTense(order))
	}
	if len(shown) < len(orders) {
		lines = append(lines, fmt.Sprint("and ", len(orders)-len(shown), " more"))
	}
	return outcome{Title: "Done", Detail: sentence(strings.Join(lines, "; "))}
}

var pastOf = map[string]string{
	"add": "added", "approve": "approved", "ask": "asked", "cancel": "cancelled", "change": "changed", "clear": "cleared",
	"deny": "denied", "disable": "disabled", "drop": "dropped", "enable": "enabled", "give": "gave", "grant": "granted",
	"install": "installed", "name": "named", "pause": "paused", "remove": "removed", "restart": "restarted",
	"resume": "resumed", "revoke": "revoked", "set": "set", "tag": "tagged", "take": "took",
}

func pastTense(order string) string {
	verb, rest, _ := strings.Cut(order, " ")
	past, known := pastOf[verb]
	if !known {
		return "done: " + order
	}
	return past + " " + rest
}
