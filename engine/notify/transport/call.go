package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

const (
	// CallTimeout bounds one call of a service.
	CallTimeout    = 10 * time.Second
	maxAnswerBytes = 1 << 20
	// signatureLife is how far a signature's time may be from ours.
	signatureLife = 5 * time.Minute
	longestRest   = time.Hour
)

// Failure is the error of a message that a service did not take. Any other error is worth another try.
type Failure struct {
	Cause string
	// RetryAfter is how long the service asks to be left alone.
	RetryAfter time.Duration
	// OfMessage says that the fault is in this message, so that the next may get through.
	OfMessage bool
}

// Error implements error.
func (f *Failure) Error() string { return f.Cause }

// ErrGone says that the message to rewrite has been deleted.
var ErrGone = errors.New("the message is no longer there")

// client follows no redirect, since that could take a token or an event to another host.
var client = &http.Client{
	Timeout:       CallTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// call sends a request. It keeps the address out of its errors, since an address can hold a credential.
func call(ctx context.Context, method, address string, header http.Header, body []byte) (a answer, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return a, errors.New("the address is not a valid URL")
	}
	request.Header = header
	header.Set("Content-Type", "application/json; charset=utf-8")
	response, err := client.Do(request)
	if err != nil {
		return a, unanswered(err)
	}
	defer response.Body.Close()
	// A body that breaks off is noticed later, when it fails to parse.
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return answer{response.StatusCode, response.Header, data}, nil
}

// unanswered says why a request got no answer, without the address that the client's error holds.
func unanswered(err error) error {
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	if failed.Timeout() {
		return fmt.Errorf("there was no answer within %s", CallTimeout)
	}
	return fmt.Errorf("it cannot be reached: %w", inPlainWords(failed.Err))
}

// inPlainWords rewords the usual reasons why a call gets no answer.
func inPlainWords(err error) error {
	lookUp, isLookUp := errors.AsType[*net.DNSError](err)
	switch {
	case isLookUp && lookUp.IsNotFound:
		return errors.New("no host has that name")
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("nothing listens on that port")
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return errors.New("it closed the connection without an answer")
	default:
		return err
	}
}

// failure returns nil for a status that means success.
func (a answer) failure() *Failure {
	if a.status/100 == 2 {
		return nil
	}
	f := &Failure{
		Cause:      fmt.Sprintf("it answers %d %s", a.status, http.StatusText(a.status)),
		RetryAfter: seconds(a.header.Get("Retry-After")),
	}
	if at, err := http.ParseTime(a.header.Get("Retry-After")); err == nil {
		f.RetryAfter = min(max(time.Until(at), 0), longestRest)
	}
	if a.status/100 == 3 {
		f.Cause += ", and redirects are not followed"
	}
	// A 400 does not blame the message, since many receivers also send it for a signature that they cannot verify.
	f.OfMessage = a.status == http.StatusRequestEntityTooLarge || a.status == http.StatusUnprocessableEntity
	return f
}

func seconds(text string) time.Duration {
	if count, err := strconv.ParseFloat(text, 64); err == nil && count > 0 {
		return time.Duration(min(count, longestRest.Seconds()) * float64(time.Second))
	}
	return 0
}

func checkAge(timestamp string) error {
	if at, err := strconv.ParseInt(timestamp, 10, 64); err != nil || time.Since(time.Unix(at, 0)).Abs() > signatureLife {
		return ErrOld
	}
	return nil
}

type object = map[string]any

func encode(value object) []byte {
	data, _ := json.Marshal(value) // It holds only texts, numbers and booleans.
	return data
}
