package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// A chore is one user's work, done over and over. Each round has a mark of its own, and a fault may cut it short.
type chore struct {
	name string
	do   func(ctx context.Context, mark string) error
}

// callersTools are what the callers of each site call.
var callersTools = []string{"read", "write", "write"}

func (tr *trial) chores() []chore {
	chores := []chore{
		{"job", tr.runJob}, {"approval", tr.approver()}, {"pruning", tr.pruner()}, {"revocation", tr.revoker()},
		{"halt", tr.haltRollout},
	}
	for i := range max(2, len(tr.nodes)) {
		chores = append(chores, chore{rolloutChore, func(ctx context.Context, mark string) error {
			return tr.rollOut(ctx, tr.nodes[i%len(tr.nodes)], mark)
		}})
	}
	ana := tr.hub.Assistant("ana")
	for _, v := range tr.victims {
		for _, tool := range callersTools {
			chores = append(chores, chore{tool, func(ctx context.Context, mark string) error {
				err := tr.call(ctx, ana, attempt{deed: deed{v.Label, mark}, tool: tool})
				if err == nil {
					v.answered.Add(1)
				}
				return err
			}})
		}
	}
	return chores
}

// startLoad does the chores until stop, which waits for each to succeed once more.
func (tr *trial) startLoad() (stop func()) {
	var workers sync.WaitGroup
	var stopping atomic.Bool
	ctx, cancel := context.WithCancel(tr.t.Context())
	tr.t.Cleanup(workers.Wait)
	for number, c := range tr.chores() {
		workers.Go(func() {
			var err error
			for round := 0; ctx.Err() == nil; round++ {
				err = c.do(ctx, fmt.Sprintf("%s-%d-%d", c.name, number, round))
				if err != nil {
					time.Sleep(100 * time.Millisecond)
					continue
				}
				tr.count("chore: " + c.name)
				if stopping.Load() {
					return
				}
			}
			if tr.t.Context().Err() == nil {
				tr.t.Errorf("no %s succeeded after the last fault: %v", c.name, err)
			}
		})
	}
	return func() {
		stopping.Store(true)
		defer time.AfterFunc(3*rig.Patience/2, cancel).Stop()
		workers.Wait()
	}
}

// An attempt is one call as the assistant saw it.
type attempt struct {
	deed
	tool    string
	revoked bool // it was made after its access had been taken away
	result  rig.Result
	err     error // the hub never answered
	took    time.Duration
}

// call makes an attempt and keeps it for the checks. It returns an error unless the site answered.
func (tr *trial) call(ctx context.Context, assistant *rig.Assistant, a attempt) error {
	began := time.Now()
	a.result, a.err = assistant.Try(ctx, a.tool, a.arguments())
	a.took = time.Since(began)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.attempts = append(tr.attempts, a)
	return failure(a.result, a.err)
}

func (d deed) arguments() string { return fmt.Sprintf(`{"site":%q,"mark":%q}`, d.site, d.mark) }

// failure makes an error of a refusal too.
func failure(result rig.Result, err error) error {
	if err == nil && result.IsError {
		return errors.New(result.Text())
	}
	return err
}

// request asks the admin API, with a token.
func (tr *trial) request(ctx context.Context, token, method, path, body string) ([]byte, error) {
	client := &hubhttp.Client{URL: tr.hub.URL, Token: token, HTTP: http.DefaultClient}
	return client.Do(ctx, method, admin.Prefix+path, []byte(body))
}

func (tr *trial) administer(ctx context.Context, method, path, body string) ([]byte, error) {
	return tr.request(ctx, tr.hub.AdminToken(), method, path, body)
}

// A hire is a person who does one round of a chore, so that no limit on a person is reached.
type hire struct {
	token      admin.Issued
	assistants []*rig.Assistant
}

// hire adds a person, and connects an assistant to each of some nodes.
func (tr *trial) hire(ctx context.Context, name, role string, nodes ...*rig.Hub) (*hire, error) {
	_, err := tr.administer(ctx, http.MethodPost, "/people", fmt.Sprintf(`{"name":%q,"role":%q}`, name, role))
	if err != nil {
		return nil, err
	}
	issued, err := tr.administer(ctx, http.MethodPost, "/tokens", fmt.Sprintf(`{"person":%q,"access":%q}`, name, events.ReadWrite))
	if err != nil {
		return nil, err
	}
	h := &hire{}
	if err := rawjson.DecodeInto(issued, &h.token); err != nil {
		return nil, err
	}
	for _, node := range nodes {
		assistant, err := node.TryConnect(ctx, h.token.Secret, false)
		if err != nil {
			h.dismiss()
			return nil, err
		}
		h.assistants = append(h.assistants, assistant)
	}
	return h, nil
}

func (h *hire) dismiss() {
	for _, assistant := range h.assistants {
		assistant.Close()
	}
}

// atOnce has all the assistants do something at the same time.
func (h *hire) atOnce(do func(number int, assistant *rig.Assistant)) {
	var racers sync.WaitGroup
	for number, assistant := range h.assistants {
		racers.Go(func() { do(number, assistant) })
	}
	racers.Wait()
}
