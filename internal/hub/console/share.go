package console

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"sitehub/events"
	"sitehub/internal/audit"
)

// Part is the address of the filter's events as a bundle, or "" without a filter.
func (a auditView) Part() string {
	query, _ := url.ParseQuery(string(a.Trail)) // it has only just been encoded
	maps.DeleteFunc(query, func(name string, values []string) bool { return name == "before" || strings.TrimSpace(values[0]) == "" })
	if len(query) == 0 {
		return ""
	}
	return path("audit", "part") + "?" + query.Encode()
}

// downloadPart gives the events of the Audit page's filter as a bundle.
func (c *Console) downloadPart(w http.ResponseWriter, v visit) {
	release, err := events.Hold(v.Context(), c.ledger.Store)
	if err != nil {
		c.fail(w, v, err)
		return
	}
	defer release()
	share, err := c.share(v)
	if err != nil {
		c.fail(w, v, err)
		return
	}
	c.download(w, v, "-part.jsonl", "application/jsonl", func(out io.Writer) error {
		_, err := share.Write(v.Context(), out)
		return err
	})
}

func (c *Console) share(v visit) (*audit.Share, error) {
	filter, err := filterOf(v)
	if err != nil {
		return nil, err
	}
	if filter.SelectsAll() {
		return nil, problem(http.StatusBadRequest, "a part needs a filter; for everything, download the bundle")
	}
	if _, err := c.Admin.Checkpoint(); err != nil {
		return nil, err
	}
	share, err := audit.NewShare(v.Context(), c.ledger.Store, filter, nil)
	if errors.Is(err, audit.ErrNothingSelected) {
		return nil, problem(http.StatusNotFound, "%v", err)
	}
	return share, err
}
