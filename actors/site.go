package actors

import (
	"errors"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// siteActor holds one site's tunnel, last settings report and calls in flight.
type siteActor struct {
	sites    *Sites
	id       string
	report   *events.Report
	links    []*link // more than one only while a rival is being probed, or with clones
	lines    map[string]*localLine
	retiring bool
}

// The messages of a siteActor.
type (
	attach   struct{ link *link }
	detach   struct{ link *link }
	reported struct{ report *events.Report }
	// heard is a message from the site about one call.
	heard struct {
		link *link
		call string
		reply
	}
	// send puts one step of a call on the tunnel.
	send struct {
		line *localLine
		step step
	}
	// notice puts a message that belongs to no call on the tunnel, if it is still there.
	notice struct {
		nonce   string
		message tunnel.Message
	}
	// forget drops a call that the hub has stopped waiting for.
	forget struct{ line *localLine }
	// retire takes no more calls, and closes the tunnel after the last in flight.
	retire struct{}
)

// A step is a signed statement and what goes with it.
type step struct {
	First       bool      `json:"first,omitzero"`
	Statement   string    `json:"statement"`
	Payload     []byte    `json:"-"`
	Deadline    time.Time `json:"deadline"`
	KeyNumber   int       `json:"keyNumber"`
	Certificate string    `json:"certificate"`
	// Read, in place of the Statement and its keys, is a plain read for the node that holds the tunnel to sign.
	Read *statement.Statement `json:"read,omitzero"`
}

// A reply is what comes back for a call: a message from the site, or why none will.
type reply struct {
	message tunnel.Message
	payload []byte
	err     error
	unsent  bool // err kept the last step from leaving the hub
}

func (r reply) isLast() bool {
	_, isAnswer := r.message.(tunnel.Answer)
	return isAnswer || r.err != nil
}

var (
	errNotConnected = errors.New("its tunnel is not connected")
	errExpired      = errors.New("the call waited at the Hub past its deadline")
)

func (a *siteActor) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		a.lines = map[string]*localLine{}
		a.report = ledger.Get(a.sites.config.Ledger, func(s *projections.State) *events.Report {
			if site := s.SiteByID(a.id); site != nil {
				return site.Report
			}
			return nil
		})
	case *actor.Restarting:
		a.dropAll("its actor at the Hub restarted")
	case *actor.Stopping:
		a.dropAll("its actor at the Hub stopped")
	case attach:
		a.links = append(a.links, m.link)
	case detach:
		a.drop(m.link)
	case reported:
		a.report = m.report
	case send:
		a.send(m.line, m.step)
	case heard:
		a.hear(m)
	case notice:
		if l := a.link(m.nonce); l != nil {
			_ = l.conn.Send(m.message, nil) // the next tunnel makes up for a lost one
		}
	case forget:
		delete(a.lines, m.line.call.ID)
	case retire:
		a.retiring = true
	}
	if a.retiring && len(a.lines) == 0 {
		a.dropAll(reasonStopping)
	}
}

func (a *siteActor) link(nonce string) *link {
	for _, l := range a.links {
		if l.Nonce == nonce && l.closeReason() == nil {
			return l
		}
	}
	return nil
}

func (a *siteActor) send(line *localLine, s step) {
	l := a.link(line.nonce)
	var err error
	switch {
	case line.finished.Load(), !s.First && a.lines[line.call.ID] == nil:
		return // it has had its last reply
	case l == nil, s.First && a.retiring:
		err = errNotConnected
	case time.Now().After(s.Deadline):
		err = errExpired
	case s.First && l.reports.holdsBack(line.call.Tool):
		err = errToolHeldBack
	default:
		err = l.sendStep(line.call.ID, s)
	}
	if err != nil {
		a.finish(line, reply{err: err, unsent: true})
	} else {
		a.lines[line.call.ID] = line
	}
}

func (a *siteActor) hear(m heard) {
	defer m.link.heardOne()
	line := a.lines[m.call]
	answer, isLast := m.message.(tunnel.Answer)
	switch {
	case line == nil || line.nonce != m.link.Nonce:
		if answer.Receipt != "" { // too late for its call, but it settles the doubt
			m.link.takeReceipt(answer.Receipt)
		}
	case isLast:
		a.finish(line, m.reply)
	default:
		line.offer(m.reply)
	}
}

func (a *siteActor) finish(line *localLine, last reply) {
	delete(a.lines, line.call.ID)
	line.finished.Store(true)
	line.replies <- &last // offer keeps a place free for it
}

func (a *siteActor) drop(l *link) {
	a.links = slices.DeleteFunc(a.links, func(other *link) bool { return other == l })
	for _, line := range a.lines {
		if line.nonce == l.Nonce {
			a.finish(line, reply{err: l.closeReason()})
		}
	}
}

func (a *siteActor) dropAll(reason string) {
	for _, l := range slices.Clone(a.links) {
		l.conn.Close(reason)
		a.drop(l)
	}
}
