package calllog

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"sitehub/internal/rawjson"
)

// MaxShown is how much of a call's arguments is logged, or shown in a question.
const MaxShown = 4 << 10

var (
	secretWords = []string{"password", "passphrase", "secret", "token", "credential", "authorization", "apikey", "privatekey"}
	separators  = strings.NewReplacer("_", "", "-", "", " ", "", ".", "")
	// PIN counts only as a word of its own, in any of the usual spellings: not in "mapping".
	pinWord = regexp.MustCompile(`((^|[^A-Za-z])pin|Pin)s?([^a-z]|$)|(^|[^A-Z])PIN(s|S)?([^A-Z]|[A-Z][a-z]|$)`)
)

func isSecret(name string) bool {
	folded := separators.Replace(strings.ToLower(name))
	for _, word := range secretWords {
		if strings.Contains(folded, word) {
			return true
		}
	}
	return strings.Contains(folded, "pin") && pinWord.MatchString(name)
}

// Mask returns the first MaxShown bytes of valid JSON with the values of
// secret-sounding members hidden, and whether there was more.
func Mask(arguments rawjson.Value) (text string, cut bool) {
	masked := mask(arguments, MaxShown)
	return rawjson.Prefix(string(masked), MaxShown), len(masked) > MaxShown
}

// MaskWhole is Mask with nothing cut.
func MaskWhole(arguments rawjson.Value) rawjson.Value { return mask(arguments, math.MaxInt-1) }

func mask(arguments rawjson.Value, limit int) []byte {
	m := masker{decoder: rawjson.NewDecoder(arguments), limit: limit, out: make([]byte, 0, min(len(arguments), limit))}
	defer m.decoder.Release()
	m.value()
	return m.out
}

// MaskForQuestion is Mask for a person who is to confirm a call. If it must cut, it puts the
// shortest members first, so that the text of a file does not hide its path.
func MaskForQuestion(arguments rawjson.Value) (text string, cut bool) {
	text, cut = Mask(arguments)
	if !cut {
		return text, false
	}
	members, err := rawjson.ParseObject(arguments)
	if err != nil {
		return text, true
	}
	size := func(member rawjson.Member) int { return len(member.Name) + len(member.Value) }
	slices.SortStableFunc(members, func(a, b rawjson.Member) int { return cmp.Compare(size(a), size(b)) })
	return Mask(members.JSON())
}

type masker struct {
	limit   int // it stops once it has more bytes than this
	decoder *rawjson.Decoder
	out     []byte
}

// value copies one value, and reports whether to go on.
func (m *masker) value() bool {
	open := m.decoder.PeekKind()
	if open != '{' && open != '[' {
		_, more := m.scalar()
		return more
	}
	_, _ = m.decoder.ReadToken() // the one just peeked at
	m.out = append(m.out, byte(open))
	for first := true; m.decoder.PeekKind() != '}' && m.decoder.PeekKind() != ']'; first = false {
		if !first {
			m.out = append(m.out, ',')
		}
		if open == '{' && !m.member() || open == '[' && !m.value() {
			return false
		}
	}
	end, err := m.decoder.ReadToken()
	m.out = append(m.out, byte(end.Kind()))
	return err == nil && len(m.out) <= m.limit
}

func (m *masker) member() bool {
	quoted, more := m.scalar()
	if !more {
		return false
	}
	m.out = append(m.out, ':')
	if name, _ := rawjson.Text(quoted); isSecret(name) {
		m.out = append(m.out, `"[masked]"`...)
		return m.decoder.SkipValue() == nil
	}
	return m.value()
}

func (m *masker) scalar() (rawjson.Value, bool) {
	value, err := m.decoder.ReadValue()
	m.out = append(m.out, value[:min(len(value), m.limit+1)]...)
	return value, err == nil && len(m.out) <= m.limit
}
