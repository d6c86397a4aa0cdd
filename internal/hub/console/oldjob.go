package console

import (
	"net/http"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// orJobRecord keeps a link to a job good once its answers have expired: it leads auditors to its record.
func (c *Console) orJobRecord(jobPage handler) handler {
	return func(w http.ResponseWriter, v visit) {
		id := projections.Key(v.PathValue("id"))
		job, _, _ := c.Admin.JobStore.Find(id) // one that is not found has expired
		live := job.State(time.Now()) != events.JobExpired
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
