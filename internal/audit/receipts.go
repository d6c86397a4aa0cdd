package audit

import (
	"bytes"
	"crypto/ed25519"
	"runtime"
	"slices"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

// receipts checks the sites' signatures on every core, beside the reading.
type receipts struct {
	queue   chan receiptEvent
	workers sync.WaitGroup
	waited  time.Duration // by the reader, for the workers

	mu       sync.Mutex
	keys     map[string][]ed25519.PublicKey // that each site has had
	count    int64
	spent    time.Duration
	firstBad int64
	problem  error
}

type receiptEvent struct {
	number int64
	event  events.Event
}

func startReceipts() *receipts {
	r := &receipts{queue: make(chan receiptEvent, 1024), keys: map[string][]ed25519.PublicKey{}}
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
	if e.Type == "CallSettled" || e.Type == "ReceiptUnmatched" || e.Type == "CallFinished" && bytes.Contains(e.Body, []byte(`"receipt"`)) {
		began := time.Now()
		r.queue <- receiptEvent{number, *e}
		r.waited += time.Since(began)
	}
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
	if logged.Receipt == "" && next.event.Type == "CallFinished" {
		return
	}
	r.mu.Lock()
	keys := r.keys[logged.Site.ID]
	r.mu.Unlock()

	problem := "its receipt is not signed by a key that site " + logged.Site.Name + " joined with"
	for _, key := range slices.Backward(keys) {
		if receipt, err := statement.VerifyReceipt(logged.Receipt, key); err == nil {
			// The hub may say less than the receipt does, and nothing else.
			agrees := logged.Fate == "" || logged.Fate == string(receipt.Fate) || logged.Fate == string(statement.Unknown) && receipt.Fate == statement.DidNotRun
			agrees = agrees && (next.event.Type != "CallSettled" || logged.Outcome == receipt.Outcome)
			if problem = ""; receipt.Site != logged.Site.ID || receipt.Call != logged.Call || !agrees {
				problem = "it does not say what its receipt says"
			}
			break
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.count, r.spent = r.count+1, r.spent+time.Since(began)
	if problem != "" && (r.problem == nil || next.number < r.firstBad) {
		r.firstBad, r.problem = next.number, findingf("%s: %s", place(next.number, &next.event), problem)
	}
}

func (r *receipts) finish() (count int64, spent time.Duration, err error) {
	close(r.queue)
	r.workers.Wait()
	return r.count, r.spent, r.problem
}
