package approval

import (
	"path/filepath"
	"testing"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
)

func TestWhatAnApprovalBinds(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	if err := keyring.Create(dir); err != nil {
		t.Fatal(err)
	}
	keys, err := keyring.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	bindingWith := func(change func(*Subject)) string {
		subject := Subject{
			Need: Need{Approvers: "Leads", Definitions: map[string]string{"east": "v1", "west": "v1", "north": "v2"}},
			Kind: events.ApprovalOfJob, Call: events.Call{ID: "first", Tool: "wipe"}, Sites: []string{"east", "north", "west"},
			Arguments: rawjson.Value(`{"a":1.0,"b":["é",9007199254740993],"password":"x"}`),
		}
		change(&subject)
		return subject.binding(keys)
	}
	arguments := func(text string) func(*Subject) { return func(s *Subject) { s.Arguments = rawjson.Value(text) } }
	approved := bindingWith(func(*Subject) {})

	for name, change := range map[string]func(*Subject){
		"order, white space and escapes": arguments(`{ "password": "x", "b": ["\u00e9", 9007199254740993], "a": 1.0 }`),
		"the call's id and token":        func(s *Subject) { s.Call.ID, s.Caller.Token = "second", "other" },
	} {
		for range 20 { // the order of a map differs from one time to the next
			if bindingWith(change) != approved {
				t.Fatalf("it binds %s", name)
			}
		}
	}
	for name, change := range map[string]func(*Subject){
		"a number's spelling": arguments(`{"a":1,"b":["é",9007199254740993],"password":"x"}`),
		"a large integer":     arguments(`{"a":1.0,"b":["é",9007199254740992],"password":"x"}`),
		"an array's order":    arguments(`{"a":1.0,"b":[9007199254740993,"é"],"password":"x"}`),
		"a masked value":      arguments(`{"a":1.0,"b":["é",9007199254740993],"password":"y"}`),
		"the person":          func(s *Subject) { s.Caller.Person.ID = "bob" },
		"the tool":            func(s *Subject) { s.Call.Tool = "read" },
		"a definition":        func(s *Subject) { s.Definitions["east"] = "v2" },
		"the list of sites":   func(s *Subject) { s.Sites = append(s.Sites, "south") },
		"the kind":            func(s *Subject) { s.Kind = events.ApprovalOfRollout },
		"the approvers":       func(s *Subject) { s.Approvers = "Chiefs" },
		"the plan":            func(s *Subject) { s.Plan = rawjson.Value(`{}`) },
	} {
		if bindingWith(change) == approved {
			t.Errorf("it does not bind %s", name)
		}
	}
}

func TestWhatCouldBeReadInTwoWaysIsNotPutToAnApprover(t *testing.T) {
	const plain = `{"path":"a"}`
	for _, unclear := range []string{`{"path":"a","path":"b"}`, `{"path":"\udc80"}`} {
		for _, subject := range []Subject{
			{Arguments: rawjson.Value(unclear)},
			{Arguments: rawjson.Value(plain), Plan: rawjson.Value(`{"check":{"arguments":` + unclear + `}}`)},
		} {
			if subject.check() == nil {
				t.Errorf("%s with the plan %s is taken", subject.Arguments, subject.Plan)
			}
		}
	}
	if refusal := (Subject{Arguments: rawjson.Value(plain)}).check(); refusal != nil {
		t.Error(refusal.Message)
	}
}
