package index

// A Row is a block's own columns joined to one of its shards, as a SQL store reads them.
type Row struct {
	Block
	Shard   *int // nil if the block has none of the shards that were asked for
	Entries []byte
}

// Columns returns where to scan a row: after, through, events, earliest, latest, shard, entries.
func (r *Row) Columns() []any {
	return []any{&r.After, &r.Through, &r.Events, &r.Earliest, &r.Latest, &r.Shard, &r.Entries}
}

// AddTo joins the row to the blocks of the rows before it. Those of one block must come together.
func (r *Row) AddTo(blocks []Block) []Block {
	if len(blocks) == 0 || blocks[len(blocks)-1].Through != r.Through {
		blocks = append(blocks, r.Block)
	}
	if r.Shard != nil {
		shards := &blocks[len(blocks)-1].Shards
		shards[*r.Shard] = append(shards[*r.Shard], r.Entries...) // so that no row can stand in for another
	}
	return blocks
}
