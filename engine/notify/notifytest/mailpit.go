package notifytest

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/engine/proc"
)

// Mailpit is a real SMTP server on loopback. It takes mail from the user ann, with MailPassword.
type Mailpit struct {
	t   testing.TB
	api string
}

// MailPassword is ann's.
const MailPassword = "the-smtp-password"

// Mail is a message that Mailpit has taken.
type Mail struct {
	ID, MessageID, Subject, Text, HTML string
	To, Bcc                            []struct{ Address string }
}

// StartMailpit starts one with some further flags, and returns once it listens. Without the program, the test is skipped.
func StartMailpit(t testing.TB, smtpPort, apiPort int, flags ...string) *Mailpit {
	program, err := exec.LookPath("mailpit")
	if err != nil {
		t.Skip("SKIPPED: mailpit is not on PATH")
	}
	smtp, api := fmt.Sprint("127.0.0.1:", smtpPort), fmt.Sprint("127.0.0.1:", apiPort)
	own := []string{"--disable-version-check", "--smtp-disable-rdns", "--smtp", smtp, "--listen", api}
	server := exec.CommandContext(t.Context(), program, slices.Concat(own, flags)...)
	server.Env = []string{"MP_SMTP_AUTH=ann:" + MailPassword, "MP_DATABASE=" + filepath.Join(t.TempDir(), "mail.db")}
	server.Stderr = os.Stderr
	if err := proc.Start(server, proc.NoMark); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test has killed it.
	m := &Mailpit{t: t, api: "http://" + api + "/api/v1/"}
	for _, address := range []string{smtp, api} {
		m.await("Mailpit to listen", func() bool {
			connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
			return err == nil && connection.Close() == nil
		})
	}
	return m
}

func (m *Mailpit) await(what string, holds func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatal("waited in vain for", what)
		}
	}
}

func (m *Mailpit) get(path string, into any) {
	request, _ := http.NewRequestWithContext(m.t.Context(), http.MethodGet, m.api+path, nil) // The address is valid.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		m.t.Fatal(err)
	}
}

// Mails returns all that it has taken.
func (m *Mailpit) Mails() []Mail {
	var listed struct{ Messages []Mail }
	m.get("messages", &listed)
	for i, mail := range listed.Messages {
		m.get("message/"+mail.ID, &listed.Messages[i])
	}
	return listed.Messages
}

// Await returns a mail whose subject has a text.
func (m *Mailpit) Await(subject string) (found Mail) {
	m.t.Helper()
	m.await("a mail about "+subject, func() bool {
		for _, found = range m.Mails() {
			if strings.Contains(found.Subject, subject) {
				return true
			}
		}
		return false
	})
	return found
}
