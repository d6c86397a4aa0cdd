package events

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
	// OperatorActed says that an operator dropped a tunnel, restarted an actor or cancelled a call.
	OperatorActed struct {
		fact
		Action string `json:"action"`
		Target string `json:"target"`
		Site   Ref    `json:"site,omitzero"`
		Call   string `json:"call,omitzero"`
	}
	// RunLost says that a run was found to have ended without a RunStopped.
	RunLost struct {
		fact
		Run string `json:"run"`
	}
)
