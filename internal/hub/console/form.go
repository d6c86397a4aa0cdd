package console

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sitehub/internal/when"
)

// An outcome is the answer to a form. The script lifts it out of its page.
type outcome struct {
	Title  string
	Detail string
	Secret string // shown once
	Next   string // a page to go to
	// A question has the Agreement that answers it, and the form to send Again, for a browser without the script.
	Agreement string
	Again     url.Values
}

var outcomePage = parse("outcome")

const (
	maxForm  = 64 << 10
	formTime = 30 * time.Second
)

// act answers a form with the outcome of an action. The visitor is checked
// again once the form has come, or a request held open would outlive a revocation.
func (c *Console) act(to audience, action func(visit) (outcome, error)) http.Handler {
	return c.actOn(readForm, to, action)
}

// actOn is act with its own way to read the form.
func (c *Console) actOn(read func(http.ResponseWriter, *http.Request) error, to audience, action func(visit) (outcome, error)) http.Handler {
	run := c.open(to, func(w http.ResponseWriter, v visit) {
		result, err := action(v)
		asked, asks := errors.AsType[question](err)
		switch {
		case asks:
			render(c, w, v, http.StatusConflict, outcomePage(), asked.outcome(v))
		case err != nil:
			c.fail(w, v, err)
		default:
			render(c, w, v, http.StatusOK, outcomePage(), result)
		}
	})
	return c.open(to, func(w http.ResponseWriter, v visit) {
		err := read(w, v.Request)
		if err == nil {
			err = c.ledger.Refresh()
		}
		if err != nil {
			c.fail(w, v, err)
			return
		}
		run.ServeHTTP(w, v.Request)
	})
}

func readForm(w http.ResponseWriter, r *http.Request) error {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(formTime)) // where it is unsupported there is no socket to hold
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if r.ParseForm() != nil {
		return problem(http.StatusBadRequest, "the form is damaged, too slow, or past the limit of %d KiB", maxForm>>10)
	}
	_ = connection.SetReadDeadline(time.Time{}) // an action may take longer
	return nil
}

// parameter reads the URL, and the form that act has read. FormValue would also wait for a multipart body.
func (v visit) parameter(name string) string {
	if v.Form == nil {
		v.Form = v.URL.Query()
	}
	return v.Form.Get(name)
}

func (v visit) field(name string) string { return strings.TrimSpace(v.parameter(name)) }

// repeatKey is the same for a form that the script sends again, unchanged, after its answer was lost.
// It is bound to the session, since a proxy may log the header. It is empty for a form that came without the script.
func (v visit) repeatKey() string {
	key := v.Header.Get("Idempotency-Key")
	if key == "" {
		return ""
	}
	fields := maps.Clone(v.Form)
	fields.Del("agreed") // the script starts a repeat without it
	return v.Bind(key + " " + v.URL.EscapedPath() + "?" + fields.Encode())
}

// optional returns nil for a field that the form does not have.
func (v visit) optional(name string) *string {
	if !v.Form.Has(name) {
		return nil
	}
	return new(v.field(name))
}

// ticked reads a checkbox of a form with data-edits. It returns nil for one that was left as it was.
func (v visit) ticked(name string) *bool {
	if !v.Form.Has(name) {
		return nil
	}
	return new(v.field(name) != "")
}

// number returns 0 for an empty field.
func (v visit) number(name string) (int, error) {
	number, err := strconv.Atoi(cmp.Or(v.field(name), "0"))
	if err != nil {
		return 0, problem(http.StatusBadRequest, "%s must be a whole number, not %.40q", name, v.field(name))
	}
	return number, nil
}

// changedNumber reads a number of a form with data-edits. It returns nil for one that was left as it was.
func (v visit) changedNumber(name string) (*int, error) {
	if !v.Form.Has(name) {
		return nil, nil
	}
	if v.field(name) == "" {
		return nil, problem(http.StatusBadRequest, "%s is empty", name)
	}
	number, err := v.number(name)
	return &number, err
}

// duration returns 0 for an empty field.
func (v visit) duration(name string) (d when.Duration, _ error) {
	if text := v.field(name); text != "" {
		if err := d.UnmarshalText([]byte(text)); err != nil {
			return 0, problem(http.StatusBadRequest, "%.200v", err)
		}
	}
	return d, nil
}
