package connector

import (
	"reflect"
	"slices"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
)

// A reporter keeps the hub up to date on one tunnel, with one message under way at a time.
type reporter struct {
	*link
	sent    tunnel.Report // with the servers' health as it was last sent
	toolset string        // of sent
}

func (l *link) hubHolds(toolset string) {
	select {
	case l.held <- toolset:
	default:
	}
}

// report sends the offer when the hub is first ready, and then each change when it is due.
func (l *link) report() {
	r := reporter{link: l}
	for {
		var held string
		select {
		case held = <-l.held:
		case <-l.conn.Context().Done():
			return
		}
		message, tools := r.next(held)
		if message == nil {
			return
		}
		if err := l.conn.Send(message, tools); err != nil {
			l.conn.Close("the site's report could not be sent: " + err.Error())
		}
	}
}

// next waits until there is something to tell a hub that holds a toolset. It returns nil if the tunnel closes first.
func (r *reporter) next(held string) (message tunnel.Message, tools []byte) {
	if r.toolset == "" {
		return r.whole(r.offer.Load(), held)
	}
	for {
		wholeDue := true
		select {
		case <-r.offerDue:
		case <-r.healthDue:
			select {
			case <-r.offerDue: // a server that has come up is not shown as healthy before its tools are there
			default:
				wholeDue = false
			}
		case <-r.conn.Context().Done():
			return nil, nil
		}
		current := r.offer.Load()
		switch {
		case wholeDue && r.differs(current):
			return r.whole(current, held)
		case !slices.Equal(current.report.Servers, r.sent.Servers):
			return r.health(current.report.Servers), nil
		}
	}
}

// differs reports whether an offer has other settings or tools than were sent.
func (r *reporter) differs(current *offer) bool {
	settings := current.reportFor(r.agreed)
	settings.Servers = r.sent.Servers
	return current.toolset != r.toolset || !reflect.DeepEqual(settings, r.sent)
}

func (r *reporter) whole(current *offer, held string) (message tunnel.Message, tools []byte) {
	r.sent = current.reportFor(r.agreed)
	r.toolset = current.toolset
	listed, toolset := current.toolsFor(r.agreed)
	if toolset != held {
		tools = rawjson.Encode(listed)
	}
	return r.sent, tools
}

// health tells of the servers alone. A hub that has no message for that gets the last report again, with the new health.
func (r *reporter) health(servers []tunnel.Server) tunnel.Message {
	r.sent.Servers = servers
	if slices.Contains(r.agreed, tunnel.CapabilityHealth) {
		return tunnel.Health{Servers: servers}
	}
	return r.sent
}
