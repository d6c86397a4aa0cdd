// Package tunnel is the wire format between a site's connector and the hub.
// docs/tunnel-protocol.md describes it for other implementations.
package tunnel

import "sitehub/internal/rawjson"

// A Message is the JSON header of something sent through a tunnel. Some kinds
// come with a payload, which travels as raw bytes.
type Message interface{ kind() kind }

// kind is a frame's first byte. The numbers are part of the protocol.
type kind byte

const (
	kindMore      kind = 0 // a later chunk of a message
	kindHello     kind = 1
	kindChallenge kind = 2
	kindProof     kind = 3
	kindWelcome   kind = 4
	kindGoodbye   kind = 5
	kindPing      kind = 6
	kindPong      kind = 7
	kindReport    kind = 8
	kindReported  kind = 9
	kindStep      kind = 10
	kindProgress  kind = 11
	kindQuestion  kind = 12
	kindAnswer    kind = 13
	kindInquiry   kind = 14
	kindReceipt   kind = 15
	kindLogged    kind = 16
	kindKeys      kind = 17
	kindHealth    kind = 18
	kindRotateKey kind = 19
	kindKeyProof  kind = 20
	kindRenewal   kind = 21
)

var decoders = map[kind]func([]byte) (Message, error){
	kindHello: decode[Hello], kindChallenge: decode[challenge], kindProof: decode[proof],
	kindWelcome: decode[Welcome], kindGoodbye: decode[goodbye], kindPing: decode[Ping], kindPong: decode[Pong], kindKeys: decode[Keys],
	kindReport: decode[Report], kindReported: decode[Reported], kindHealth: decode[Health],
	kindStep: decode[Step], kindProgress: decode[Progress], kindQuestion: decode[Question], kindAnswer: decode[Answer],
	kindInquiry: decode[Inquiry], kindReceipt: decode[Receipt], kindLogged: decode[Logged],
	kindRotateKey: decode[RotateKey], kindKeyProof: decode[KeyProof], kindRenewal: decode[Renewal],
}

func decode[M Message](header []byte) (Message, error) { return rawjson.Decode[M](header) }

// Welcome tells the site that its tunnel is logged, and asks for a Report.
type Welcome struct {
	Toolset string `json:"toolset,omitzero"` // that the hub holds for the site
}

// goodbye is the last message of the side that closes.
type goodbye struct {
	Reason string `json:"reason"`
	// KeyUnknown says that the hub refused the handshake for the site's key.
	KeyUnknown bool `json:"keyUnknown,omitzero"`
}

// Ping is the hub's keep-alive.
type Ping struct {
	Time       int64  `json:"time"` // the hub's clock in Unix milliseconds
	Checkpoint string `json:"checkpoint,omitzero"`
	// Spread is the milliseconds over which the node's sites should spread their attempts once they have lost it.
	Spread int64 `json:"spread,omitzero"`
}

// Pong answers a Ping.
type Pong struct {
	Time int64 `json:"time"` // as in the Ping
}

// Keys tells the site of new working keys, before any statement signed with them.
type Keys struct {
	Certificate string `json:"certificate"`
}

// Step carries a statement. Its payload is a call's arguments, or the
// person's reply to a question.
type Step struct {
	Call      string `json:"call"`
	Statement string `json:"statement"`
}

// Progress has the params of an MCP progress notice as its payload.
type Progress struct {
	Call string `json:"call"`
}

// Question has the params of an MCP elicitation as its payload.
type Question struct {
	Call    string `json:"call"`
	Number  int    `json:"number"`
	Started bool   `json:"started,omitzero"` // the tool is already running
}

// Answer ends a call. Unless it holds a refusal, its payload is the tool's result.
type Answer struct {
	Call    string   `json:"call"`
	Refusal *Refusal `json:"refusal,omitzero"`
	Receipt string   `json:"receipt,omitzero"`
}

// Refusal is why a site has no result for a call.
type Refusal struct {
	Cause      Cause  `json:"cause"`
	Message    string `json:"message"`
	Detail     string `json:"detail,omitzero"` // the server's own words, which the hub does not log
	MayHaveRun bool   `json:"mayHaveRun,omitzero"`
	// ServerError is set if the server answered with a JSON-RPC error. The hub does not log it either.
	ServerError *ServerError `json:"serverError,omitzero"`
}

// ServerError is a JSON-RPC error as a site's server sent it.
type ServerError struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Data    rawjson.Value `json:"data,omitzero"`
}

const (
	maxErrorMessage = 2000
	maxErrorData    = 16 << 10
	maxErrorDepth   = 64
)

// Bounded returns the error within the tunnel's limits. A note stands in for data that is past them.
func (e ServerError) Bounded() *ServerError {
	e.Message = rawjson.Prefix(e.Message, maxErrorMessage)
	if len(e.Data) > 0 && (len(e.Data) > maxErrorData || rawjson.Depth(e.Data) > maxErrorDepth || !e.Data.IsValid()) {
		e.Data = rawjson.String("The data was left out: it is past 16 KiB, nested more than 64 deep, or not valid JSON.")
	}
	return &e
}

// Cause classes a Refusal. The hub, not the site, turns it into a code.
type Cause string

// The causes of a Refusal. The hub treats one that it does not know as CauseRefused.
const (
	CauseRefused   Cause = "refused"   // a switch, a limit or the statement itself
	CauseDenied    Cause = "denied"    // who the caller is
	CauseInvalid   Cause = "invalid"   // the server rejected the arguments
	CauseOverran   Cause = "overran"   // the deadline passed
	CauseFailed    Cause = "failed"    // the server is down or its answer unusable
	CauseMustAsk   Cause = "must_ask"  // the person has to be asked and cannot be
	CauseDeclined  Cause = "declined"  // the person said no
	CauseCancelled Cause = "cancelled" // the hub or the person cancelled
)

// Inquiry asks for the Receipt of a call whose answer never came.
type Inquiry struct {
	Call   string `json:"call"`
	Nonce  string `json:"nonce"`  // of the tunnel that it was sent on
	SentAt int64  `json:"sentAt"` // its statement's iat in Unix milliseconds
}

// Receipt carries a receipt that no Answer delivered.
type Receipt struct {
	Receipt string `json:"receipt"`
}

// Logged tells the site that a call's receipt is durable at the hub.
type Logged struct {
	Call string `json:"call"`
}

func (Hello) kind() kind     { return kindHello }
func (challenge) kind() kind { return kindChallenge }
func (proof) kind() kind     { return kindProof }
func (Welcome) kind() kind   { return kindWelcome }
func (goodbye) kind() kind   { return kindGoodbye }
func (Ping) kind() kind      { return kindPing }
func (Pong) kind() kind      { return kindPong }
func (Keys) kind() kind      { return kindKeys }
func (Report) kind() kind    { return kindReport }
func (Health) kind() kind    { return kindHealth }
func (Reported) kind() kind  { return kindReported }
func (Step) kind() kind      { return kindStep }
func (Progress) kind() kind  { return kindProgress }
func (Question) kind() kind  { return kindQuestion }
func (Answer) kind() kind    { return kindAnswer }
func (Inquiry) kind() kind   { return kindInquiry }
func (Receipt) kind() kind   { return kindReceipt }
func (Logged) kind() kind    { return kindLogged }
func (RotateKey) kind() kind { return kindRotateKey }
func (KeyProof) kind() kind  { return kindKeyProof }
