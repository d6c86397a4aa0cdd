package audit

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/when"
)

// FeedPath is the route of the admin API that serves pages.
const FeedPath = "/api/v1/events"

// values returns the request as the query of a URL.
func (r PageRequest) values() url.Values {
	values := url.Values{}
	set := func(name, value string, given bool) {
		if given {
			values.Set(name, value)
		}
	}
	for name, text := range r.textParameters() {
		set(name, *text, *text != "")
	}
	set("since", r.Since.UTC().Format(time.RFC3339Nano), !r.Since.IsZero())
	set("until", r.Until.UTC().Format(time.RFC3339Nano), !r.Until.IsZero())
	set("writes", "true", r.Writes)
	set("categories", strings.Join(r.Categories, ","), len(r.Categories) > 0)
	set("omissions", "true", r.Omissions)
	set("limit", strconv.Itoa(r.Limit), r.Limit > 0)
	set("wait", strconv.Itoa(int(r.Wait.Seconds())), r.Wait > 0)
	return values
}

func (r *PageRequest) textParameters() map[string]*string {
	return map[string]*string{
		"after": (*string)(&r.After), "stream": &r.Stream, "type": &r.Type,
		"site": &r.Site, "person": &r.Person, "tool": &r.Tool, "call": &r.Call,
	}
}

// ParsePageRequest reads the query of a URL. It refuses what it does not know, since a mistyped filter would select everything.
func ParsePageRequest(query string) (request PageRequest, _ error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return request, fmt.Errorf("the query cannot be read: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(values[name]) > 1 {
			return request, fmt.Errorf("%.100q is given more than once", name)
		}
		if err := request.set(name, strings.TrimSpace(values.Get(name))); err != nil {
			return request, fmt.Errorf("%.100q: %w", name, err)
		}
	}
	if !request.Until.IsZero() && request.Since.After(request.Until) {
		return request, errors.New("since is later than until")
	}
	return request, CheckType(request.Type)
}

const maxParameterBytes = 1000

func (r *PageRequest) set(name, value string) (err error) {
	if len(value) > maxParameterBytes || !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return fmt.Errorf("it must be text of at most %d bytes", maxParameterBytes)
	}
	if text, isText := r.textParameters()[name]; isText {
		*text = value
		return nil
	}
	var moment when.Moment
	var seconds int
	switch name {
	case "since":
		err = moment.UnmarshalText([]byte(value))
		r.Since = moment.First
	case "until":
		err = moment.UnmarshalText([]byte(value))
		r.Until = moment.Last
	case "writes":
		r.Writes, err = trueOrFalse(value)
	case "omissions":
		r.Omissions, err = trueOrFalse(value)
	case "categories":
		r.Categories = strings.Split(value, ",")
	case "limit":
		r.Limit, err = wholeNumber(value, 1, MaxPageEvents)
	case "wait":
		seconds, err = wholeNumber(value, 0, int(MaxWait.Seconds()))
		r.Wait = time.Duration(seconds) * time.Second
	default:
		return errors.New("the parameters are after, limit, wait, stream, categories, type, site, person, tool, call, writes, " +
			"since, until and omissions")
	}
	return err
}

func trueOrFalse(text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, errors.New("it must be true or false")
	}
	return text == "true", nil
}

func wholeNumber(text string, least, most int) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < least || number > most {
		return 0, fmt.Errorf("it must be a whole number from %d to %d", least, most)
	}
	return number, nil
}

// CheckType refuses a filter's type that no event has.
func CheckType(wanted string) error {
	if wanted == "" || oneOf(wanted, events.Types()...) {
		return nil
	}
	return fmt.Errorf("no event has the type %q; the types are %s", wanted, strings.Join(events.Types(), ", "))
}

// WirePage is a Page as the API sends it.
type WirePage struct {
	Events     []wireEvent `json:"events"`
	NextCursor Cursor      `json:"nextCursor"`
	More       bool        `json:"more"`
}

type wireEvent struct {
	Position events.Position `json:"position"`
	events.Header
	Salt []byte        `json:"salt,omitzero"`
	Body rawjson.Value `json:"body,omitzero"`

	Omitted *events.Omission `json:"omitted,omitzero"`
}

// Wire fails for a page with a body that is not JSON.
func (p Page) Wire() (WirePage, error) {
	wire := WirePage{NextCursor: p.Next, More: p.More}
	for _, event := range p.Events {
		if event.Body != nil && !fitsOnLine(event.Body) {
			return wire, findingf("stream %s, revision %d, is damaged; run `replay verify` on the store", event.Stream, event.Revision)
		}
		wire.Events = append(wire.Events, wireEvent{event.Position, event.Header, event.Salt, event.Body, event.Omitted})
	}
	return wire, nil
}

func (w WirePage) page() Page {
	page := Page{Next: w.NextCursor, More: w.More}
	for _, e := range w.Events {
		page.Events = append(page.Events, events.Event{Header: e.Header, Salt: e.Salt, Body: e.Body, Position: e.Position, Omitted: e.Omitted})
	}
	return page
}
