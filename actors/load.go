package actors

// Load is what one node holds at a moment.
type Load struct {
	Tunnels                      int
	CallsInFlight, BytesInFlight int64
}

// Load asks no actor, so it answers even when they are stuck.
func (s *System) Load() Load {
	s.mu.Lock()
	defer s.mu.Unlock()
	load := Load{Tunnels: len(s.links), BytesInFlight: s.budget.used.Load()}
	for _, site := range s.sites {
		load.CallsInFlight += site.calls.Load()
	}
	return load
}
