package esdbtest

import (
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc/status"
)

// subscribe leaves out the record that it starts from. Its checkpoints come only
// once a window, so they lag behind the end of the log as the server's may.
func (s streamsService) subscribe(options *streams.ReadReq_Options, call streams.Streams_ReadServer) error {
	filter := options.GetFilter()
	passes, err := matcher(filter)
	if err != nil {
		return err
	}
	s.cluster.subscriptions.Add(1)
	window := int(filter.GetMax() * filter.GetCheckpointIntervalMultiplier())
	records, changed := s.cluster.log.snapshot()
	next, err := locate(records, options.GetAll())
	if err != nil {
		return err
	}
	if from := options.GetAll().GetPosition(); from.GetPreparePosition() == records[min(next, len(records)-1)].PreparePosition {
		next++
	}
	confirmation := &streams.ReadResp_SubscriptionConfirmation{SubscriptionId: "stand-in"}
	if err := call.Send(&streams.ReadResp{Content: &streams.ReadResp_Confirmation{Confirmation: confirmation}}); err != nil {
		return err
	}

	for scanned, live := 0, false; ; live = true {
		for _, r := range records[next:] {
			s.cluster.log.scanned.Add(1)
			if passes(r.stream) {
				err = call.Send(r.message())
			}
			if scanned++; err == nil && window > 0 && scanned%window == 0 {
				checkpoint := &streams.ReadResp_Checkpoint{CommitPosition: r.CommitPosition, PreparePosition: r.PreparePosition}
				err = call.Send(&streams.ReadResp{Content: &streams.ReadResp_Checkpoint_{Checkpoint: checkpoint}})
			}
			if err != nil {
				return err
			}
		}
		if next = len(records); !live {
			if err := call.Send(&streams.ReadResp{Content: &streams.ReadResp_CaughtUp_{CaughtUp: &streams.ReadResp_CaughtUp{}}}); err != nil {
				return err
			}
		}
		select {
		case <-call.Context().Done():
			return status.FromContextError(call.Context().Err()).Err()
		case <-changed:
		}
		records, changed = s.cluster.log.snapshot()
		if err := s.admit(call); err != nil {
			return err
		}
	}
}
