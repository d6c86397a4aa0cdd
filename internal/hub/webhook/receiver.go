package webhook

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/version"
)

const (
	sendTimeout    = 15 * time.Second
	maxURLBytes    = 2048
	maxAnswerBytes = 64 << 10
)

// A message is one request to a receiver. Every attempt at it has the same id and body.
type message struct {
	id   string
	body []byte
}

// message renders the notice.
func (n Notice) message(id string, format events.WebhookFormat, hubURL string) message {
	n.Data.Link = hubURL + n.page()
	if format == events.WebhookSlack {
		return message{id, slackBody(n.lines(), n.Data.Link)}
	}
	return message{id, rawjson.Encode(n)}
}

// keys are one webhook's. They follow from the hub's secret, so the log holds neither.
type keys struct {
	hubSecret []byte
	webhookID string
}

func (k keys) derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, k.hubSecret, nil, "sitehub webhook "+purpose+" "+k.webhookID, 32) // it fails only for other sizes
	return key
}

// secret is what the receiver checks signatures with.
func (k keys) secret() string {
	return "whsec_" + base64.StdEncoding.EncodeToString(k.derive("signature"))
}

func (k keys) urlCipher() cipher.AEAD {
	// These fail only for keys of other sizes.
	block, _ := aes.NewCipher(k.derive("url"))
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}

// originOf checks a receiver's URL, and returns the part of it that is no secret. No error repeats the rest.
func originOf(address string, allowHTTP bool) (string, error) {
	invalid := func(message string) (string, error) { return "", &manage.Error{Kind: manage.Invalid, Message: message} }
	parsed, err := url.Parse(address)
	switch {
	case len(address) > maxURLBytes:
		return invalid(fmt.Sprintf("url is past the limit of %d bytes", maxURLBytes))
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http":
		return invalid("url must look like https://hooks.example.com/path")
	case parsed.Scheme == "http" && !allowHTTP && !hubhttp.IsLoopback(parsed.Hostname()):
		return invalid("url is plain HTTP beyond the hub's machine; use https://, or allow plain HTTP on a network that you trust")
	}
	return parsed.Scheme + "://" + parsed.Host, nil
}

// A receiver is the other end of a webhook.
type receiver struct {
	client *http.Client
	url    string
	signer *standardwebhooks.Webhook
}

func newClient() *http.Client {
	return &http.Client{
		Transport: http.DefaultTransport.(*http.Transport).Clone(),
		Timeout:   sendTimeout,
		// A redirect would send the hub to an address that no administrator chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func newReceiver(client *http.Client, k keys, encryptedURL []byte) (*receiver, error) {
	address, err := k.urlCipher().Open(nil, nil, encryptedURL, nil)
	if err != nil {
		return nil, errors.New("its URL cannot be decrypted with this node's keys")
	}
	signer, err := standardwebhooks.NewWebhook(k.secret())
	return &receiver{client, string(address), signer}, err
}

// A refusal is any answer but a success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	text := fmt.Sprintf("the receiver answered HTTP %d", r.status)
	if r.status/100 == 3 {
		text += ", and the hub follows no redirect"
	}
	return text
}

// send makes one attempt. Its error holds neither the URL's path nor the answer's body.
func (r *receiver) send(ctx context.Context, m message) error {
	response, err := r.post(ctx, m)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		if wrapper.Timeout() {
			return fmt.Errorf("the receiver did not answer within %v", sendTimeout)
		}
		return fmt.Errorf("the receiver cannot be reached: %.200s", wrapper.Err.Error())
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes) // only so that the connection can be used again
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // 0 if it names none
	return refusal{response.StatusCode, time.Duration(seconds) * time.Second}
}

func (r *receiver) post(ctx context.Context, m message) (*http.Response, error) {
	now := time.Now()
	signature, err := r.signer.Sign(m.id, now, m.body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(m.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Sitehub/"+version.Number)
	request.Header.Set(standardwebhooks.HeaderWebhookID, m.id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return r.client.Do(request)
}
