package admin

import (
	"context"

	"sitehub/events"
	"sitehub/internal/hub/erasure"
)

// Erase takes the arguments of calls out of the log.
func (a *Admin) Erase(ctx context.Context, by events.Cause, order erasure.Order) (erasure.Result, error) {
	service := erasure.Service{Ledger: a.Ledger, Keys: a.Keys}
	return service.Erase(ctx, by, order)
}

func (a *Admin) erase(r Request) (erasure.Result, error) {
	order, err := Body[erasure.Order](r.Request)
	if err != nil {
		return erasure.Result{}, err
	}
	return a.Erase(r.Context(), r.Caller.Cause(), order)
}
