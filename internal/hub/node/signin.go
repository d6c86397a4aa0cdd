package node

import (
	"net/http"

	"sitehub/events"
	"sitehub/internal/hub/auth"
)

// SignIn is how people sign in.
type SignIn = auth.Options

type signInState struct{ service *auth.Service }

func (n *Node) origin() auth.Origin { return auth.Origin{URL: n.URL, AnyLoopback: n.LocalOnly} }

func (n *Node) signInRoutes() (map[string]http.Handler, error) {
	n.signIn.service = auth.New(auth.Config{
		Options: n.SignIn, Origin: n.origin(), Ledger: n.ledger, Keys: n.keys, Admin: n.Admin, ClientAddress: n.clientAddress, Logger: n.Logger,
	})
	return n.signIn.service.Routes(), nil
}

// challenge is what a 401 from /mcp adds to its WWW-Authenticate header.
func (n *Node) challenge() func(*http.Request) string { return n.origin().Challenge }

// SignInLink returns a link that opens the console as a person, once.
func (n *Node) SignInLink(person string) (string, error) {
	link, err := n.signIn.service.SignInLink(events.ByHub(n.run), person)
	return link.URL, err
}
