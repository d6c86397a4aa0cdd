package admin

import "sitehub/internal/hub/erasure"

func (a *Admin) erase(r Request) (erasure.Result, error) {
	order, err := Body[erasure.Order](r.Request)
	if err != nil {
		return erasure.Result{}, err
	}
	return a.Erasures.Erase(r.Context(), r.Caller.Cause(), order)
}
