package esdb

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/shared"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc"
)

// maxRecordBytes is above the largest record that the server stores.
const maxRecordBytes = 17 << 20

// A link is a client of one node. The server can filter a read, but the client
// cannot ask it to, so those reads go over a bare connection, which is made at first use.
type link struct {
	*client.Client
	config *client.Configuration
	bare   *grpc.ClientConn
}

// newLink takes db over, even if it fails.
func newLink(db *client.Client, config *client.Configuration) (*link, error) {
	transport, err := transportOf(config)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	largeRecords := grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxRecordBytes))
	bare, err := grpc.NewClient(config.Address, grpc.WithTransportCredentials(transport), largeRecords)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &link{db, config, bare}, nil
}

// Close ends both connections.
func (l *link) Close() error { return errors.Join(l.bare.Close(), l.Client.Close()) }

// readFiltered yields the records of $all from a position on, that one included. They have only the members that decode needs.
func (l *link) readFiltered(ctx context.Context, from client.Position, prefixes []string) iter.Seq2[*client.RecordedEvent, error] {
	return func(yield func(*client.RecordedEvent, error) bool) {
		ctx, cancel := context.WithCancel(asUser(ctx, l.config))
		defer cancel()
		read, err := streams.NewStreamsClient(l.bare).Read(ctx, readRequest(from, math.MaxInt32, prefixes))
		for err == nil {
			var message *streams.ReadResp
			message, err = read.Recv()
			record := message.GetEvent().GetEvent()
			if record != nil && !yield(recordOf(record), nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

func recordOf(record *streams.ReadResp_ReadEvent_RecordedEvent) *client.RecordedEvent {
	return &client.RecordedEvent{
		StreamID:     string(record.GetStreamIdentifier().GetStreamName()),
		EventNumber:  record.GetStreamRevision(),
		Position:     client.Position{Commit: record.GetCommitPosition(), Prepare: record.GetPreparePosition()},
		Data:         record.GetData(),
		UserMetadata: record.GetCustomMetadata(),
	}
}

// readRequest asks for records of $all, forward. Without prefixes it asks for those of every stream.
func readRequest(from client.Position, count uint64, prefixes []string) *streams.ReadReq {
	start := &streams.ReadReq_Options_AllOptions{AllOption: &streams.ReadReq_Options_AllOptions_Start{Start: &shared.Empty{}}}
	if from != (client.Position{}) {
		position := &streams.ReadReq_Options_Position{CommitPosition: from.Commit, PreparePosition: from.Prepare}
		start.AllOption = &streams.ReadReq_Options_AllOptions_Position{Position: position}
	}
	structuredIDs := &streams.ReadReq_Options_UUIDOption_Structured{Structured: &shared.Empty{}}
	options := &streams.ReadReq_Options{
		StreamOption: &streams.ReadReq_Options_All{All: start},
		CountOption:  &streams.ReadReq_Options_Count{Count: count},
		FilterOption: &streams.ReadReq_Options_NoFilter{NoFilter: &shared.Empty{}},
		UuidOption:   &streams.ReadReq_Options_UUIDOption{Content: structuredIDs},
	}
	if len(prefixes) > 0 {
		names := &streams.ReadReq_Options_FilterOptions_Expression{Prefix: prefixes}
		options.FilterOption = &streams.ReadReq_Options_Filter{Filter: &streams.ReadReq_Options_FilterOptions{
			Filter: &streams.ReadReq_Options_FilterOptions_StreamIdentifier{StreamIdentifier: names},
			Window: &streams.ReadReq_Options_FilterOptions_Max{Max: searchWindow},
		}}
	}
	return &streams.ReadReq{Options: options}
}
