package node

import (
	"maps"
	"net/http"

	"sitehub/internal/hub/console"
)

func (n *Node) consoleRoutes() map[string]http.Handler {
	pages := console.New(n.ctx, &n.tasks, console.Config{Admin: n.Admin, Auth: n.signIn.service, URL: n.URL})
	routes := pages.Routes()
	maps.Copy(routes, pages.WebhookRoutes())
	maps.Copy(routes, pages.JobRoutes(n.endpoint.StartJob))
	maps.Copy(routes, pages.RolloutRoutes())
	maps.Copy(routes, pages.ApprovalRoutes())
	return routes
}
