// Package transport speaks to Slack, Discord and webhooks. It stores and decides nothing: package notify does that.
//
// [Slack] and [Discord] implement [Chat]. Each turns a [Notice] into its service's message, escaped and cut to the service's limits,
// and checks the signature of a [Click] before reading it. A [Webhook] posts signed events.
// When a service refuses a call, a [Failure] says why, and how long to wait before trying again.
package transport

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
)

// Notice is a chat message. Its texts may come from anyone: a Chat disarms them, and cuts them to fit.
type Notice struct {
	Tone          Tone
	Title, Status string
	Parts         []Part
	Diff          string
	Footer        string
	// Link is the server's own.
	Link    string
	Buttons []Button
	// Fields are what a person fills in with the button that approves.
	Fields templates.Fields
}

// Part is a text that is shown as it is, under a label of ours.
type Part struct{ Label, Text string }

// Tone is what a notice means at a glance.
type Tone int

// The tones.
const (
	Neutral Tone = iota
	Asking
	Good
	Bad
)

// Button stands for one decision on a request, as that was shown.
type Button struct {
	Choice          flow.Choice
	Request, Digest string
}

func (b Button) value() string { return string(b.Choice) + ":" + b.Request + ":" + b.Digest }

func (b Button) label() string {
	return map[flow.Choice]string{flow.Approve: "Approve", flow.Retry: "Retry", flow.Reject: "Reject"}[b.Choice]
}

func buttonOf(value string) (b Button) {
	if parts := strings.Split(value, ":"); len(parts) == 3 {
		b = Button{flow.Choice(parts[0]), parts[1], parts[2]}
	}
	return b
}

// Receipt is what a service says of a message that it took.
type Receipt struct {
	// Place is where the message is, for a rewrite.
	Place string
	// Rest is how long the channel must now be left alone.
	Rest time.Duration
}

// Click is a press of a button, as a service vouches for it. Its Request is empty if the call was about anything else.
type Click struct {
	Button
	// ID is the same when a call is replayed.
	ID string
	// User is as the project file has it under people.
	User string
	// Outputs holds the text of each field that was filled in.
	Outputs expr.Values
	// replyTo is where the user can be told something.
	replyTo [2]string
}

// Errors of a call that claims to be a click.
var (
	ErrSignature = errors.New("the signature is not that of any project's app")
	ErrOld       = errors.New("the signature's time is more than five minutes from this server's")
)

// Chat is a project's app in a chat service.
type Chat interface {
	// Post sends a notice. A retry of the same message has the same name.
	Post(ctx context.Context, channel, name string, notice Notice) (Receipt, error)
	Rewrite(ctx context.Context, place string, notice Notice) (Receipt, error)

	// Read checks a call's signature, and only then reads it. Along with ErrOld, it still returns who clicked.
	Read(header http.Header, body []byte) (Click, error)
	// Acknowledge returns the body of the answer to a click, and whether that body tells the verdict.
	// verdict is "" if there is none yet.
	Acknowledge(click Click, verdict string) (body []byte, told bool)
	// Tell shows the verdict to the person who clicked, and to nobody else.
	Tell(ctx context.Context, click Click, verdict string) error
}

// Dialog is a Chat whose messages cannot hold a form. It answers a click with one, which comes back as another click.
type Dialog interface {
	// Form returns the body of an answer that shows the fields. It returns nil if the service's forms are too small for them.
	Form(click Click, fields templates.Fields) []byte
}
