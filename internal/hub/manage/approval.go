package manage

import (
	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// ShortID is how much of a definition's id is shown, and the least that names one.
const ShortID = 12

// SetApproval approves the definition whose id starts with id, or revokes its
// approval. It is a decision for the catalog stream. It goes by id and not by
// name, so that a site cannot swap a definition after it has been read.
func SetApproval(id string, approved bool) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		found := s.ToolsWithID(projections.Key(id))
		switch {
		case len(projections.Key(id)) < ShortID || len(found) == 0:
			return nil, refuse(NotFound, "there is no definition with the id %.100q; `hub tools show TOOL` gives the ids", id)
		case len(found) > 1:
			return nil, invalid("the ids of %d definitions start with %s; give the whole id, as `hub tools show TOOL --json` does", len(found), id)
		case s.Approved(found[0]) == approved:
			return nil, nil
		case approved:
			return []events.Body{events.ToolApproved{Tool: found[0].Name(), ToolsetEntry: found[0].ToolsetEntry}}, nil
		}
		return []events.Body{events.ToolApprovalRevoked{Tool: found[0].Name(), ToolsetEntry: found[0].ToolsetEntry}}, nil
	}
}
