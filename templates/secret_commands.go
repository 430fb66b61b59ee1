package templates

import (
	"fmt"
	"strings"
	"time"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// RegistrySecret holds a project's sign-ins to image registries, in the form of Docker's config.json.
const RegistrySecret = "REGISTRY_AUTH"

const defaultSecretTimeout = time.Minute

// IsFetched reports whether a command gives the secret its value. s may be nil.
func (s *Secret) IsFetched() bool { return s != nil && s.Command != nil }

// TimeLimit returns how long the secret's command may take.
func (s *Secret) TimeLimit() time.Duration {
	if s.Timeout == nil {
		return defaultSecretTimeout
	}
	return time.Duration(*s.Timeout)
}

// FetchesSecrets reports whether any of the project's secrets has a command.
func (p *Project) FetchesSecrets() bool {
	for _, secret := range p.Secrets {
		if secret.IsFetched() {
			return true
		}
	}
	return false
}

// StoredSecretsFor names the secrets that need a value before a step can get a secret: that one, or those that its command gets.
func (p *Project) StoredSecretsFor(name string) []string {
	if secret := p.Secrets[name]; secret.IsFetched() {
		return secret.Secrets
	}
	return []string{name}
}

func (p *Project) checkSecretCommands(f *yamldoc.File) {
	for _, entry := range p.Source.Get("secrets").Entries() {
		p.checkSecretCommand(f, entry.Key, entry.Value)
	}
	for _, at := range p.secretsOutsideSteps() {
		if at != nil && p.Secrets[at.Text].IsFetched() {
			f.Report(at, at.Text+" has a command, and only a node's secrets can", "store this one with sluice secrets set")
		}
	}
}

func (p *Project) checkSecretCommand(f *yamldoc.File, name, terms *yamldoc.Node) {
	if terms.Key("command") == nil {
		for _, key := range []string{"secrets", "timeout"} {
			if at := terms.Key(key); at != nil {
				f.Report(at, key+" does nothing on a secret that has no command", "add command, or remove it")
			}
		}
		return
	}
	for _, part := range terms.Get("command").Each() {
		if strings.Contains(part.Text, expr.Open) {
			f.ReportNear(part, expr.Open, "${{ }} does not work in a secret's command", "declare a secret for each value")
		}
	}
	for _, given := range terms.Get("secrets").Each() {
		checkSecretName(f, given)
		if p.Forge != nil && p.Forge.Token == given.Text {
			message := fmt.Sprintf("%s is the forge's token, which the command of %s does not get", given.Text, name.Text)
			f.Report(given, message, "store a token for the command under another name")
		}
	}
}

// secretsOutsideSteps returns the places in the project file that name a secret which Sluice reads by itself. Some are nil.
func (p *Project) secretsOutsideSteps() []*yamldoc.Node {
	places := []*yamldoc.Node{p.Source.Get("forge").Get("token"), p.Source.Get("secrets").Key(RegistrySecret)}
	for _, role := range p.Source.Get("agents").Entries() {
		places = append(places, role.Value.Get("api_key"))
	}
	for _, secret := range p.Source.Get("secrets").Entries() {
		places = append(places, secret.Value.Get("secrets").Each()...)
	}
	notify := p.Source.Get("notify")
	for _, app := range notify.Entries() {
		places = append(places, app.Value.Get("token"), app.Value.Get("signing_secret"), app.Value.Get("password"))
	}
	for _, channel := range notify.Get("channels").Entries() {
		places = append(places, channel.Value.Get("webhook"), channel.Value.Get("secret"), channel.Value.Get("teams"))
	}
	return places
}
