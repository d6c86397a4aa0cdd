package node

import (
	"net/http"

	"sitehub/internal/hub/console"
)

func (n *Node) consoleRoutes() map[string]http.Handler {
	return console.New(n.ctx, &n.tasks, console.Config{Admin: n.Admin, Auth: n.signIn.service, URL: n.URL}).Routes()
}
