package interop

import (
	"bytes"
	"cmp"
	_ "embed"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/testkit/need"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

// patience is loaded ahead of the suite, which on its own fails an answer that takes half a second.
//
//go:embed patience.mjs
var patience string

// TestConformance runs every server scenario. A check may fail, or warn, only
// if docs/conformance.md lists it, and that page may list nothing that passes.
func TestConformance(t *testing.T) {
	t.Parallel()
	suite := npmProgram(t, "conformance", "server")
	suite[0] = node24(t)
	suite = slices.Insert(suite, 1, "--import", rig.WriteFile(t, filepath.Join(t.TempDir(), "patience.mjs"), patience))
	hub := rig.NewHub(t)
	hub.NewSite("lab", conformanceServer(t).Settings())
	suite = append(suite, "--url", gateway(t, hub, "lab")+"/mcp")

	listed := listedExceptions(t)
	unused := slices.Clone(listed)
	for _, revision := range []string{"2025-06-18", "2025-11-25", mcpwire.Stateless} {
		scenarios := runSuite(t, suite, "--spec-version", revision, "--suite", "all")
		passed, checks := 0, 0
		for _, scenario := range slices.Sorted(maps.Keys(scenarios)) {
			results := scenarios[scenario]
			for _, c := range unexpected(scenario, results, listed) {
				t.Errorf("%s %s:%s: %s: %s", revision, scenario, c.ID, c.Status, c.Message)
			}
			unused = slices.DeleteFunc(unused, func(exception string) bool {
				return len(unexpected(scenario, results, []string{exception})) < len(unexpected(scenario, results, nil))
			})
			if checks += len(results); len(results) > 0 && len(unexpected(scenario, results, nil)) == 0 {
				passed++
			}
		}
		if t.Logf("%s: %d of %d scenarios pass whole; %d checks ran", revision, passed, len(scenarios), checks); passed < 10 {
			t.Errorf("%s: the suite ran too little", revision)
		}
	}
	if len(unused) > 0 {
		t.Errorf("docs/conformance.md lists %v, which no longer fail", unused)
	}
}

func node24(t *testing.T) string {
	node := cmp.Or(os.Getenv("SITEHUB_TEST_NODE24"), "node")
	version, _ := exec.Command(node, "--print", "parseInt(process.versions.node)").Output()
	if major, _ := strconv.Atoi(string(bytes.TrimSpace(version))); major < 24 {
		need.Missing(t, "Node 24, on PATH or in $SITEHUB_TEST_NODE24")
	}
	return node
}

// gateway is a proxy that adds what the suite does not send: a token, and the site of each call.
func gateway(t *testing.T, hub *rig.Hub, label string) string {
	token := hub.Token("ana", events.ReadWrite)
	hubURL, _ := url.Parse(hub.URL)
	proxy := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(hubURL)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
		if r.In.Method != http.MethodPost {
			return
		}
		body, _ := io.ReadAll(r.In.Body)
		message, _ := rawjson.ParseObject(body)
		if params := message.Object("params"); message.Text("method") == mcpwire.MethodCallTool {
			arguments := params.Object("arguments").With("site", rawjson.String(label))
			body = message.With("params", params.With("arguments", arguments.JSON()).JSON()).JSON()
		}
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

type check struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Message string `json:"errorMessage"`
}

var resultFolder = regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT`)

// runSuite returns the checks by scenario.
func runSuite(t *testing.T, suite []string, flags ...string) map[string][]check {
	dir := t.TempDir()
	out := rig.Try(t, exec.Command(suite[0], slices.Concat(suite[1:], flags, []string{"--output-dir", dir})...))
	files, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	if len(files) == 0 {
		t.Fatalf("the suite left no results for %v:\n%s%s", flags, out.Stdout, out.Stderr)
	}
	scenarios := map[string][]check{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		scenarios[resultFolder.FindStringSubmatch(filepath.Base(filepath.Dir(file)))[1]] = rig.Decode[[]check](t, data)
	}
	return scenarios
}

// unexpected returns the failures and warnings that no exception covers. One is a pattern for SCENARIO or SCENARIO:CHECK.
func unexpected(scenario string, checks []check, exceptions []string) []check {
	return slices.DeleteFunc(slices.Clone(checks), func(c check) bool {
		return c.Status != "FAILURE" && c.Status != "WARNING" || slices.ContainsFunc(exceptions, func(pattern string) bool {
			whole, _ := path.Match(pattern, scenario)
			one, _ := path.Match(pattern, scenario+":"+c.ID)
			return whole || one
		})
	})
}

// listedExceptions returns the code spans in the first column of the page's tables.
func listedExceptions(t *testing.T) (patterns []string) {
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "conformance.md"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(page)) {
		if cells := strings.Split(line, "|"); strings.HasPrefix(line, "| `") {
			for _, span := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cells[1], -1) {
				patterns = append(patterns, span[1])
			}
		}
	}
	return patterns
}
