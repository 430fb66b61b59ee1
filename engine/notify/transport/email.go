package transport

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/wneessen/go-mail"

	"sluice/templates"
)

const (
	longestSubject   = 200
	longestEmailLine = 900
	longestEmailPart = 8000
)

// Email sends notices to some people through an SMTP server. It implements Poster.
// A message is plain text, so nothing in it can be markup.
type Email struct {
	Server *templates.MailServer
	// Password is the value of the secret that Server names.
	Password string
	To       []string
	// Roots holds the authorities that vouch for the server. Without it, they are the system's.
	Roots *x509.CertPool
}

// Post implements Poster.
func (e Email) Post(ctx context.Context, _, name string, notice Notice) (Receipt, error) {
	message, err := e.message(name, notice)
	if err != nil {
		return Receipt{}, err
	}
	ctx, stop := context.WithTimeout(ctx, CallTimeout)
	defer stop()
	client, err := mail.NewClient(e.Server.Host, e.options(ctx)...)
	if err != nil {
		return Receipt{}, fmt.Errorf("setting up the mail client: %w", err)
	}
	err = client.DialAndSendWithContext(ctx, message)
	// A server that has taken the message may still fail to say goodbye.
	if message.IsDelivered() {
		return Receipt{}, nil
	}
	if ctx.Err() != nil {
		return Receipt{}, fmt.Errorf("there was no answer within %s", CallTimeout)
	}
	return Receipt{}, mailFailure(err)
}

func (e Email) message(name string, notice Notice) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.From(e.Server.From); err != nil {
		return nil, fmt.Errorf("setting the sender: %w", err)
	}
	if err := message.To(e.To...); err != nil {
		return nil, fmt.Errorf("setting the recipients: %w", err)
	}
	message.Subject(line(notice.Title, longestSubject, inHeader))
	// A message that is sent twice has one id, by which mailboxes drop the repeat. A request and its outcome differ in their titles.
	message.SetMessageIDWithValue(fmt.Sprintf("%.16x@sluice.invalid", sha256.Sum256([]byte(name+"\n"+notice.Title))))
	// This keeps out-of-office replies away.
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, emailText(notice))
	return message, nil
}

// inHeader breaks up =?, with which a text could start an encoded word and so hide what it says.
func inHeader(before, r rune) string {
	if before == '=' && r == '?' {
		return zeroWidth + "?"
	}
	return string(r)
}

func emailText(notice Notice) string {
	paragraphs := []string{line(notice.Title, longestEmailLine, asItIs), line(notice.Status, longestEmailLine, asItIs)}
	if notice.Link != "" {
		paragraphs = append(paragraphs, linkLabel(notice)+": "+notice.Link)
	}
	for _, part := range shownParts(notice) {
		// Every line is indented, so that none can pass for a line of Sluice's.
		const newLine = "\n    "
		text := fit(strings.Trim(part.Text, "\n"), longestEmailPart, cutShort, asItIs)
		paragraphs = append(paragraphs, part.Label+":"+newLine+strings.ReplaceAll(text, "\n", newLine))
	}
	return strings.Join(append(paragraphs, line(notice.Footer, longestEmailLine, asItIs)), "\n\n") + "\n"
}

// options sets up a client whose connection is closed when ctx ends. The library alone would allow each command a time of its own.
func (e Email) options(ctx context.Context) []mail.Option {
	security := e.Server.Security()
	encryption := &tls.Config{ServerName: e.Server.Host, RootCAs: e.Roots, MinVersion: tls.VersionTLS12}
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, &Failure{Cause: "it cannot be reached: " + inPlainWords(err).Error()}
		}
		context.AfterFunc(ctx, func() { _ = connection.Close() }) // It may be closed already.
		if security == templates.ImplicitTLS {
			return tls.Client(connection, encryption), nil
		}
		return connection, nil
	}
	policy := mail.NoTLS
	if security == templates.StartTLS {
		policy = mail.TLSMandatory
	}
	options := []mail.Option{
		mail.WithPort(e.Server.PortNumber()), mail.WithDialContextFunc(dial), mail.WithTLSPolicy(policy), mail.WithTLSConfig(encryption),
	}
	if e.Password == "" {
		return options
	}
	// The library refuses both of these on a connection that is neither encrypted nor on loopback.
	signIn := mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin)
	return append(options, signIn, mail.WithUsername(e.Server.Username), mail.WithPassword(e.Password))
}

// mailFailure blames the message if the server has refused its text for good.
func mailFailure(err error) *Failure {
	if failure, isWorded := errors.AsType[*Failure](err); isWorded {
		return failure
	}
	refusal, isRefusal := errors.AsType[*mail.SendError](err)
	isOfMessage := isRefusal && refusal.Reason == mail.ErrSMTPDataClose && refusal.ErrorCode()/100 == 5
	return &Failure{Cause: fmt.Sprint("the mail was not sent: ", err), OfMessage: isOfMessage}
}
