package rig

import (
	"net/http"
	"strconv"
	"strings"

	"sitehub/internal/hubhttp"
)

// Get returns the body of a page that takes the admin token.
func (h *Hub) Get(path string) ([]byte, error) {
	client := &hubhttp.Client{URL: h.URL, Token: h.AdminToken(), HTTP: http.DefaultClient}
	return client.Do(h.T.Context(), http.MethodGet, path, nil)
}

// Metrics returns the hub's metrics by series, such as sitehub_tunnels or name{label="value"}.
func (h *Hub) Metrics() map[string]float64 {
	h.T.Helper()
	page, err := h.Get("/metrics")
	if err != nil {
		h.T.Fatal(err)
	}
	metrics := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			if metrics[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64); err != nil {
				h.T.Fatal(err)
			}
		}
	}
	return metrics
}

// LiveHeap collects the hub's garbage and returns the bytes that are left.
func (h *Hub) LiveHeap() float64 {
	h.T.Helper()
	for range 2 { // the second empties the pools
		if _, err := h.Get("/debug/pprof/heap?gc=1"); err != nil {
			h.T.Fatal(err)
		}
	}
	return h.Metrics()["go_memstats_heap_alloc_bytes"]
}
