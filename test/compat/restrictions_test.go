package compat

import (
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestAReleasedNodeStopsTakingCallsAtTheFirstRestrictionThatItCannotRead(t *testing.T) {
	t.Parallel()
	for eventType, fleet := range map[string]string{
		"PersonEndSet":  `people: [{name: bob, until: 2999-01-01}]`,
		"GrantEndSet":   `roles: [{name: Operators, mcpUntil: {East: 2999-01-01}}]`,
		"TokenLimitSet": `settings: {ownTokenDays: 7}`,
		"RulesSet":      `roles: [{name: Operators, rules: [{tools: [other], effect: deny}]}]`,
	} {
		t.Run(eventType, func(t *testing.T) {
			t.Parallel()
			hub := rig.NewCluster(t, 1)
			address := addReleasedNode(t, hub)
			hub.Swarm(1, rig.Status)
			token := hub.Token("ana", events.ReadOnly)
			atReleased := (&rig.Hub{T: t, URL: "http://" + address}).Connect(token, false)
			const arguments = `{"site":"site-00000"}`

			hub.Apply(`{settings: {maxPageSize: 400}, people: [{name: bob, until: never}], roles: [{name: Operators, rules: []}]}`)
			rig.Eventually(t, "the released node takes calls", func() bool { return !atReleased.Call("status", arguments).IsError })

			hub.Apply(fleet)
			result, err := atReleased.Try(t.Context(), "status", arguments)
			if err == nil && (!result.IsError || !strings.Contains(result.Text(), eventType)) {
				t.Errorf("the released node answers %s", result.Text())
			}
			if result := hub.Nodes[0].Direct().Connect(token, false).Call("status", arguments); result.IsError {
				t.Errorf("today's node answers %s", result.Text())
			}
		})
	}
}
