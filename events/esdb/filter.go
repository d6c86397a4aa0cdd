package esdb

import (
	"context"
	"regexp"
	"slices"
	"strings"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events"
)

// searchWindow is how many records the server passes over between two checkpoints.
const searchWindow = 1024

// A filter selects the streams of a query.
type filter struct {
	categories []string
	pattern    string // for the server, which may let more through than selects does
}

func newFilter(categories []string) filter {
	if len(categories) == 0 {
		return filter{pattern: `^[^$]`}
	}
	quoted := make([]string, len(categories))
	for i, category := range categories {
		quoted[i] = regexp.QuoteMeta(category)
	}
	slices.Sort(quoted)
	return filter{categories, `^(` + strings.Join(quoted, "|") + `)(-|$)`}
}

func (f filter) selects(stream string) bool {
	return !strings.HasPrefix(stream, "$") && !passing(stream) &&
		(len(f.categories) == 0 || slices.Contains(f.categories, events.Category(stream)))
}

func (f filter) subscribe(ctx context.Context, db *client.Client, after client.Position) (*client.Subscription, error) {
	options := client.SubscribeToAllOptions{
		From:            after,
		Filter:          &client.SubscriptionFilter{Type: client.StreamFilterType, Regex: f.pattern},
		MaxSearchWindow: searchWindow,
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
