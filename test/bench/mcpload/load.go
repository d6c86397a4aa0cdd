package main

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// loadCommand prints one report, and fails if any call did.
func loadCommand(args []string) error {
	options, err := parseLoadOptions(args)
	if err != nil {
		return err
	}
	rep, err := runLoad(options)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode(rep); err != nil {
		return err
	}
	if rep.Errors > 0 {
		return fmt.Errorf("%d calls failed, such as: %s", rep.Errors, rep.SampleError)
	}
	return nil
}

// runLoad opens the sessions and then measures, so handshakes are not counted.
func runLoad(o *loadOptions) (*report, error) {
	sessions := make([]*session, o.workers)
	for i := range sessions {
		s, err := openSession(o.endpoint, o.token)
		if err != nil {
			return nil, err
		}
		defer s.close()
		sessions[i] = s
	}

	start := time.Now()
	tallies := callUntil(start.Add(o.duration), sessions, o)
	elapsed := time.Since(start)
	return newReport(tallies, elapsed), nil
}

// callUntil has every session call the tool back to back until the deadline
// or the call limit, and returns a tally for each.
func callUntil(deadline time.Time, sessions []*session, o *loadOptions) []tally {
	tallies := make([]tally, len(sessions))
	var started atomic.Int64
	var workers sync.WaitGroup
	for i, s := range sessions {
		workers.Go(func() {
			for {
				n := started.Add(1)
				begin := time.Now()
				if n > o.maxCalls || begin.After(deadline) {
					return
				}
				err := s.callTool(o.params.forCall(n))
				tallies[i].record(time.Since(begin), err)
			}
		})
	}
	workers.Wait()
	return tallies
}
