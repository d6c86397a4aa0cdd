package rules

import (
	"testing"

	"sitehub/internal/expr"
)

func TestAnUnloggedRuleDecidesNothingAndHoldsWhereverItStands(t *testing.T) {
	set, err := AtHub([]Rule{
		{Tools: []string{"ship_*"}, Effect: Unlogged},
		{Tools: []string{"*"}, Effect: Deny},
		{Tools: []string{"bill"}, Effect: Unlogged},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, keptOut := range map[string]bool{"ship_parcel": true, "bill": true, "look": false} {
		tool := Tool{Tool: expr.Tool{Name: name}}
		verdict := set.Judge(Call{Tool: tool, Call: expr.Call{Arguments: []byte("{}")}})
		if verdict.Number != 2 || !set.NeverLets(tool) || set.KeepsOut(tool) != keptOut {
			t.Errorf("%s: rule %d decides, and it is kept out: %t", name, verdict.Number, set.KeepsOut(tool))
		}
	}
	if warnings := set.Warnings(); len(warnings) > 0 {
		t.Errorf("got %v", warnings)
	}
	if _, err := AtHub([]Rule{{Tools: []string{"*"}, When: "true", Effect: Unlogged}}); err == nil {
		t.Error("a condition was accepted")
	}
}
