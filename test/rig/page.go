package rig

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const pageFaults = `axe.run(document, { resultTypes: ["violations"], preload: false }).then(({ violations }) => [
	...violations.filter((v) => v.impact === "serious" || v.impact === "critical").map((v) => v.id + ": " + v.nodes[0].html),
	...(document.documentElement.scrollWidth > innerWidth ? ["it is wider than the window"] : []),
	...performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin)).map((r) => "it fetches " + r.name),
	...(getComputedStyle(document.body).boxSizing === "border-box" ? [] : ["it has no style"]),
])`

// Inspect checks that the browser's page is styled, has nothing serious under axe-core, fits a phone and
// fetches nothing from elsewhere. It leaves pictures in the folder SITEHUB_TEST_SCREENSHOTS, if that is set.
func Inspect(browser context.Context, t testing.TB, name string) {
	t.Helper()
	axe, err := os.ReadFile(filepath.Join(NodePackages(t), "node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		t.Fatal(err)
	}
	perform(browser, t, chromedp.Evaluate[chromedp.Void](string(axe)))
	for scheme, width := range map[string]int64{"light": 1000, "dark": 360} {
		perform(browser, t, chromedp.EmulateViewport(width, 800))
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		if _, err := chromedp.Call(browser, emulation.SetEmulatedMedia, media); err != nil {
			t.Fatal(err)
		}
		for _, fault := range perform(browser, t, chromedp.Evaluate[[]string](pageFaults, chromedp.EvalAwaitPromise)) {
			t.Errorf("the page %s at %d pixels: %s", name, width, fault)
		}
		if dir := os.Getenv("SITEHUB_TEST_SCREENSHOTS"); dir != "" {
			WriteFile(t, filepath.Join(dir, name+"-"+scheme+".png"), string(perform(browser, t, chromedp.FullScreenshot(100))))
		}
	}
}

// ClickUnanswered is the first click of a double-click: the page's form is sent and succeeds, and the browser never sees the answer.
func ClickUnanswered(browser context.Context, t testing.TB) {
	t.Helper()
	const read = `[document.forms[0].action, new URLSearchParams(new FormData(document.forms[0])).toString()]`
	form := perform(browser, t, chromedp.Evaluate[[]string](read))
	response, err := Visitor().Post(form[0], "application/x-www-form-urlencoded", strings.NewReader(form[1]))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSeeOther {
		t.Fatalf("the form was answered with %s", response.Status)
	}
}

func perform[T any](browser context.Context, t testing.TB, action chromedp.Action[T]) T {
	t.Helper()
	result, err := chromedp.Run(browser, action)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
