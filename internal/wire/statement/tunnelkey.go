package statement

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"strconv"

	"github.com/lestrrat-go/jwx/v2/jwa"
)

// A TunnelKey is the secret that the two ends of one tunnel have agreed.
// It stands in for the statement key in plain reads, at a small part of the cost.
type TunnelKey []byte

// ErrNeedsSignature is returned for a statement that is signed with a tunnel key, and is not a plain read.
var ErrNeedsSignature = errors.New("only a plain read may be signed with the tunnel key")

// IsPlainRead reports whether s starts a read and vouches for nobody's consent. A cancel is
// not one: it is matched to its call by id, and so could stop a write.
func (s *Statement) IsPlainRead() bool {
	consent := s.Rollout != "" || s.ConfirmedBy != "" || s.Approval != "" || s.Approver != "" || s.ApproverName != ""
	return s.Kind == KindCall && s.Class == Read && !consent
}

// Sign returns s as an HS256 JWT. keyNumber is that of the working keys under which k was agreed.
func (k TunnelKey) Sign(keyNumber int, s *Statement) string {
	token := unsigned(header{jwa.HS256, strconv.Itoa(keyNumber), typeStatement}, s)
	return withSignature(token, k.mac(token))
}

func (k TunnelKey) mac(content []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write(content)
	return mac.Sum(nil)
}

func (t compact) signedWithTunnelKey(key TunnelKey) bool {
	return t.Algorithm == jwa.HS256 && len(key) > 0 && hmac.Equal(t.signature, key.mac(t.content))
}
