package events

import "context"

// A HeadFinder is a Store that can find the ends of many streams in one round trip.
type HeadFinder interface {
	// LastHeaders returns the header of each stream's newest event, if it has one.
	// It is given 512 streams at most, and no passing one.
	LastHeaders(ctx context.Context, streams []string) ([]Header, error)
}

// findHeads looks up together the heads that a group needs and the Log lacks, as it
// does for each site that moves to this node. One by one, they would hold up every other append.
func (l *Log) findHeads(ctx context.Context, group []*request) {
	finder, ok := l.store.(HeadFinder)
	if !ok {
		return
	}
	var streams []string
	for _, r := range group {
		_, known := l.heads[r.stream]
		if !known && r.expected == AnyRevision && Category(r.stream) != PassingCategory {
			streams = append(streams, r.stream)
		}
	}
	if len(streams) == 0 {
		return
	}
	headers, err := finder.LastHeaders(ctx, streams)
	if err != nil {
		return // chain asks again, and reports the failure
	}
	for _, stream := range streams {
		l.heads[stream] = head{}
	}
	for i := range headers {
		l.heads[headers[i].Stream] = head{headers[i].Revision, headers[i].Hash()}
	}
}
