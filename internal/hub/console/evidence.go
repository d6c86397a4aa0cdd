package console

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"sitehub/internal/audit"
	"sitehub/internal/keyring"
)

// What an auditor takes away.

func offerFile(w http.ResponseWriter, name, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (c *Console) download(w http.ResponseWriter, v visit, suffix, mediaType string, write func(io.Writer) error) {
	offerFile(w, "sitehub-"+time.Now().UTC().Format("20060102-150405")+suffix, mediaType)
	if err := write(w); err != nil {
		if v.Context().Err() == nil {
			c.Admin.Logger.Error("a download from the console failed", "path", v.URL.Path, "error", err)
		}
		panic(http.ErrAbortHandler) // so that the browser does not take part of a file for the whole
	}
}

func (c *Console) downloadBundle(w http.ResponseWriter, v visit) {
	if _, err := c.Admin.Checkpoint(); err != nil {
		c.fail(w, v, err)
		return
	}
	c.download(w, v, ".jsonl", "application/jsonl", func(out io.Writer) error {
		_, err := audit.Export(v.Context(), c.ledger.Store, out)
		return err
	})
}

func (c *Console) downloadCheckpoint(w http.ResponseWriter, v visit) {
	note, err := c.Admin.Checkpoint()
	if err != nil {
		c.fail(w, v, err)
		return
	}
	c.download(w, v, ".checkpoint", "text/plain; charset=utf-8", func(out io.Writer) error {
		_, err := io.WriteString(out, note)
		return err
	})
}

func (c *Console) downloadRootKey(w http.ResponseWriter, v visit) {
	text, err := keyring.PublicPEM(c.Admin.Keys.Root)
	if err != nil {
		c.fail(w, v, err)
		return
	}
	offerFile(w, keyring.PublicFile, "application/x-pem-file")
	_, _ = w.Write(text) // there is nobody left to tell
}

func (c *Console) downloadEvents(w http.ResponseWriter, v visit) {
	filter, err := filterOf(v)
	if err != nil {
		c.fail(w, v, err)
		return
	}
	c.download(w, v, ".csv", "text/csv; charset=utf-8", func(out io.Writer) error {
		printRecord, err := audit.NewPrinter("csv", out)
		if err != nil {
			return err
		}
		for event, err := range audit.Search(v.Context(), c.ledger.Store, filter, filter.Query()) {
			if record, matches := listed(filter, event); err == nil && matches {
				err = printRecord(record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Console) verify(v visit) (outcome, error) {
	if !c.verifying.TryLock() {
		return outcome{}, problem(http.StatusConflict, "this node is verifying the log already; try again when it has finished")
	}
	defer c.verifying.Unlock()
	verdict, err := audit.Verify(v.Context(), c.ledger.Store, audit.Trust{Root: c.Admin.Keys.Root})
	if err == nil {
		_, err = audit.CheckIndex(v.Context(), c.ledger.Store)
	}
	if err != nil {
		return outcome{}, problem(http.StatusConflict, "the log did not verify: %v", err)
	}
	detail := fmt.Sprintf("Checked %s, %s and %s.", plural(verdict.Events, "event"), plural(verdict.Seals, "seal"), plural(verdict.Receipts, "receipt"))
	if verdict.Omitted > 0 {
		detail += " That includes only the hashes of " + plural(verdict.Omitted, "event") + ", pruned as declared."
	}
	if len(verdict.Gaps) > 0 {
		detail += " It declares " + plural(int64(len(verdict.Gaps)), "restore") + " from a backup."
	}
	if verdict.Erased > 0 {
		detail += " Signed erasures account for " + plural(verdict.Erased, "event") + " without arguments."
	}
	return outcome{Title: "The log verifies", Detail: detail}, nil
}
