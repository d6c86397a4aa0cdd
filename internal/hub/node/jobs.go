package node

import "net/http"

// startJobs runs once the node's run is logged.
func (n *Node) startJobs() error {
	n.actors.KeepJobs(n.draining.Load)
	return nil
}

func (n *Node) jobRoutes() map[string]http.Handler { return n.Admin.JobAndToolRoutes() }
