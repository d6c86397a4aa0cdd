package faults

import (
	"sync/atomic"
	"testing"

	"sitehub/test/rig"
)

// A victim is a site, with the means to break it and to see what it ran.
type victim struct {
	*rig.Site
	witness     witness
	tunnel      *wire
	breakServer func()
	answered    atomic.Int64
}

type siteFault struct {
	name string
	// local faults may leave a site unable to tell what became of a call.
	local bool
	do    func(*victim)
}

var siteFaults = []siteFault{
	{"cut the tunnel", false, func(v *victim) { v.tunnel.cut() }},
	{"lose answers", false, func(v *victim) { v.tunnel.loseOutbound(aMoment) }},
	{"lose calls", false, func(v *victim) { v.tunnel.loseInbound(aMoment) }},
	{"leave the tunnel half open", false, func(v *victim) { v.tunnel.leaveHalfOpen() }},
	{"kill the connector", true, func(v *victim) { v.Kill(); v.run() }},
	{"stop the connector", true, func(v *victim) { v.Stop(); v.run() }},
	{"break the server", true, func(v *victim) { v.breakServer() }},
}

const victimSignIn = `
hubSignIn:
  acceptRollouts: true
  roleMap: [{hubRole: Operators, siteRole: operator}, {hubRole: Temps, siteRole: operator}]
`

func stdioVictim(t *testing.T, hub *rig.Hub, label string) *victim {
	w := witness(t.TempDir())
	return newVictim(t, hub, label, w.servers(t), w, func() { w.crash(t) })
}

func httpVictim(t *testing.T, hub *rig.Hub, label string) *victim {
	w, server := witness(t.TempDir()), rig.NewServer(t)
	w.equip(server)
	toServer := newWire(t, server.URL)
	return newVictim(t, hub, label, "servers: {main: {url: '"+toServer.url+"'}}", w, toServer.cut)
}

func newVictim(t *testing.T, hub *rig.Hub, label, servers string, w witness, breakServer func()) *victim {
	v := &victim{witness: w, tunnel: newWire(t, hub.URL), breakServer: breakServer}
	throughWire := *hub
	throughWire.URL = v.tunnel.url
	v.Site = throughWire.Join(label, servers+victimSignIn)
	v.Hub = hub
	v.run()
	return v
}

// run starts the connector, and waits only until it would stop cleanly.
func (v *victim) run() {
	v.Process = rig.Start(v.Hub.T, v.Command("run"))
	v.Await("the server is ready")
}

// awaitAnswers waits for more answers than can have been on their way.
func (v *victim) awaitAnswers(t *testing.T) {
	before := v.answered.Load()
	rig.Eventually(t, v.Label+" answers again", func() bool { return v.answered.Load() > before+int64(len(callersTools)) })
}
