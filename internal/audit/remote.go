package audit

import (
	"context"
	"errors"
	"iter"
	"net/http"

	"sitehub/events"
	"sitehub/internal/hubhttp"
)

// Remote is the log of a running hub, read through its API with an auditor's admin token.
type Remote struct{ Hub *hubhttp.Client }

// ReadPage is the function of that name, run at the hub.
func (r Remote) ReadPage(ctx context.Context, request PageRequest) (Page, error) {
	wire, err := hubhttp.Call[WirePage](ctx, r.Hub, http.MethodGet, FeedPath+"?"+request.values().Encode(), nil)
	return wire.page(), err
}

// Read implements Source, forward only.
func (r Remote) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return r.Search(ctx, Filter{}, query)
}

// Search implements Searcher, forward only.
func (r Remote) Search(ctx context.Context, filter Filter, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		if query.Backward {
			yield(events.Event{}, errors.New("a hub's log cannot be read backward through its API"))
			return
		}
		request := PageRequest{Filter: filter, Categories: query.Categories, Omissions: query.Omissions}
		for {
			page, err := r.ReadPage(ctx, request)
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			for _, event := range page.Events {
				wanted := query.After == 0 || event.Position > query.After
				if wanted && !yield(event, nil) {
					return
				}
			}
			if !page.More {
				return
			}
			request.After = page.Next
		}
	}
}
