package templates

import (
	"cmp"
	"fmt"
	"net/mail"

	"sluice/lazy"
	"sluice/templates/yamldoc"
)

// MailServer is the SMTP server that takes a project's e-mail.
type MailServer struct {
	yamldoc.Origin
	Host     string  `json:"host" jsonschema:"The server's name or address."`
	Port     int     `json:"port,omitempty" jsonschema:"Default: 587, or 465 with tls: implicit, or 25 with tls: none."`
	TLS      MailTLS `json:"tls,omitempty" jsonschema:"How the connection is encrypted. Default: starttls, or implicit on port 465."`
	From     string  `json:"from" jsonschema:"The sender's address."`
	Username string  `json:"username,omitempty" jsonschema:"Whom Sluice signs in as."`
	Password string  `json:"password,omitempty" jsonschema:"The name of the secret that holds the password."`
}

// MailTLS is how the connection to a mail server is encrypted.
type MailTLS string

// With StartTLS, a server that does not offer encryption gets no mail.
const (
	StartTLS    MailTLS = "starttls"
	ImplicitTLS MailTLS = "implicit"
	NoTLS       MailTLS = "none"
)

// Choices lists the valid values.
func (MailTLS) Choices() []string {
	return []string{string(StartTLS), string(ImplicitTLS), string(NoTLS)}
}

var mailPorts = map[MailTLS]int{StartTLS: 587, ImplicitTLS: 465, NoTLS: 25}

// Security returns how the connection is encrypted.
func (s *MailServer) Security() MailTLS {
	if s.TLS == "" && s.Port == mailPorts[ImplicitTLS] {
		return ImplicitTLS
	}
	return cmp.Or(s.TLS, StartTLS)
}

// PortNumber returns the port that the server listens on.
func (s *MailServer) PortNumber() int { return cmp.Or(s.Port, mailPorts[s.Security()]) }

var mailHost = lazy.Regexp(`^[A-Za-z0-9]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?$`)

func (s *MailServer) check(f *yamldoc.File, key *yamldoc.Node) {
	if s == nil {
		return
	}
	requireKeys(f, key, s.Source, "host", "from")
	checkShape(f, s.Source.Get("host"), mailHost(), "host is not the name of a server", "write it as smtp.example.com, with no port")
	const highestPort = 65535
	if s.Has("port") && (s.Port < 1 || s.Port > highestPort) {
		f.Report(s.Source.Get("port"), "port is not between 1 and 65535", "remove it to use the usual one")
	}
	checkMailAddress(f, s.Source.Get("from"))
	checkNamesASecret(f, s.Source, "password")
	if s.Has("username") != s.Has("password") {
		f.Report(key, "email needs both username and password, or neither", "add the other")
	}
	if s.TLS == NoTLS && s.Has("password") && !IsLoopback(s.Host) {
		f.Report(s.Source.Get("tls"), "the password would cross the network unencrypted", "remove tls; none takes a password on loopback only")
	}
}

// mostRecipients is as many as every SMTP server must take.
const mostRecipients = 100

func checkRecipients(f *yamldoc.File, channel *yamldoc.Node) {
	recipients := channel.Get("email").Each()
	if len(recipients) == 0 || len(recipients) > mostRecipients {
		f.Report(channel.Key("email"), fmt.Sprintf("email takes 1 to %d addresses", mostRecipients), "write it as [ann@example.com]")
	}
	for _, at := range recipients {
		checkMailAddress(f, at)
	}
}

func checkMailAddress(f *yamldoc.File, at *yamldoc.Node) {
	if at == nil || at.Kind != yamldoc.Scalar {
		return
	}
	if _, err := mail.ParseAddress(at.Text); err != nil {
		f.Report(at, fmt.Sprintf("%.80q is not an e-mail address", at.Text), `write one address, as ann@example.com or "Ann <ann@example.com>"`)
	}
}
