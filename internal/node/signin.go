package node

import "net/http"

// SignIn is how people sign in.
type SignIn struct{}

type signInState struct{}

func (n *Node) signInRoutes() (map[string]http.Handler, error) { return map[string]http.Handler{}, nil }

// challenge is what a 401 from /mcp adds to its WWW-Authenticate header.
func (n *Node) challenge() string { return "" }

// SignInLink returns a link that opens the console as a person, once.
func (n *Node) SignInLink(string) (string, error) { return n.URL + "/console/", nil }
