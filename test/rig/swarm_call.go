package rig

import (
	"context"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// step verifies a statement, and starts or cancels its call.
func (s *SwarmSite) step(conn *tunnel.Conn, verifier *statement.Verifier, step tunnel.Step, payload []byte) {
	accepted, err := verifier.Accept(step.Statement, payload)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.mode == Silent:
	case err != nil:
		_ = conn.Send(tunnel.Answer{Call: step.Call, Refusal: &tunnel.Refusal{Cause: tunnel.CauseRefused, Message: err.Error()}}, nil)
	case accepted.Kind == statement.KindCall && accepted.Rollout != "" && s.refusesRollouts:
		refusal := &tunnel.Refusal{Cause: tunnel.CauseRefused, Message: "'Accept rollouts' is off at this site"}
		receipt := s.receipt(step.Call, statement.DidNotRun, accepted.Deed())
		_ = conn.Send(tunnel.Answer{Call: step.Call, Refusal: refusal, Receipt: receipt}, nil)
	case accepted.Kind == statement.KindCall:
		ctx := conn.Context()
		if accepted.Class == statement.Write {
			ctx, s.fates[step.Call] = s.swarm.ctx, "" // a write outlives its tunnel
		}
		ctx, cancel := context.WithDeadline(ctx, accepted.Deadline.Time())
		s.calls[step.Call] = cancel
		s.swarm.tasks.Go(func() {
			defer cancel()
			s.call(ctx, conn, accepted, payload)
		})
	case s.calls[step.Call] != nil:
		s.calls[step.Call]()
	}
}

func (s *SwarmSite) call(ctx context.Context, conn *tunnel.Conn, accepted *statement.Statement, payload []byte) {
	tool, answer := s.swarm.tools[accepted.Tool], tunnel.Answer{Call: accepted.Call}
	arguments, _ := rawjson.ParseObject(payload) // the hub has parsed them
	call := ToolCall{Site: s.Label, CallID: accepted.Call, Arguments: arguments, Rollout: accepted.Rollout, ConfirmedBy: accepted.ConfirmedBy}
	if tool.Writes {
		defer s.journal(accepted)()
	}
	text := mcpwire.Text(tool.Run(ctx, call))
	result := text.JSON()
	if ctx.Err() != nil {
		result, answer.Refusal = nil, &tunnel.Refusal{Cause: tunnel.CauseOverran, Message: "the tool was still running at the call's deadline", MayHaveRun: true}
	} else if !tool.Whole {
		result = readcap.Cut(result, accepted.ReadCap)
	}

	s.mu.Lock()
	delete(s.calls, accepted.Call)
	if tool.Writes {
		s.fates[accepted.Call] = statement.Ran
	}
	s.mu.Unlock()
	if tool.Writes {
		answer.Receipt = s.receipt(accepted.Call, statement.Ran, accepted.Deed())
	}
	err := conn.Send(answer, result)
	if err != nil {
		answer.Refusal = &tunnel.Refusal{Cause: tunnel.CauseRefused, Message: "the tool ran, but its answer cannot be sent: " + err.Error(), MayHaveRun: true}
		err = conn.Send(answer, nil)
	}
	if newer := s.tunnel(); err != nil && tool.Writes {
		_ = newer.Send(tunnel.Receipt{Receipt: answer.Receipt}, nil) // or the hub will inquire
	}
}

// inquire accounts for a write whose answer the hub never had.
func (s *SwarmSite) inquire(conn *tunnel.Conn, call string) {
	s.mu.Lock()
	fate, began := s.fates[call]
	s.mu.Unlock()
	if !began {
		fate = statement.DidNotRun
	}
	if fate != "" {
		_ = conn.Send(tunnel.Receipt{Receipt: s.receipt(call, fate, statement.Deed{})}, nil)
	}
}

func (s *SwarmSite) receipt(call string, fate statement.Fate, deed statement.Deed) string {
	receipt := statement.Receipt{Site: s.identity.Site, Call: call, Journal: s.run, Fate: fate, IssuedAt: statement.DateOf(time.Now()), Deed: deed}
	if fate == statement.Ran {
		receipt.Outcome = "done"
	}
	signed, err := receipt.Sign(s.key)
	if err != nil {
		panic(err) // the key is one that ed25519 made
	}
	return signed
}
