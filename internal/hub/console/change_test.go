package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func sending(t *testing.T, form string) visit {
	fields, err := url.ParseQuery(form)
	if err != nil {
		t.Fatal(err)
	}
	return visit{Request: &http.Request{Form: fields}}
}

func TestOnlyReplacingSomeoneElsesChangeIsAConflict(t *testing.T) {
	held := map[string]string{"role": "Theirs"}
	for form, conflicts := range map[string]bool{
		"role=Mine&was.role=Theirs":  false,
		"role=Mine&was.role=Older":   true,
		"role=&was.role=Older":       true,
		"role=Mine&was.role=":        true,
		"role=Theirs&was.role=Older": false, // a repeat, or the same change twice
		"email=a&was.email=b":        false,
	} {
		if said := sending(t, form).overwrites(held); (len(said) > 0) != conflicts {
			t.Errorf("%s gives %q", form, said)
		}
	}
}

func TestAnAgreementHoldsOnlyForTheQuestionThatWasAsked(t *testing.T) {
	asked, asks := errors.AsType[question](sending(t, "").askFirst("It revokes 1 invitation."))
	if !asks {
		t.Fatal("nothing was asked")
	}
	agreed := sending(t, "agreed="+asked.agreement())
	if err := agreed.askFirst("It revokes 1 invitation."); err != nil {
		t.Errorf("it was asked again: %v", err)
	}
	if agreed.askFirst("It revokes 2 invitations.") == nil {
		t.Error("the agreement held for another question")
	}
}

func TestWhatWasDoneIsToldInThePastTense(t *testing.T) {
	for orders, wanted := range map[string]string{
		"disable site a":                      "Disabled site a.",
		"take tag East from site a,add tag b": "Took tag East from site a; added tag b.",
		"add a,add b,add c,add d,add e":       "Added a; added b; added c; and 2 more.",
		"the change takes effect":             "Done: the change takes effect.",
	} {
		if said := done(strings.Split(orders, ",")...).Detail; said != wanted {
			t.Errorf("want %q, got %q", wanted, said)
		}
	}
}
