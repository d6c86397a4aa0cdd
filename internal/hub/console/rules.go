package console

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
	"sitehub/internal/rules"
	"sitehub/projections"
)

// rulesView is a role's rules on Manage Roles.
type rulesView struct {
	Rows []ruleForm
	New  ruleForm
}

// A ruleForm is one rule, and what its forms send so that the hub can tell if someone else has changed the rules meanwhile.
type ruleForm struct {
	rules.Rule
	Number, Of int    // Number is 0 for a new rule
	Digest     string // of this rule
	Repeat     int    // how many earlier rules are the same
	List       string // the digest of all the role's rules
	Warnings   []string
	Role       string
	Roles      []string // that could approve
}

// Patterns returns the rule's tools as they are typed.
func (f ruleForm) Patterns() string { return strings.Join(f.Tools, ", ") }

// After returns the number of the rule that follows one.
func (ruleForm) After(number int) int { return number + 1 }

func digestOfRules(list ...rules.Rule) string { return digest(string(rawjson.Encode(list))) }

func viewRules(s *projections.State, role *projections.Role) rulesView {
	list := rules.FromEvents(role.Rules)
	blank := ruleForm{Of: len(list), List: digestOfRules(list...), Role: role.Name, Roles: roleNames(s)}
	view := rulesView{New: blank}
	view.New.Effect = rules.Deny
	warnings := s.RoleWarnings(role)
	repeats := map[string]int{}
	for i, rule := range list {
		row := blank
		row.Rule = rule
		row.Number = i + 1
		row.Digest = digestOfRules(rule)
		row.Repeat = repeats[row.Digest]
		repeats[row.Digest]++
		for _, warning := range warnings {
			if warning.Number == row.Number {
				row.Warnings = append(row.Warnings, warning.Text)
			}
		}
		view.Rows = append(view.Rows, row)
	}
	return view
}

// A ruleEdit returns what a role's rules are to be, and anything that the person must agree to first.
type ruleEdit func(list []rules.Rule) (next []rules.Rule, conflict string, err error)

// editRules makes an edit on the rules as they are when the change is decided.
func (c *Console) editRules(v visit, said string, edit ruleEdit) (outcome, error) {
	var conflicts []string
	decide := func(s *projections.State) ([]events.Body, error) {
		role := s.Role(v.PathValue("name"))
		if role == nil {
			return nil, missing("role", v.PathValue("name"))
		}
		next, conflict, err := edit(rules.FromEvents(role.Rules))
		if err != nil {
			return nil, err
		}
		conflicts = nil
		if conflict != "" {
			conflicts = []string{conflict}
		}
		return manage.ChangeRole(manage.RoleEntry{Name: role.Name, Rules: &next})(s)
	}
	result, err := c.change(v, decide, "", func(*projections.State) []string { return conflicts })
	if result.Detail != "" {
		result.Detail = said // the event lists every rule
	}
	return result, err
}

func typedRule(v visit) rules.Rule {
	separates := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	rule := rules.Rule{
		Tools:   strings.FieldsFunc(v.field("tools"), separates),
		When:    strings.ReplaceAll(v.field("when"), "\r\n", "\n"),
		Effect:  rules.Effect(v.field("effect")),
		Message: v.field("message"),
	}
	if rule.Effect == rules.Approve {
		rule.Approvers = v.field("approvers")
	}
	return rule
}

// shownRule returns the index that the form's rule had on the page, and the one that it has in list, or -1.
func shownRule(v visit, list []rules.Rule) (shown, found int) {
	number, _ := strconv.Atoi(v.field("number")) // without one, the digest alone finds the rule
	shown = min(max(number-1, 0), len(list))
	isIt := func(rule rules.Rule) bool { return digestOfRules(rule) == v.field("rule") }
	if shown < len(list) && isIt(list[shown]) {
		return shown, shown
	}
	return shown, slices.IndexFunc(list, isIt)
}

func (c *Console) addRule(v visit) (outcome, error) {
	before, err := v.number("before")
	if err != nil {
		return outcome{}, err
	}
	return c.editRules(v, "Added the rule.", func(list []rules.Rule) ([]rules.Rule, string, error) {
		index := len(list)
		if before > 0 {
			index = min(before-1, len(list))
		}
		conflict := ""
		if v.field("list") != digestOfRules(list...) {
			conflict = fmt.Sprintf("The rules were changed while you were editing. This adds yours as rule %d of %d.", index+1, len(list)+1)
		}
		return slices.Insert(list, index, typedRule(v)), conflict, nil
	})
}

func (c *Console) changeRule(v visit) (outcome, error) {
	return c.editRules(v, "Saved the rule.", func(list []rules.Rule) ([]rules.Rule, string, error) {
		shown, found := shownRule(v, list)
		if found >= 0 {
			list[found] = typedRule(v)
			return list, "", nil
		}
		if shown < len(list) && v.field("of") == strconv.Itoa(len(list)) {
			const changed = "Rule %d was changed to “%s” while you were editing. This replaces it with yours."
			conflict := fmt.Sprintf(changed, shown+1, describeRule(list[shown]))
			list[shown] = typedRule(v)
			return list, conflict, nil
		}
		const gone = "This rule was changed or removed while you were editing. This adds yours as rule %d, and keeps the others."
		return slices.Insert(list, shown, typedRule(v)), fmt.Sprintf(gone, shown+1), nil
	})
}

func describeRule(rule rules.Rule) string {
	text := string(rule.Effect) + " " + strings.Join(rule.Tools, ", ")
	if rule.Approvers != "" {
		text += " by " + rule.Approvers
	}
	if rule.When != "" {
		text += " when " + rule.When
	}
	if rule.Message != "" {
		text += ": " + rule.Message
	}
	return text
}

func (c *Console) moveRule(v visit) (outcome, error) {
	return c.editRules(v, "Moved the rule.", func(list []rules.Rule) ([]rules.Rule, string, error) {
		_, from := shownRule(v, list)
		if from < 0 || v.field("list") != digestOfRules(list...) {
			return nil, "", problem(http.StatusConflict, "someone else has just changed the rules, so nothing was moved; look at them again")
		}
		to := min(from+1, len(list)-1)
		if v.field("do") == "up" {
			to = max(from-1, 0)
		}
		list[from], list[to] = list[to], list[from]
		return list, "", nil
	})
}

func (c *Console) removeRule(v visit) (outcome, error) {
	return c.editRules(v, "Removed the rule.", func(list []rules.Rule) ([]rules.Rule, string, error) {
		_, found := shownRule(v, list)
		if found < 0 {
			return nil, "", problem(http.StatusConflict, "someone else has just changed or removed that rule, so nothing was removed")
		}
		return slices.Delete(list, found, found+1), "", nil
	})
}
