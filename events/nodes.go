package events

import "time"

// The events of the nodes stream. The end of a run ends its tunnels.
type (
	// RunStarted says that a node has started.
	RunStarted struct {
		fact
		Run     string `json:"run"`
		Host    string `json:"host"`
		Release string `json:"release"`
		Address string `json:"address,omitzero"` // at which other nodes reach it
	}
	// RunStopped says that a node has shut down.
	RunStopped struct {
		fact
		Run string `json:"run"`
	}
	// OperatorActed says that an operator dropped a tunnel, restarted an actor or cancelled a call or job.
	OperatorActed struct {
		fact
		Action string `json:"action"`
		Target string `json:"target"`
		Site   Ref    `json:"site,omitzero"`
		Call   string `json:"call,omitzero"`
		// Parent, Person and Tool are those of the Call.
		Parent string `json:"parent,omitzero"`
		Person Ref    `json:"person,omitzero"`
		Tool   string `json:"tool,omitzero"`
		Actor  string `json:"actor,omitzero"` // the kind and name of one that was restarted
		// InFlight are the ids of the calls that the site had when its tunnel or actor was ended.
		InFlight []string `json:"inFlight,omitempty"`
		// CallingSites are those at which a tag call, job or rollout had calls in flight when the order came.
		CallingSites []Ref `json:"callingSites,omitempty"`
	}
	// RollCalled asks whether runs are alive, for a newcomer that would otherwise end them.
	RollCalled struct {
		fact
		Runs []string `json:"runs"`
		Host string   `json:"host"` // the newcomer's
	}
	// RunAnswered says that a run was alive at a roll call.
	RunAnswered struct {
		fact
		Run  string `json:"run"`
		Host string `json:"host"`
	}
	// LossDetected says that a site showed a checkpoint which the hub signed and the log lacks.
	LossDetected struct {
		fact
		Site       Ref       `json:"site"`
		Checkpoint string    `json:"checkpoint"` // the signed note
		Count      int64     `json:"count"`
		Made       time.Time `json:"made"`
	}
	// RunLost says that a run was found to have ended without a RunStopped.
	RunLost struct {
		fact
		Run string `json:"run"`
	}
)
