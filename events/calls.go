package events

import "time"

// Outcome is how a call ended.
type Outcome string

// The outcomes, as a tag answer spells them.
const (
	Done         Outcome = "done"
	ToolError    Outcome = "error"
	NotPermitted Outcome = "not permitted"
	Refused      Outcome = "refused"
	Failed       Outcome = "failed"
)

// Code classes a refusal.
type Code string

// The codes of refusals.
const (
	NotFound              Code = "not_found"
	ValidationFailed      Code = "validation_failed"
	OperationRefused      Code = "operation_refused"
	PermissionDenied      Code = "permission_denied"
	InternalError         Code = "internal_error"
	ConfirmationDeclined  Code = "confirmation_declined"
	ConfirmationCancelled Code = "confirmation_cancelled"
)

// DeliveryFailure is why an answer did not reach its assistant.
type DeliveryFailure string

// The failures of delivery.
const (
	ReaderLeft    DeliveryFailure = "disconnected"
	ReaderStalled DeliveryFailure = "stalled"
)

// Words says the failure for a person.
func (f DeliveryFailure) Words() string {
	if f == ReaderStalled {
		return "the assistant stopped reading"
	}
	return "the assistant had gone"
}

// Call says who called what. Every event of a call repeats it, so each can be
// found by person, site or tool.
type Call struct {
	ID     string `json:"call"`
	Parent string `json:"parent,omitzero"` // the tag call or job that it is part of
	Person Ref    `json:"person"`
	Site   Ref    `json:"site,omitzero"` // without an id if no site had the label
	Tool   string `json:"tool"`
}

// Request is what was asked and what it was judged by.
type Request struct {
	Role              string `json:"role,omitzero"`
	Access            Access `json:"access"`
	Tag               string `json:"tag,omitzero"`
	Class             string `json:"class,omitzero"` // read or write
	Definition        string `json:"definition,omitzero"`
	Ruling            Ruling `json:"ruling,omitzero"`
	DirectoryRevision int64  `json:"directoryRevision"`
	Arguments         string `json:"arguments"` // masked, and at most 4 KiB
	ArgumentsCut      bool   `json:"argumentsCut,omitzero"`
	ArgumentsBytes    int    `json:"argumentsBytes"`
	ArgumentsMAC      string `json:"argumentsMac"`
	// TimeoutSeconds, if set, is how long each site was given, in place of siteAnswerSeconds.
	TimeoutSeconds int `json:"timeoutSeconds,omitzero"`
	// Approval is the one that let the call through, or the request for one that it waits for.
	Approval Approval `json:"approval,omitzero"`
}

// Sent ties a write's logged arguments to its receipt.
type Sent struct {
	Digest string `json:"digest"` // salted, as the receipt is to have it
	// Salt is logged only if the request shows the arguments whole. Spaced is then their
	// exact text, if it has white space that the request leaves out.
	Salt   string `json:"salt,omitzero"`
	Spaced string `json:"spaced,omitzero"`
}

// The events of the calls and call streams. An answer itself is never logged.
type (
	// CallStarted is durable before a call that may change something is sent.
	CallStarted struct {
		fact
		Call
		Request Request `json:"request"`
		Run     string  `json:"run"`
		Nonce   string  `json:"nonce"`
		Journal string  `json:"journal"`
		SentAt  int64   `json:"sentAt"` // the statement's iat in Unix milliseconds
		Sent    Sent    `json:"sent,omitzero"`
	}
	// CallConfirmed is durable before a person's reply to a question is sent.
	CallConfirmed struct {
		fact
		Call
		Question int    `json:"question"`
		Action   string `json:"action"` // accept, decline or cancel
	}
	// CallFinished is durable before the assistant is answered.
	CallFinished struct {
		fact
		Call
		Request      Request `json:"request,omitzero"` // unless a CallStarted has it
		Outcome      Outcome `json:"outcome"`
		Code         Code    `json:"code,omitzero"`
		Reason       string  `json:"reason,omitzero"`
		MayHaveRun   bool    `json:"mayHaveRun,omitzero"`
		Microseconds int64   `json:"microseconds"`
		AnswerBytes  int     `json:"answerBytes,omitzero"`
		AnswerMAC    string  `json:"answerMac,omitzero"`
		Receipt      string  `json:"receipt,omitzero"`
		Fate         string  `json:"fate,omitzero"` // as the receipt has it

		// For a tag call as a whole, whose sites have events of their own.
		Counts      map[Outcome]int `json:"counts,omitempty"`
		FailedSites []string        `json:"failedSites,omitempty"`
		Cancelled   bool            `json:"cancelled,omitzero"`
	}
	// CallSettled says what became of a call whose answer was lost.
	CallSettled struct {
		fact
		Call
		Fate    string  `json:"fate"` // ran, did not run or unknown
		Outcome Outcome `json:"outcome,omitzero"`
		Receipt string  `json:"receipt,omitzero"`
	}
	// AnswerUndelivered follows a CallFinished whose answer could not be written to the assistant.
	AnswerUndelivered struct {
		fact
		Call
		Failure DeliveryFailure `json:"failure"`
	}
	// RefusalsCounted stands for a flood of like refusals.
	RefusalsCounted struct {
		fact
		Person Ref       `json:"person,omitzero"` // none for tokens that the hub never issued
		Code   Code      `json:"code"`
		Count  int       `json:"count"`
		Since  time.Time `json:"since"`
	}
)
