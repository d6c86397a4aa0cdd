package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// cost is argon2id's parameters. Each hash names its own, so they can be raised later.
type cost struct {
	memoryKiB, passes uint32
	lanes             uint8
}

var currentCost = cost{memoryKiB: 19 << 10, passes: 2, lanes: 1}

const (
	costFormat = "$argon2id$v=19$m=%d,t=%d,p=%d$"
	maxQueue   = 64
)

var errBusy = problem(http.StatusServiceUnavailable, "Too many people are signing in at once. Try again in a moment.")

// A hasher keeps hashing to half the processors, so that a flood of sign-ins leaves room for calls.
type hasher struct{ admitted, running chan struct{} }

func newHasher() *hasher {
	workers := min(max(runtime.GOMAXPROCS(0)/2, 1), 4)
	return &hasher{admitted: make(chan struct{}, workers+maxQueue), running: make(chan struct{}, workers)}
}

func (h *hasher) derive(password string, salt []byte, c cost) (string, error) {
	select {
	case h.admitted <- struct{}{}:
	default:
		return "", errBusy
	}
	h.running <- struct{}{}
	defer func() { <-h.running; <-h.admitted }()
	// Keyboards differ in how they spell an accented letter.
	key := argon2.IDKey([]byte(norm.NFKC.String(password)), salt, c.passes, c.memoryKiB, c.lanes, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(costFormat, c.memoryKiB, c.passes, c.lanes) + encode(salt) + "$" + encode(key), nil
}

func (h *hasher) hash(password string) (string, error) {
	salt := make([]byte, 16)
	rand.Read(salt)
	return h.derive(password, salt, currentCost)
}

// matches takes as long when there is no hash, so that timing does not tell who has a password.
func (h *hasher) matches(password, hash string) (bool, error) {
	var c cost
	var rest string
	if _, err := fmt.Sscanf(hash, costFormat+"%s", &c.memoryKiB, &c.passes, &c.lanes, &rest); err != nil {
		_, err := h.hash(password)
		return false, err
	}
	encoded, _, _ := strings.Cut(rest, "$")
	salt, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return false, err
	}
	derived, err := h.derive(password, salt, c)
	return equal(derived, hash), err
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
