package manage

import (
	"sitehub/events"
	"sitehub/projections"
)

// ReloadKeys puts the working keys in the key folder into use. Their
// certificate is logged first, so nothing is signed that an auditor cannot check.
func (h *Hub) ReloadKeys(by events.Cause) (Changes, error) {
	keys, err := h.Keys.Read()
	if err != nil {
		return Changes{}, refuse(Conflict, "%v", err)
	}
	changes, err := h.Change(events.Directory, by, func(s *projections.State) ([]events.Body, error) {
		switch {
		case keys.Number < s.KeyNumber:
			return nil, refuse(Conflict, "%s has working keys number %d, but the hub has moved on to number %d; copy the newer working.json there",
				h.Keys.Dir, keys.Number, s.KeyNumber)
		case keys.Number == s.KeyNumber:
			return nil, nil
		}
		return []events.Body{events.KeysCertified{Number: keys.Number, Certificate: keys.Certificate}}, nil
	})
	if err == nil {
		h.Keys.Use(keys)
	}
	return changes, err
}
