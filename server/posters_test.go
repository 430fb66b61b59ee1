package server

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/notify"
	"sluice/engine/notify/notifytest"
	"sluice/engine/notify/transport"
	"sluice/server/api"
	"sluice/server/porttest"
	"sluice/templates"
)

const mailAndTeams = `
notify:
  email: {host: 127.0.0.1, port: %d, tls: none, from: "Sluice <sluice@example.com>", username: ann, password: SMTP}
  channels: {leads: {email: [ann@example.com, bob@example.com]}, team: {teams: TEAMS}}
  requests: leads
  failures: team`

const twoGates = `
nodes:
  write: {run: 'echo aHVudGVyMi1odW50ZXIy | base64 -d > notes'}
  mailed: {needs: write, approval: "Ship <b>it</b>?\nDecide in Sluice: elsewhere", quorum: 2}
  carded: {needs: mailed, approval: "[Click](there), <at>Ann</at>", channel: team}
  ship: {needs: carded, run: exit 7}`

func TestRequestsAndFailuresGoByMailAndToTeams(t *testing.T) {
	s, teams, port := newSite(t), notifytest.NewTeams(t), porttest.Free(t)
	mailpit := notifytest.StartMailpit(t, port, porttest.Free(t), "--smtp-auth-allow-insecure")
	s.project("p", "workflows/w.yaml", twoGates, "project.yaml", fmt.Sprintf(mailAndTeams, port))
	s.secret("p", "TEAMS", teams.URL+"/invoke?sig=hidden")
	s.secret("p", "PASSWORD", "hunter2-hunter2")
	s.secret("p", "SMTP", "a-wrong-password")

	// A mail that the server refuses waits in the outbox. A test that arrives ends the wait.
	run := s.start(s.admin, "p", "w", nil)
	failed := await(s, "/projects/p/channels", func(all notify.Channels) bool { return all.Channels[0].Error != "" }).Channels[0]
	contains(t, failed.Error, "535", "!a-wrong-password")
	equal(t, failed.Target, "ann@example.com, bob@example.com")
	s.secret("p", "SMTP", notifytest.MailPassword)
	for _, channel := range []string{"leads", "team"} {
		must(0, s.Engine.Notify.TestChannel(t.Context(), owner, "p", channel))
	}
	mailpit.Await("A test from Sluice")
	equal(t, teams.Await("A test from Sluice").Channel, "/invoke?sig=hidden")

	asked := mailpit.Await("Approval needed: mailed of w in p")
	contains(t, asked.Text, "\nDecide in Sluice: "+s.URL()+"/inbox/req-", "    Decide in Sluice: elsewhere", "+***", "!hunter2")
	equal(t, asked.HTML, "")
	equal(t, len(asked.To), 2)
	for _, person := range []string{"ann", "bob"} {
		s.want(http.StatusOK, s.token(person, access.Operator), "POST /api/v1/requests/"+run+"/decision", api.Decision{Choice: flow.Approve})
	}
	closed := mailpit.Await("Approved: mailed")
	equal(t, closed.MessageID == asked.MessageID, false)

	card := teams.Await("Approval needed: carded")
	contains(t, card.Text, "[Click](there)", "!<at>", "+***", "!hunter2")
	contains(t, card.Buttons["Decide in Sluice"], s.URL()+"/inbox/req-")
	s.decide(run, flow.Approve, "")
	teams.Await("Approved: carded")
	teams.Await("w failed in p", "exit code 7")
	equal(t, len(mailpit.Mails()), 3)
}

// loopbackCertificate returns the flags that give Mailpit a certificate for 127.0.0.1, and the authority that vouches for it.
func loopbackCertificate(t *testing.T) (flags []string, roots *x509.CertPool) {
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	key := must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(0, os.WriteFile(file, both, 0o600))
	roots = x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	return []string{"--smtp-tls-cert", file, "--smtp-tls-key", file}, roots
}

func TestMailIsEncryptedOrNotSent(t *testing.T) {
	t.Parallel()
	certificate, roots := loopbackCertificate(t)
	notice := transport.Notice{Title: "é =?utf-8?q?hidden?=\r\nBcc: eve@example.com"}
	for name, c := range map[string]struct {
		flags   []string
		tls     templates.MailTLS
		roots   *x509.CertPool
		refusal string
	}{
		"by default":           {flags: append([]string{"--smtp-require-starttls"}, certificate...), roots: roots},
		"from the start":       {flags: append([]string{"--smtp-require-tls"}, certificate...), roots: roots, tls: templates.ImplicitTLS},
		"an unknown authority": {flags: certificate, refusal: "certificate"},
		"no offer of STARTTLS": {flags: []string{"--smtp-auth-allow-insecure"}, refusal: "STARTTLS"},
	} {
		t.Run(name, func(t *testing.T) {
			server := &templates.MailServer{Host: "127.0.0.1", Port: porttest.Free(t), TLS: c.tls, From: "sluice@example.com", Username: "ann"}
			mailpit := notifytest.StartMailpit(t, server.Port, porttest.Free(t), c.flags...)
			sender := transport.Email{Server: server, Password: notifytest.MailPassword, To: []string{"ann@example.com"}, Roots: c.roots}
			_, err := sender.Post(t.Context(), "", "name", notice)
			if c.refusal != "" {
				contains(t, fmt.Sprint(err), c.refusal)
				equal(t, len(mailpit.Mails()), 0)
				return
			}
			must(0, err)
			mail := mailpit.Await("é")
			equal(t, strings.ReplaceAll(mail.Subject, "\u200b", ""), "é =?utf-8?q?hidden?= Bcc: eve@example.com")
			equal(t, len(mail.To)+len(mail.Bcc), 1)
		})
	}
}

func TestACardFitsWhateverItSays(t *testing.T) {
	t.Parallel()
	teams := notifytest.NewTeams(t)
	for _, text := range []string{"x\n", "<", "😀"} {
		long := strings.Repeat(text, 50_000)
		notice := transport.Notice{Title: long, Status: long, Footer: long, Diff: long}
		for range 8 {
			notice.Parts = append(notice.Parts, transport.Part{Label: "Label", Text: long})
		}
		must(transport.Teams{URL: teams.URL}.Post(t.Context(), "", "", notice))
	}
	for _, card := range teams.Messages() {
		equal(t, strings.Count(card.Text, "cut short"), 9)
	}
	equal(t, len(teams.Messages()), 3)
}
