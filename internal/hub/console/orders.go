package console

import (
	"context"
	"net/http"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/admin"
)

// Pause is the body of the API's request to pause a site. 0 ends a pause.
type Pause struct {
	Seconds int64 `json:"seconds"`
}

// maxPause leaves anything longer to an administrator's Disable.
const maxPause = 7 * 24 * time.Hour

// orderRoutes gives each of an operator's orders a route for the page and one for the API.
func (c *Console) orderRoutes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET /api/v1/actors": admin.Handle(c.Admin, c.describe, events.Operator),
		"POST /api/v1/sites/{target}/pause": admin.Handle(c.Admin, func(r admin.Request) (admin.Changes, error) {
			body, err := admin.Body[Pause](r.Request)
			if err != nil {
				return admin.Changes{}, err
			}
			did, err := c.pause(r.Caller.Cause(), r.PathValue("target"), body.Seconds)
			return admin.Changes{Changes: []string{did}}, err
		}, events.Operator),
		"POST /console/sites/{target}/pause": c.act(operators, func(v visit) (outcome, error) {
			duration, err := v.duration("for")
			if err != nil {
				return outcome{}, err
			}
			did, err := c.pause(v.Cause(), v.PathValue("target"), duration.Seconds())
			return done(did), err
		}),
	}
	for _, order := range []struct {
		route, does string
		give        func(context.Context, events.Cause, string) error
	}{
		{"/sites/{target}/drop", "drop the tunnel of ", c.Admin.Actors.DropTunnel},
		{"/actors/{target}/restart", "restart actor ", c.Admin.Actors.RestartActor},
		{"/calls/{target}/cancel", "cancel call ", c.Admin.Actors.CancelCall},
	} {
		routes["POST "+admin.Prefix+order.route] = admin.Handle(c.Admin, func(r admin.Request) (admin.Changes, error) {
			target := r.PathValue("target")
			return admin.Changes{Changes: []string{order.does + target}}, explained(order.give(r.Context(), r.Caller.Cause(), target))
		}, events.Operator)
		routes["POST /console"+order.route] = c.act(operators, func(v visit) (outcome, error) {
			target := v.PathValue("target")
			return done(order.does + target), order.give(v.Context(), v.Cause(), target)
		})
	}
	return routes
}

func (c *Console) pause(by events.Cause, label string, seconds int64) (did string, _ error) {
	if seconds < 0 || seconds > int64(maxPause.Seconds()) {
		return "", problem(http.StatusBadRequest, "a pause lasts at most %s; for longer, disable the site", span(maxPause))
	}
	duration := time.Duration(seconds) * time.Second
	if did = "resume site " + label; duration > 0 {
		did = "pause site " + label + " for " + span(duration)
	}
	return did, explained(c.Admin.Actors.PauseSite(by, label, duration))
}

func (c *Console) describe(r admin.Request) ([]actors.Tree, error) {
	v := visit{Request: r.Request}
	offset, err := v.number("offset")
	if err != nil {
		return nil, err
	}
	limit, err := v.number("limit")
	if err != nil {
		return nil, err
	}
	return c.Admin.Actors.Describe(r.Context(), actors.Query{Match: v.field("match"), Offset: offset, Limit: limit}), nil
}
