package rig

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Receiver is the other end of a webhook, on loopback.
type Receiver struct {
	URL string
	t   testing.TB

	mu     sync.Mutex
	status int
	taken  []Delivery
}

// Delivery is a message that a Receiver has taken.
type Delivery struct {
	Header http.Header
	Body   string
}

// NewReceiver starts one that takes every message.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{t: t, status: http.StatusNoContent}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && r.status/100 == 2 {
		r.taken = append(r.taken, Delivery{request.Header, string(body)})
	}
	w.WriteHeader(r.status)
}

// Answer sets the status of its answers.
func (r *Receiver) Answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// Taken returns the messages so far.
func (r *Receiver) Taken() []Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.taken)
}

// Await returns the first message that holds text, once there is one.
func (r *Receiver) Await(text string) Delivery {
	r.t.Helper()
	holds := func(d Delivery) bool { return strings.Contains(d.Body, text) }
	Eventually(r.t, "a message with "+text+" comes", func() bool { return slices.ContainsFunc(r.Taken(), holds) })
	taken := r.Taken()
	return taken[slices.IndexFunc(taken, holds)]
}
