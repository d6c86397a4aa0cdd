package audit

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"runtime"
	"slices"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// receipts checks the sites' signatures on every core, beside the reading.
type receipts struct {
	queue   chan receiptEvent
	workers sync.WaitGroup
	waited  time.Duration // by the reader, for the workers
	// open is the reader's: the body of each CallStarted whose receipt may yet come, by its stream.
	open map[string][]byte

	mu       sync.Mutex
	keys     map[string][]ed25519.PublicKey // that each site has had
	count    int64
	deeds    Deeds
	spent    time.Duration
	firstBad int64
	problem  error
}

type receiptEvent struct {
	number  int64
	event   events.Event
	started []byte // the body of the call's CallStarted, if it has one
}

// Deeds counts the receipts that bear out more than a call's fate.
type Deeds struct {
	Tools     int64 `json:"tools"`
	Arguments int64 `json:"arguments"` // those of them that also bear out the logged arguments
}

func startReceipts() *receipts {
	r := &receipts{queue: make(chan receiptEvent, 1024), open: map[string][]byte{}, keys: map[string][]ed25519.PublicKey{}}
	for range runtime.GOMAXPROCS(0) {
		r.workers.Go(func() {
			for next := range r.queue {
				r.verify(next)
			}
		})
	}
	return r
}

func (r *receipts) learn(joined events.SiteJoined) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys[joined.Site.ID] = append(r.keys[joined.Site.ID], joined.PublicKey)
}

func (r *receipts) check(number int64, e *events.Event) {
	started := r.open[e.Stream]
	switch {
	case e.Type == "CallStarted":
		r.open[e.Stream] = bytes.Clone(e.Body)
	case started != nil && isLastWord(e):
		delete(r.open, e.Stream)
	}
	if e.Type == "CallSettled" || e.Type == "ReceiptUnmatched" || e.Type == "CallFinished" && bytes.Contains(e.Body, []byte(`"receipt"`)) {
		began := time.Now()
		r.queue <- receiptEvent{number, *e, started}
		r.waited += time.Since(began)
	}
}

// isLastWord reports whether an event leaves no doubt about its call. Memory follows the doubts, not the calls.
func isLastWord(e *events.Event) bool {
	if bytes.Contains(e.Body, []byte(`"fate":"ran"`)) {
		return true
	}
	return e.Type == "CallFinished" && !bytes.Contains(e.Body, []byte(`"mayHaveRun":true`))
}

func (next receiptEvent) backing(receipt statement.Receipt) projections.Backing {
	if next.started == nil || receipt.Deed == (statement.Deed{}) {
		return projections.BacksFate
	}
	started, _ := rawjson.Decode[events.CallStarted](next.started) // one that cannot be read agrees with nothing
	return projections.BackingOf(&started, receipt.Deed)
}

func (r *receipts) verify(next receiptEvent) {
	began := time.Now()
	logged, _ := rawjson.Decode[struct {
		Site    events.Ref `json:"site"`
		Call    string     `json:"call"`
		Fate    string     `json:"fate"`
		Outcome string     `json:"outcome"`
		Receipt string     `json:"receipt"`
	}](next.event.Body)
	if logged.Receipt == "" && (next.event.Type == "CallFinished" || logged.Fate == string(statement.Unknown)) {
		return
	}
	r.mu.Lock()
	keys := r.keys[logged.Site.ID]
	r.mu.Unlock()

	backing := projections.BacksFate
	problem := "its receipt is not signed by a key that site " + logged.Site.Name + " joined with or rotated to"
	for _, key := range slices.Backward(keys) {
		if receipt, err := statement.VerifyReceipt(logged.Receipt, key); err == nil {
			// The hub may say less than the receipt does, and nothing else.
			agrees := logged.Fate == "" || logged.Fate == string(receipt.Fate) || logged.Fate == string(statement.Unknown) && receipt.Fate == statement.DidNotRun
			agrees = agrees && (next.event.Type != "CallSettled" || logged.Outcome == receipt.Outcome)
			if problem = ""; receipt.Site != logged.Site.ID || receipt.Call != logged.Call || !agrees {
				problem = "it does not say what its receipt says"
			}
			backing = next.backing(receipt)
			break
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.count, r.spent = r.count+1, r.spent+time.Since(began)
	switch backing {
	case projections.Contradicts:
		problem = cmp.Or(problem, "its receipt names another tool or other arguments than the call was logged with")
	case projections.BacksArguments:
		r.deeds.Tools++
		r.deeds.Arguments++
	case projections.BacksTool:
		r.deeds.Tools++
	}
	if problem != "" && (r.problem == nil || next.number < r.firstBad) {
		r.firstBad, r.problem = next.number, findingf("%s: %s", place(next.number, &next.event), problem)
	}
}

func (r *receipts) finish() (count int64, spent time.Duration, err error) {
	close(r.queue)
	r.workers.Wait()
	return r.count, r.spent, r.problem
}
