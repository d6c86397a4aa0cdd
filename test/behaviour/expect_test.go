package behaviour

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// The words that assistants match on, spelled out here so that a change to the product's shows.
const (
	signInTab   = "(System Configuration, Remote Management Hub, Hub Sign-In tab)"
	nothingSent = "Nothing was sent."
	mayHaveRun  = "may still have run"
)

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// refused checks that a result is one of the hub's refusals, in the shape that they all have.
func refused(t testing.TB, result rig.Result, code string, parts ...string) {
	t.Helper()
	if !result.IsError || string(result.Code) != code || result.CallID == "" || result.StructuredContent != nil ||
		len(result.Content) != 1 || !strings.HasPrefix(result.Text(), code+": ") {
		t.Fatalf("want a refusal with the code %s, got %.2000s", code, result.Raw)
	}
	rig.Contains(t, result.Text(), parts...)
	says := func(words string) bool { return strings.Contains(result.Text(), words) }
	if says(mayHaveRun) != result.MayHaveRun || result.MayHaveRun && (says(nothingSent) || !says(result.CallID)) {
		t.Errorf("the message and mayHaveRun disagree: %s", result.Raw)
	}
}

// succeeded returns the text of a result that should not be an error.
func succeeded(t testing.TB, result rig.Result) string {
	t.Helper()
	if result.IsError {
		t.Fatalf("want an answer, got %.2000s", result.Raw)
	}
	return result.Text()
}

// neverRan checks that no call of an act reached a server.
func neverRan(t testing.TB, a *act) {
	t.Helper()
	equal(t, "the sites where the tool ran", a.sites(), nil)
}

// begin makes a call in the background, and returns a way to wait for its result.
func begin(t testing.TB, assistant *rig.Assistant, tool, arguments string) (wait func() rig.Result) {
	var result rig.Result
	failure := make(chan error, 1)
	go func() {
		var err error
		result, err = assistant.Try(t.Context(), tool, arguments)
		failure <- err
	}()
	return func() rig.Result {
		t.Helper()
		if err := <-failure; err != nil {
			t.Fatalf("%s %.200s: %v", tool, arguments, err)
		}
		return result
	}
}

func object(t testing.TB, data []byte) rawjson.Object {
	t.Helper()
	members, err := rawjson.ParseObject(data)
	if err != nil {
		t.Fatalf("%v in %.1000s", err, data)
	}
	return members
}

func names(members rawjson.Object) (all []string) {
	for _, member := range members {
		all = append(all, member.Name)
	}
	return all
}

// tools returns an assistant's tool list, by name.
func tools(t testing.TB, assistant *rig.Assistant) map[string]rawjson.Object {
	t.Helper()
	definitions, err := assistant.ListTools(t.Context(), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]rawjson.Object{}
	for _, definition := range definitions {
		tool := object(t, definition)
		if listed[tool.Text("name")] != nil {
			t.Errorf("%s is listed twice", tool.Text("name"))
		}
		listed[tool.Text("name")] = tool
	}
	return listed
}

func argumentsOf(tool rawjson.Object) []string {
	return names(tool.Object("inputSchema").Object("properties"))
}

func requiredOf(tool rawjson.Object) string {
	return string(tool.Object("inputSchema").Get("required"))
}

type listedSite struct {
	Site           string   `json:"site"`
	DisplayName    string   `json:"displayName"`
	SiteIdentifier string   `json:"siteIdentifier"`
	Tags           []string `json:"tags"`
	Connected      bool     `json:"connected"`
	TakesMCPCalls  bool     `json:"takesMcpCalls"`
	Reason         string   `json:"reason"`
}

type sitesAnswer struct {
	Sites      []listedSite `json:"sites"`
	NextCursor string       `json:"nextCursor"`
	Note       string       `json:"note"`
}

func listSites(assistant *rig.Assistant, arguments string) sitesAnswer {
	return rig.Structured[sitesAnswer](assistant, "list_sites", arguments)
}

func (a sitesAnswer) labels() (labels []string) {
	for _, site := range a.Sites {
		labels = append(labels, site.Site)
	}
	return labels
}

func (a sitesAnswer) site(label string) listedSite {
	for _, site := range a.Sites {
		if site.Site == label {
			return site
		}
	}
	return listedSite{}
}

type tagAnswer struct {
	Tag        string         `json:"tag"`
	Counts     map[string]int `json:"counts"`
	NotReached int            `json:"notReached"`
	Sites      []struct {
		Site        string        `json:"site"`
		DisplayName string        `json:"displayName"`
		Outcome     string        `json:"outcome"`
		Result      rawjson.Value `json:"result"`
		Message     string        `json:"message"`
	} `json:"sites"`
	NextSiteCursor string `json:"nextSiteCursor"`
	Note           string `json:"note"`
}

// tagged reads a tag call's answer from its first text block, which even a cut one has.
func tagged(t testing.TB, result rig.Result) tagAnswer {
	t.Helper()
	succeeded(t, result)
	return rig.Decode[tagAnswer](t, []byte(result.Content[0].Text))
}

func (a tagAnswer) labels() (labels []string) {
	for _, site := range a.Sites {
		labels = append(labels, site.Site)
	}
	return labels
}

func (a tagAnswer) outcomes() (outcomes []string) {
	for _, site := range a.Sites {
		outcomes = append(outcomes, site.Site+" "+site.Outcome)
	}
	return outcomes
}

// numbered returns prefix-000, prefix-001 and so on.
func numbered(prefix string, count int) (labels []string) {
	for i := range count {
		labels = append(labels, fmt.Sprintf("%s-%03d", prefix, i))
	}
	return labels
}

// entries is the part of a fleet file's sites that gives labels the same tags.
func entries(tags string, labels ...string) string {
	var lines strings.Builder
	for _, label := range labels {
		fmt.Fprintf(&lines, "  - {label: %s, displayName: %s, tags: [%s]}\n", label, strings.ToUpper(label), tags)
	}
	return lines.String()
}
