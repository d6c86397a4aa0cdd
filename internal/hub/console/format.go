package console

import (
	"fmt"
	"html/template"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/legible"
	"sitehub/internal/rawjson"
)

var functions = template.FuncMap{
	"path": path, "asset": assetURL,
	"capital": capital, "sentence": sentence, "tone": tone, "json": indented, "legible": legible.Line, "quoted": quoted,
	"count":  func(n reflect.Value) string { return count(n.Int()) },
	"size":   func(n reflect.Value) string { return size(n.Int()) },
	"plural": func(n reflect.Value, noun string) string { return plural(n.Int(), noun) },
	"micros": func(n int64) string { return span(time.Duration(n) * time.Microsecond) },
	"span":   span, "since": time.Since, "relative": relative,
	"stamp": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000") },
	"iso":   func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
}

// count groups the digits of a number that is not negative.
func count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

func size(bytes int64) string {
	if bytes < 1<<10 {
		return fmt.Sprint(bytes, " B")
	}
	amount, units := float64(bytes)/(1<<10), "KMGT"
	for ; amount >= 1<<10 && len(units) > 1; units = units[1:] {
		amount /= 1 << 10
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", amount), ".0") + " " + units[:1] + "iB"
}

func span(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", max(d, 0).Seconds()*1000)
	case d < time.Second:
		return fmt.Sprint(d.Milliseconds(), " ms")
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Minute:
		return fmt.Sprint(int(d.Seconds()), " s")
	case d < 2*time.Hour:
		return fmt.Sprint(int(d.Round(time.Minute).Minutes()), " min")
	case d < 48*time.Hour:
		return fmt.Sprint(int(d.Round(time.Hour).Hours()), " h")
	}
	return plural(int64(d.Round(24*time.Hour).Hours()/24), "day")
}

// relative needs no time zone.
func relative(t time.Time) string {
	switch ago := time.Since(t); {
	case ago.Abs() < time.Second:
		return "now"
	case ago < 0:
		return "in " + span((-ago).Round(time.Second))
	case ago < 10*time.Second:
		return "just now"
	default:
		return span(ago) + " ago"
	}
}

func capital(text string) string {
	first, width := utf8.DecodeRuneInString(text)
	if width == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[width:]
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return capital(strings.TrimSuffix(text, ".")) + "."
}

// tone is the class that colours an outcome.
func tone(outcome events.Outcome) string {
	switch outcome {
	case "":
		return "busy"
	case events.Done:
		return "good"
	case events.ToolError, events.Failed:
		return "bad"
	}
	return "warn"
}

// indented leaves alone what is not JSON, such as arguments that were cut.
func indented(text string) string { return legible.JSON(rawjson.Value(text)) }

type phrase struct {
	Text string
	Code bool
}

// quoted splits a message at the backquotes around its commands.
func quoted(message string) (phrases []phrase) {
	for i, text := range strings.Split(message, "`") {
		phrases = append(phrases, phrase{text, i%2 == 1})
	}
	return phrases
}
