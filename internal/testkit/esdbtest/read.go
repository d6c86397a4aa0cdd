package esdbtest

import (
	"slices"
	"sort"
	"strings"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func (s streamsService) Read(request *streams.ReadReq, call streams.Streams_ReadServer) error {
	if err := s.admit(call); err != nil {
		return err
	}
	switch options := request.GetOptions(); {
	case options.GetAll() != nil && options.GetSubscription() != nil:
		return s.subscribe(options, call)
	case options.GetAll() == nil && (options.GetSubscription() != nil || options.GetFilter() != nil):
		return status.Error(codes.Unimplemented, "the stand-in subscribes to and filters only $all")
	case options.GetAll() != nil:
		return s.readAll(options, call)
	default:
		return s.readStream(options, call)
	}
}

// readStream includes the revision that it starts from, in either direction.
func (s streamsService) readStream(options *streams.ReadReq_Options, call streams.Streams_ReadServer) error {
	from := options.GetStream()
	records, exists := s.cluster.log.stream(string(from.GetStreamIdentifier().GetStreamName()))
	if !exists {
		return call.Send(&streams.ReadResp{Content: &streams.ReadResp_StreamNotFound_{
			StreamNotFound: &streams.ReadResp_StreamNotFound{StreamIdentifier: from.GetStreamIdentifier()},
		}})
	}
	revision := from.GetRevision()
	if options.GetReadDirection() == streams.ReadReq_Options_Backwards {
		revision++
	}
	cut := sort.Search(len(records), func(i int) bool { return from.GetEnd() == nil && records[i].StreamRevision >= revision })
	_, err := send(call, options, records, cut)
	return err
}

// readAll takes a position as the point just before a record: forward it includes that record, and backward not.
func (s streamsService) readAll(options *streams.ReadReq_Options, call streams.Streams_ReadServer) error {
	records, _ := s.cluster.log.snapshot()
	cut, err := locate(records, options.GetAll())
	if err != nil {
		return err
	}
	scanned, err := send(call, options, records, cut)
	s.cluster.log.scanned.Add(int64(scanned))
	return err
}

// locate refuses a position that is not a record's, as the server cannot read from the middle of one.
func locate(records []record, from *streams.ReadReq_Options_AllOptions) (int, error) {
	commit := from.GetPosition().GetCommitPosition()
	if from.GetEnd() != nil {
		return len(records), nil
	}
	i := sort.Search(len(records), func(i int) bool { return records[i].CommitPosition >= commit })
	if commit != 0 && (i == len(records) || records[i].CommitPosition != commit) {
		return 0, status.Error(codes.InvalidArgument, "The position is not valid")
	}
	return i, nil
}

// send answers a read with the records on one side of cut.
func send(call streams.Streams_ReadServer, options *streams.ReadReq_Options, records []record, cut int) (scanned int, err error) {
	passes, err := matcher(options.GetFilter())
	if err != nil {
		return 0, err
	}
	side := slices.All(records[cut:])
	if options.GetReadDirection() == streams.ReadReq_Options_Backwards {
		side = slices.Backward(records[:cut])
	}
	var sent uint64
	for _, r := range side {
		if sent == options.GetCount() {
			break
		}
		scanned++
		if !passes(r.stream) {
			continue
		}
		if err := call.Send(r.message()); err != nil {
			return scanned, err
		}
		sent++
	}
	return scanned, nil
}

// matcher refuses a regular expression, which the server would compile for each request.
func matcher(filter *streams.ReadReq_Options_FilterOptions) (func(stream string) bool, error) {
	prefixes := filter.GetStreamIdentifier().GetPrefix()
	switch {
	case filter == nil:
		return func(string) bool { return true }, nil
	case filter.GetWindow() == nil:
		return nil, status.Error(codes.InvalidArgument, "a filter needs a window")
	case len(prefixes) == 0 || filter.GetStreamIdentifier().GetRegex() != "":
		return nil, status.Error(codes.Unimplemented, "the stand-in filters only by prefixes of stream names")
	}
	return func(stream string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(stream, prefix) })
	}, nil
}

func (r record) message() *streams.ReadResp {
	return &streams.ReadResp{Content: &streams.ReadResp_Event{Event: &streams.ReadResp_ReadEvent{
		Event:    r.ReadResp_ReadEvent_RecordedEvent,
		Position: &streams.ReadResp_ReadEvent_CommitPosition{CommitPosition: r.CommitPosition},
	}}}
}
