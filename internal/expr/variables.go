package expr

import (
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"sitehub/internal/rawjson"
)

// The languages.
var (
	// Sites chooses among sites.
	Sites = newLanguage(
		`"East" in site.tags && version(site.attributes.pos_version) >= version("4.2") && !site.connected`,
		`site.attributes.region`,
		siteVariables)
	// Answers computes over what the sites of a job answered.
	Answers = newLanguage(
		`outcome == "done" && data.temperature > 21.5`,
		`data.sales.total`,
		siteVariables, answerVariables)
)

// Input holds the values of a Language's variables.
type Input struct {
	Site   *Site
	Answer *Answer
	Tool   *Tool
	Call   *Call
}

// Site is what an expression knows of a site.
type Site struct {
	Label            string
	DisplayName      string
	Tags             []string
	Attributes       map[string]string
	Connected        bool
	OfflineSeconds   int64
	Tools            []string
	ConnectorVersion string
	Platform         string
	SettingsHash     string
	SettingsError    string
	DiskFull         bool
	KeyAgeDays       int64
	KeyRotationDue   bool
}

// Answer is what a job came to at one site. It decodes its result once, and
// only if an expression needs it, so it belongs to one goroutine.
type Answer struct {
	Outcome string
	Result  rawjson.Value // nil if the tool gave none
	// These are a rollout's, and zero for a job.
	Fate, Check string
	Stage       int

	result, text, data ref.Val
}

// A variable with a dot in its name is a member of a struct, to people. CEL
// checks its type, and asks for its value only when an expression gets that far.
type variable struct {
	name  string
	kind  *cel.Type
	value func(*activation) ref.Val
}

var textList = cel.ListType(cel.StringType)

const attributesVariable = "site.attributes"

var siteVariables = []variable{
	{"site.label", cel.StringType, ofSite(func(s *Site) ref.Val { return types.String(s.Label) })},
	{"site.displayName", cel.StringType, ofSite(func(s *Site) ref.Val { return types.String(s.DisplayName) })},
	{"site.tags", textList, ofSite(func(s *Site) ref.Val { return listOfText(s.Tags) })},
	{attributesVariable, cel.MapType(cel.StringType, cel.StringType), func(a *activation) ref.Val {
		if a.input.Site == nil {
			return notGiven()
		}
		return attributes{types.NewStringStringMap(types.DefaultTypeAdapter, a.input.Site.Attributes), a}
	}},
	{"site.connected", cel.BoolType, ofSite(func(s *Site) ref.Val { return types.Bool(s.Connected) })},
	{"site.offlineSeconds", cel.IntType, ofSite(func(s *Site) ref.Val { return types.Int(s.OfflineSeconds) })},
	{"site.tools", textList, ofSite(func(s *Site) ref.Val { return listOfText(s.Tools) })},
	{"site.connectorVersion", cel.StringType, ofSite(func(s *Site) ref.Val { return types.String(s.ConnectorVersion) })},
	{"site.platform", cel.StringType, ofSite(func(s *Site) ref.Val { return types.String(s.Platform) })},
	{"site.settingsHash", cel.StringType, ofSite(func(s *Site) ref.Val { return types.String(s.SettingsHash) })},
	{"site.settingsError", cel.StringType, ofSite(func(s *Site) ref.Val { return types.String(s.SettingsError) })},
	{"site.diskFull", cel.BoolType, ofSite(func(s *Site) ref.Val { return types.Bool(s.DiskFull) })},
	{"site.keyAgeDays", cel.IntType, ofSite(func(s *Site) ref.Val { return types.Int(s.KeyAgeDays) })},
	{"site.keyRotationDue", cel.BoolType, ofSite(func(s *Site) ref.Val { return types.Bool(s.KeyRotationDue) })},
}

var answerVariables = []variable{
	{"outcome", cel.StringType, func(a *activation) ref.Val { return types.String(a.input.Answer.Outcome) }},
	{"result", cel.DynType, func(a *activation) ref.Val { return a.input.Answer.wholeResult() }},
	{"text", cel.StringType, func(a *activation) ref.Val { return a.input.Answer.joinedText() }},
	{"data", cel.DynType, func(a *activation) ref.Val { return a.input.Answer.structured() }},
	{"fate", cel.StringType, func(a *activation) ref.Val { return types.String(a.input.Answer.Fate) }},
	{"stage", cel.IntType, func(a *activation) ref.Val { return types.Int(a.input.Answer.Stage) }},
	{"check", cel.StringType, func(a *activation) ref.Val { return types.String(a.input.Answer.Check) }},
}

func ofSite(value func(*Site) ref.Val) func(*activation) ref.Val {
	return func(a *activation) ref.Val {
		if a.input.Site == nil {
			return notGiven()
		}
		return value(a.input.Site)
	}
}

func listOfText(texts []string) ref.Val { return types.NewStringList(types.DefaultTypeAdapter, texts) }

// An activation is one evaluation's view of its Input.
type activation struct {
	language *Language
	input    *Input
	lacked   []string // the attributes that were asked for and are not there
}

// ResolveName implements interpreter.Activation.
func (a *activation) ResolveName(name string) (any, bool) {
	v, known := a.language.variables[name]
	if !known {
		return nil, false
	}
	return v.value(a), true
}

// Parent implements interpreter.Activation.
func (a *activation) Parent() interpreter.Activation { return nil }

// attributes notes a missing key, which CEL's own error names only in words.
type attributes struct {
	traits.Mapper
	asker *activation
}

func (m attributes) Find(key ref.Val) (ref.Val, bool) {
	value, found := m.Mapper.Find(key)
	if name, isText := key.(types.String); isText && !found {
		m.asker.lacked = append(m.asker.lacked, string(name))
	}
	return value, found
}

func noResult() ref.Val { return types.NewErr("the site gave no result") }

func (a *Answer) wholeResult() ref.Val {
	if a.Result == nil {
		return noResult()
	}
	if a.result == nil {
		a.result = fromJSON(a.Result)
	}
	return a.result
}

func (a *Answer) joinedText() ref.Val {
	if a.Result == nil {
		return noResult()
	}
	if a.text == nil {
		a.text = types.String(TextOf(a.Result))
	}
	return a.text
}

func (a *Answer) structured() ref.Val {
	if a.Result == nil {
		return noResult()
	}
	if a.data != nil {
		return a.data
	}
	if data := DataOf(a.Result); data != nil {
		a.data = fromJSON(data)
	} else {
		a.data = types.NewErr("the result has no structuredContent, and its text is not JSON; use text")
	}
	return a.data
}

// TextOf returns the variable text of a tool's result: its text blocks, one to a line.
func TextOf(result rawjson.Value) string {
	members, _ := rawjson.ParseObject(result) // what is not a result has no text
	blocks, _ := rawjson.Decode[[]rawjson.Value](members.Get("content"))
	var texts []string
	for _, raw := range blocks {
		block, _ := rawjson.ParseObject(raw)
		if block.Text("type") == "text" {
			texts = append(texts, block.Text("text"))
		}
	}
	return strings.Join(texts, "\n")
}

// DataOf returns the variable data of a tool's result, or nil: its structuredContent, or else its text if that is JSON.
func DataOf(result rawjson.Value) rawjson.Value {
	members, _ := rawjson.ParseObject(result)
	if structured := members.Get("structuredContent"); !rawjson.IsAbsent(structured) {
		return structured
	}
	if text := rawjson.Value(strings.TrimSpace(TextOf(result))); text.IsValid() {
		return text
	}
	return nil
}
