package events

// RulesSet replaces a role's rules. It is an event of the directory stream, so
// a node that does not know it stops taking calls rather than ignore a rule.
type RulesSet struct {
	fact
	Role  string `json:"role"`
	Rules []Rule `json:"rules"`
}

// Rule narrows what a role may call. The first that matches a call decides it.
type Rule struct {
	Tools     []string `json:"tools"`         // names or patterns
	When      string   `json:"when,omitzero"` // CEL
	Effect    string   `json:"effect"`        // allow, deny, approve or unlogged
	Approvers string   `json:"approvers,omitzero"`
	Message   string   `json:"message,omitzero"`
}

// Ruling says which of a role's rules decided a call.
type Ruling struct {
	Rule   int    `json:"rule,omitzero"` // from 1; 0 if the call was refused before any was tried
	Effect string `json:"effect"`
	Failed bool   `json:"failed,omitzero"` // it could not be judged, which denies
}
