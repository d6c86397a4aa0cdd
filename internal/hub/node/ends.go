package node

import (
	"time"

	"sitehub/events"
)

const logEndsInterval = time.Second

func (n *Node) logEnds() {
	if err := n.ledger.LogEnds(events.ByHub(n.run)); err != nil { // the access has ended all the same
		n.Logger.Debug("an end of access could not be logged yet", "error", err)
	}
}
