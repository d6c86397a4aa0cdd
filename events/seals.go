package events

// Sealed is the event of the seals stream: a signed Merkle checkpoint over all
// the events before it, one leaf per header.
type Sealed struct {
	fact
	Checkpoint string `json:"checkpoint"` // a signed note
	Count      int64  `json:"count"`
	// Frontier holds the roots of the tree's complete subtrees, largest first,
	// and Stream and Revision name the last leaf: all that the next seal needs.
	Frontier []Hash `json:"frontier"`
	Stream   string `json:"stream"`
	Revision int64  `json:"revision"`
}
