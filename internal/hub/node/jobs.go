package node

import "net/http"

func (n *Node) jobRoutes() map[string]http.Handler { return n.Admin.JobAndToolRoutes() }
