package node

import "net/http"

// startJobs runs once the node's run is logged.
func (n *Node) startJobs() error { return nil }

func (n *Node) jobRoutes() map[string]http.Handler { return nil }
