package audit

import (
	"context"
	"testing"

	"sitehub/test/rig"
)

func TestARealConnectorSignsTheToolAndTheArguments(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	server := rig.NewServer(t)
	server.Tool("set.value", false, func(context.Context, rig.ToolCall) string { return "set" })
	hub.NewSite("lab", server.Settings())
	ana := hub.Assistant("ana")
	ana.Call("set.value", `{"site": "lab", "values": [1.0, "<é>"]}`)
	ana.Call("set.value", `{"site": "lab", "pin": "1234"}`)
	rig.Contains(t, rig.Must(t, hub.Replay("verify")), "2 also bear out the logged tool, and 1 of those the arguments")
}
