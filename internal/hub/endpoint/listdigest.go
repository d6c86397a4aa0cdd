package endpoint

import (
	"crypto/sha256"
	"sync"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// A listDigest stands for a list of site tools, so that a stream can tell that its list has changed.
type listDigest [sha256.Size]byte

// listDigests works out the digest of each list once, however many streams watch it.
type listDigests struct {
	mu      sync.Mutex
	version uint64 // the state's ToolsVersion
	byList  map[listKey]func() listDigest
}

type listKey struct {
	tools  *ledger.Tools
	access events.Access
}

// digestOfList returns the digest of the site tools that a caller is shown.
func (e *Endpoint) digestOfList(caller projections.Caller) listDigest {
	digest := ledger.Get(e.Ledger, func(s *projections.State) func() listDigest {
		return e.digests.of(s.ToolsVersion(), listKey{e.Ledger.Tools(s, caller.Person.ID), caller.Access})
	})
	return digest() // A list can be megabytes long, so it is hashed outside the state's lock.
}

func (d *listDigests) of(version uint64, key listKey) func() listDigest {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byList == nil || d.version != version {
		d.version = version
		d.byList = map[listKey]func() listDigest{}
	}
	if d.byList[key] == nil {
		d.byList[key] = sync.OnceValue(key.digest)
	}
	return d.byList[key]
}

func (k listKey) digest() listDigest {
	hash := sha256.New()
	for _, definition := range k.tools.Listings(k.access) {
		hash.Write(definition)
	}
	return listDigest(hash.Sum(nil))
}
