package rig

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"sitehub/internal/testkit/need"
)

// Browser starts headless Chromium, and returns a context for chromedp.
// It skips the test where there is none.
func Browser(t testing.TB) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(Patience),
	)
	ctx, giveUp := context.WithTimeout(context.Background(), 8*Patience) // one browser may go through every page
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		giveUp()
	})
	return ctx
}
