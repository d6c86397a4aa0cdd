package schedule

import (
	"time"

	"sitehub/events"
)

// An Event is something that has happened to a job.
type Event interface{ event() }

// The events.
type (
	// Opened gives the job's sites, once its stored answers have been read.
	Opened struct {
		Sites []Site
		// WaitUntil is when the job stops waiting for sites that are offline. It is the same for each Schedule of a job.
		WaitUntil time.Time
	}
	// Shared says how many of the node's calls the job may have under way. It has none until then.
	Shared struct{ Calls int }
	// Answered ends a Call. NotConnected says that nothing was sent, for want of a tunnel.
	Answered struct {
		Site         int
		NotConnected bool
	}
	// Stored ends a Store: its outcomes are durable.
	Stored struct{}
	// Changed says that the World may be different: a tunnel has opened, or the Deadline has come.
	Changed struct{}
	// End ends the job before every site has an outcome.
	End struct {
		State  events.JobState
		Reason string
	}
	// Leave says that this node has no more to do for the job. If the job's end
	// is not in the log, another Schedule goes on from the stored answers.
	Leave struct{}
)

func (Opened) event()   {}
func (Shared) event()   {}
func (Answered) event() {}
func (Stored) event()   {}
func (Changed) event()  {}
func (End) event()      {}
func (Leave) event()    {}

// A Step is something for the Schedule's owner to do.
type Step interface{ step() }

// The steps.
type (
	// Call asks for the tool to be run at a site. Answered follows.
	Call struct{ Site int }
	// Store asks for the outcomes of some sites to be made durable. Stored follows, before any other Store.
	Store struct{ Sites []int }
	// CancelCalls asks for the calls under way to be given up.
	CancelCalls struct{}
	// LogEnd asks for the job's end to be logged. Leave follows.
	LogEnd struct {
		State  events.JobState
		Reason string
	}
	// Stop is the last step. It gives up whatever is still under way.
	Stop struct{}
)

func (Call) step()        {}
func (Store) step()       {}
func (CancelCalls) step() {}
func (LogEnd) step()      {}
func (Stop) step()        {}

// A Site is one of a job's sites as the Schedule finds it. Events and steps name it by its index.
type Site struct {
	WasConnected bool // when the job started
	Finished     bool // its outcome is stored
}

// World is all that a Schedule knows beyond its events.
type World struct {
	Now      time.Time
	Presence func(site int) Presence
}

// Presence is whether a site can be reached.
type Presence struct {
	Tunnel    string    // the nonce of the one that a call would take, or "" if the site is not connected
	Returning bool      // it is not connected, but is about to be
	Since     time.Time // when it went offline
	Removed   bool      // it has left the hub
	Disabled  bool      // a call would be refused even if it were connected
}
