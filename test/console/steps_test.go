package console

import (
	"strings"

	"github.com/chromedp/chromedp"
)

func (b *tab) signIn(person string) {
	b.t.Helper()
	b.do(b.hub.ClickSignInLink(person)...)
	b.await(`document.querySelector("#menu")`)
}

// result waits for what a script gives or promises.
func result[T any](b *tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b *tab) run(script string) {
	b.t.Helper()
	result[chromedp.Void](b, script)
}

// A spot is a place in the window.
type spot struct{ X, Y float64 }

// click clicks an element with the mouse, and returns where.
func (b *tab) click(selector string) spot {
	b.t.Helper()
	element := `document.querySelector(` + quote(selector) + `)`
	b.await(`document.readyState === "complete" && ` + element + `?.matches(":not([data-settling])")`)
	at := result[spot](b, `{
		`+element+`.scrollIntoView({ block: "center" });
		const box = `+element+`.getBoundingClientRect();
		({ X: box.x + box.width / 2, Y: box.y + box.height / 2 });
	}`)
	b.do(chromedp.MouseClickXY(at.X, at.Y))
	return at
}

// clickAgain is the second half of a double click. It returns when whatever that sent has been answered.
func (b *tab) clickAgain(at spot) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2)))
	b.awaitIdle()
}

func (b *tab) awaitIdle() {
	b.t.Helper()
	b.await(`!document.querySelector("[aria-busy]")`)
}

// refresh does at once what the page's timer would.
func (b *tab) refresh() {
	b.t.Helper()
	b.run(`refresh(true)`)
}

func (b *tab) hasEvents(wanted int, eventType, about string) {
	b.t.Helper()
	found := 0
	for _, event := range b.hub.Events("--type", eventType) {
		if strings.Contains(string(event.Body), about) {
			found++
		}
	}
	if found != wanted {
		b.t.Errorf("there are %d events %s about %s, not %d", found, eventType, about, wanted)
	}
}
