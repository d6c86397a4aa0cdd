package node

// Anyone who is signed in may start a job and download their own answers. The grant decides which sites.
func init() {
	routesByCallers = append(routesByCallers, struct{ callers, routes []string }{
		[]string{memberSession, auditorSession, operatorSession, adminSession},
		[]string{"POST /console/jobs", "GET /console/jobs/{id}/answers.csv"},
	})
}
