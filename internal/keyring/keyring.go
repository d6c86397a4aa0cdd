// Package keyring keeps the hub's keys in a folder: the root key, which may be
// moved offline, and the working keys that it certifies.
package keyring

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"sitehub/internal/atomicfile"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

// The files of a key folder.
const (
	RootFile    = "root.key"
	PublicFile  = "root.pub"
	WorkingFile = "working.json"
)

// Keys is one numbered set of working keys.
type Keys struct {
	Number      int                `json:"number"`
	Certificate string             `json:"certificate"`
	Statement   ed25519.PrivateKey `json:"statementKey"`
	Seal        ed25519.PrivateKey `json:"sealKey"`
	Node        ed25519.PrivateKey `json:"nodeKey"`
	// Secret keys the hub's own MACs. Rotation keeps it, so that session ids
	// and the digests in call events keep their meaning.
	Secret []byte `json:"secret"`

	macs sync.Pool // of HMACs under Secret, since keying one costs more than using it
}

// Ring is an open key folder.
type Ring struct {
	Dir     string
	Root    ed25519.PublicKey
	HubID   string
	current atomic.Pointer[Keys]
}

// Exists reports whether dir holds a hub's keys.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, WorkingFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Create makes a root key and the first working keys, unless a node that shares dir just has.
func Create(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	defer lock.Close()
	if err := lock.Lock(); err != nil || Exists(dir) {
		return err
	}
	root, err := ReadOrCreatePrivate(filepath.Join(dir, RootFile))
	if err != nil {
		return err
	}
	if err := writePublic(filepath.Join(dir, PublicFile), Public(root)); err != nil {
		return err
	}
	secret := make([]byte, sha256.Size)
	rand.Read(secret)
	return writeKeys(dir, root, 1, secret)
}

func writeKeys(dir string, root ed25519.PrivateKey, number int, secret []byte) error {
	keys := Keys{Number: number, Statement: NewKey(), Seal: NewKey(), Node: NewKey(), Secret: secret}
	var err error
	keys.Certificate, err = statement.Certificate{
		Number: number, IssuedAt: statement.DateOf(time.Now()),
		Statement: Public(keys.Statement), Seal: Public(keys.Seal), Node: Public(keys.Node),
	}.Sign(root)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(dir, WorkingFile), rawjson.Indent(rawjson.Encode(&keys)), 0o600)
}

// Open reads a key folder. It does not need the root's private half.
func Open(dir string) (*Ring, error) {
	root, err := ReadPublic(filepath.Join(dir, PublicFile))
	if err != nil {
		return nil, err
	}
	ring := &Ring{Dir: dir, Root: root, HubID: statement.HubID(root)}
	keys, err := ring.Read()
	if err != nil {
		return nil, err
	}
	ring.Use(keys)
	return ring, nil
}

// Read returns the working keys that are in the folder now.
func (r *Ring) Read() (*Keys, error) {
	path := filepath.Join(r.Dir, WorkingFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return r.parseKeys(path, data)
}

// Parse is Open for the contents of a PublicFile and a WorkingFile that are in no folder.
func Parse(public, working []byte) (*Ring, error) {
	root, err := parsePEM[ed25519.PublicKey](PublicFile, public, "public", x509.ParsePKIXPublicKey)
	if err != nil {
		return nil, err
	}
	ring := &Ring{Root: root, HubID: statement.HubID(root)}
	keys, err := ring.parseKeys(WorkingFile, working)
	if err != nil {
		return nil, err
	}
	ring.Use(keys)
	return ring, nil
}

func (r *Ring) parseKeys(path string, data []byte) (*Keys, error) {
	keys, err := rawjson.Decode[Keys](data)
	if err != nil || len(keys.Statement) != ed25519.PrivateKeySize || len(keys.Seal) != ed25519.PrivateKeySize || len(keys.Node) != ed25519.PrivateKeySize || len(keys.Secret) != sha256.Size {
		return nil, fmt.Errorf("%s is damaged; restore it from a backup", path)
	}
	certificate, err := statement.VerifyCertificate(keys.Certificate, r.Root)
	if err != nil || !certificate.Statement.Equal(Public(keys.Statement)) || !certificate.Seal.Equal(Public(keys.Seal)) {
		return nil, fmt.Errorf("the keys in %s are not certified by the %s beside it", path, PublicFile)
	}
	return &keys, nil
}

// Use makes keys the Current ones.
func (r *Ring) Use(keys *Keys) { r.current.Store(keys) }

// Current returns the working keys in use.
func (r *Ring) Current() *Keys { return r.current.Load() }

// Rotate writes the next working keys to the folder.
func (r *Ring) Rotate(root ed25519.PrivateKey) error {
	if !r.Root.Equal(Public(root)) {
		return errors.New("that is not this hub's root key")
	}
	return writeKeys(r.Dir, root, r.Current().Number+1, r.Current().Secret)
}

// MAC is a keyed hash of data that is good for one purpose only.
func (r *Ring) MAC(purpose string, data []byte) string {
	keys := r.Current()
	mac, isKeyed := keys.macs.Get().(hash.Hash)
	if !isKeyed {
		mac = hmac.New(sha256.New, keys.Secret)
	}
	defer keys.macs.Put(mac)
	mac.Reset()
	scratch := append(make([]byte, 0, 64), purpose...)
	mac.Write(append(scratch, 0))
	mac.Write(data)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(scratch[:0])[:16])
}

// Wrap returns text in a form that a client can hand back but not alter.
func (r *Ring) Wrap(purpose, text string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(text)) + "." + r.MAC(purpose, []byte(text))
}

// Unwrap returns the text that Wrap was given, and whether it was given it for this purpose.
func (r *Ring) Unwrap(purpose, wrapped string) (string, bool) {
	encoded, mac, _ := strings.Cut(wrapped, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || !hmac.Equal([]byte(mac), []byte(r.MAC(purpose, text))) {
		return "", false
	}
	return string(text), true
}
