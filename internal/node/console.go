package node

import "net/http"

func (n *Node) consoleRoutes() map[string]http.Handler { return nil }
