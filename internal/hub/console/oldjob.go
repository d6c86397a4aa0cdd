package console

import (
	"net/http"

	"sitehub/events"
	"sitehub/projections"
)

// orJobRecord keeps a link to a job good once the live state has let the job go: it leads auditors to its record.
func (c *Console) orJobRecord(jobPage handler) handler {
	return func(w http.ResponseWriter, v visit) {
		id := projections.Key(v.PathValue("id"))
		_, live, _ := c.Admin.JobStore.Find(id) // the page reports a failure
		if live || !v.May(auditors...) || !projections.IsCallID(id) {
			jobPage(w, v)
			return
		}
		last, err := c.ledger.Store.Last(v.Context(), events.JobStream(id))
		switch {
		case err != nil:
			c.fail(w, v, err)
		case last.Revision == 0:
			jobPage(w, v)
		default:
			http.Redirect(w, v.Request, path("audit", "calls", id), http.StatusSeeOther)
		}
	}
}
