package esdb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events"
)

// searchWindow is how many records the server passes over between two checkpoints.
const searchWindow = 1024

// A filter selects the streams of a query. The server gets its categories as prefixes, which let
// more through than selects does, but spare it compiling a regular expression for each request.
type filter struct {
	categories []string
	key        string // equal for equal filters
}

func newFilter(categories []string) filter {
	sorted := slices.Sorted(slices.Values(categories))
	return filter{sorted, fmt.Sprintf("%q", sorted)}
}

func (f filter) selects(stream string) bool {
	return !strings.HasPrefix(stream, "$") && !passing(stream) &&
		(len(f.categories) == 0 || slices.Contains(f.categories, events.Category(stream)))
}

func (f filter) subscribe(ctx context.Context, db *link, after client.Position) (*client.Subscription, error) {
	options := client.SubscribeToAllOptions{From: after}
	if len(f.categories) > 0 {
		options.Filter = &client.SubscriptionFilter{Type: client.StreamFilterType, Prefixes: f.categories}
		options.MaxSearchWindow = searchWindow
	}
	if after == (client.Position{}) {
		options.From = client.Start{}
	}
	return db.SubscribeToAll(ctx, options)
}

// A step is one message of a subscription.
type step struct {
	reached  client.Position       // zero if the message does not say
	selected *client.RecordedEvent // the record at reached, if the filter selects it
	caughtUp bool
}

func (f filter) next(subscription *client.Subscription) (step, error) {
	switch message := subscription.Recv(); {
	case message.SubscriptionDropped != nil:
		return step{}, message.SubscriptionDropped.Error
	case message.CheckPointReached != nil:
		return step{reached: *message.CheckPointReached}, nil
	case message.EventAppeared != nil:
		record := message.EventAppeared.OriginalEvent()
		if !f.selects(record.StreamID) {
			return step{reached: record.Position}, nil
		}
		return step{reached: record.Position, selected: record}, nil
	default:
		return step{caughtUp: message.CaughtUp != nil}, nil
	}
}
