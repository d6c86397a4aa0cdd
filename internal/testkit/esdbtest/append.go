package esdbtest

import (
	"errors"
	"io"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/shared"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const maxAppendBytes = 1 << 20

func size(p *streams.AppendReq_ProposedMessage) int {
	return len(p.Data) + len(p.CustomMetadata) + 2*len(p.Metadata["type"])
}

func (s streamsService) Append(call streams.Streams_AppendServer) error {
	if err := s.admit(call); err != nil {
		return err
	}
	first, err := call.Recv()
	if err != nil {
		return err
	}
	var expected int64
	switch option := first.GetOptions().GetExpectedStreamRevision().(type) {
	case *streams.AppendReq_Options_Revision:
		expected = int64(option.Revision)
	case *streams.AppendReq_Options_NoStream:
		expected = noStream
	case *streams.AppendReq_Options_Any:
		expected = anyRevision
	default:
		return status.Error(codes.Unimplemented, "the stand-in does not have this expected revision")
	}
	proposed, err := receive(call)
	if err != nil {
		return err
	}

	revision, ok := s.cluster.log.append(string(first.GetOptions().GetStreamIdentifier().GetStreamName()), expected, proposed)
	if !ok {
		return call.SendAndClose(conflict(revision))
	}
	if s.cluster.lostReplies.Add(-1) >= 0 {
		return status.Error(codes.Aborted, "Operation timed out: CommitTimeout")
	}
	return call.SendAndClose(&streams.AppendResp{Result: &streams.AppendResp_Success_{Success: &streams.AppendResp_Success{
		CurrentRevisionOption: &streams.AppendResp_Success_CurrentRevision{CurrentRevision: uint64(revision)},
		PositionOption:        &streams.AppendResp_Success_NoPosition{NoPosition: &shared.Empty{}},
	}}})
}

func receive(call streams.Streams_AppendServer) (proposed []*streams.AppendReq_ProposedMessage, err error) {
	for total := 0; ; {
		request, err := call.Recv()
		if errors.Is(err, io.EOF) {
			return proposed, nil
		} else if err != nil {
			return nil, err
		}
		p := request.GetProposedMessage()
		if p.GetMetadata()["type"] == "" || p.GetMetadata()["content-type"] == "" {
			return nil, status.Error(codes.InvalidArgument, "Required Metadata Property is missing")
		}
		if total += size(p); total > maxAppendBytes {
			return nil, status.Errorf(codes.InvalidArgument, "Maximum Append Size of %d Exceeded.", maxAppendBytes)
		}
		proposed = append(proposed, p)
	}
}

func conflict(current int64) *streams.AppendResp {
	wrong := &streams.AppendResp_WrongExpectedVersion{
		CurrentRevisionOption: &streams.AppendResp_WrongExpectedVersion_CurrentRevision{CurrentRevision: uint64(current)},
	}
	if current == noStream {
		wrong.CurrentRevisionOption = &streams.AppendResp_WrongExpectedVersion_CurrentNoStream{CurrentNoStream: &shared.Empty{}}
	}
	return &streams.AppendResp{Result: &streams.AppendResp_WrongExpectedVersion_{WrongExpectedVersion: wrong}}
}
