package auth

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A registration is carried, signed, in the client id. Anyone may register,
// so the hub stores nothing for it, and there is nothing to fill up.
type registration struct {
	Nonce     string   `json:"i"`
	Name      string   `json:"n"`
	Redirects []string `json:"r"`
	HasSecret bool     `json:"s,omitzero"`
}

const registrationPurpose = "client id"

// registered is RFC 7591's answer.
type registered struct {
	client
	ID            string   `json:"client_id"`
	IssuedAt      int64    `json:"client_id_issued_at"`
	Secret        string   `json:"client_secret,omitzero"`
	SecretExpires *int     `json:"client_secret_expires_at,omitzero"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

func (s *Service) register(r *http.Request) (registered, error) {
	if !s.registerPace.allow(s.network(r)) {
		return registered{}, errSlowDown
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return registered{}, refuse("invalid_client_metadata", fmt.Sprintf("the request ended early, or is past the limit of %d KiB", maxBody>>10))
	}
	c, err := rawjson.Decode[client](body)
	if err != nil {
		return registered{}, refuse("invalid_client_metadata", "the request is not a JSON object of client metadata")
	}
	if err := c.checkRedirects(); err != nil {
		return registered{}, refuse("invalid_redirect_uri", err.Error())
	}
	if c.Name, c.AuthMethod = c.displayName(), cmp.Or(c.AuthMethod, publicClient); !slices.Contains(authMethods, c.AuthMethod) {
		return registered{}, refuse("invalid_client_metadata", "token_endpoint_auth_method must be one of "+strings.Join(authMethods, ", "))
	}
	kept := registration{manage.NewID(), c.Name, c.Redirects, c.AuthMethod != publicClient}
	answer := registered{
		client: c, ID: s.config.Keys.Wrap(registrationPurpose, string(rawjson.Encode(kept))), IssuedAt: time.Now().Unix(),
		GrantTypes: grantTypes, ResponseTypes: []string{"code"},
	}
	if kept.HasSecret {
		answer.Secret, answer.SecretExpires = s.clientSecret(answer.ID), new(0) // never
	}
	return answer, nil
}

func (s *Service) clientSecret(id string) string {
	return s.config.Keys.MAC("client secret", []byte(id))
}

func (s *Service) registration(id string) (registration, bool) {
	return unwrap[registration](s, registrationPurpose, id)
}

// unwrap returns a value that this hub signed for a purpose.
func unwrap[T any](s *Service, purpose, wrapped string) (T, bool) {
	text, signed := s.config.Keys.Unwrap(purpose, wrapped)
	value, err := rawjson.Decode[T]([]byte(text))
	return value, signed && err == nil
}

// authenticateClient reads the form of a request for or about tokens, and returns the hash of its client's id.
func (s *Service) authenticateClient(r *http.Request) (events.Hash, error) {
	if r.ParseForm() != nil || len(r.PostForm) == 0 {
		return events.Hash{}, refuse("invalid_request", fmt.Sprintf("send an application/x-www-form-urlencoded body of at most %d KiB", maxBody>>10))
	} else if failure := checkSingle(r.PostForm); failure != nil {
		return events.Hash{}, failure
	}
	id, secret := r.PostForm.Get("client_id"), r.PostForm.Get("client_secret")
	if user, password, basic := r.BasicAuth(); basic {
		id, _ = url.QueryUnescape(user) // a broken one is empty, and refused below
		secret = password
	}
	if kept, known := s.registration(id); !known && !isDocumentID(id) || kept.HasSecret && !equal(secret, s.clientSecret(id)) {
		return events.Hash{}, &refusal{"invalid_client", "the client id is unknown, or its secret is wrong", http.StatusUnauthorized}
	}
	return projections.HashSecret(id), nil
}

// checkSingle refuses a parameter given twice, which two readers might take differently.
func checkSingle(form url.Values) *refusal {
	for name, values := range form {
		if len(values) > 1 && name != "resource" {
			return refuse("invalid_request", "a parameter is given more than once")
		}
	}
	return nil
}
