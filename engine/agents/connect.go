package agents

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
)

// connection lets a confined CLI reach its model, and takes the user's keys out of what the CLI is given.
//
// An adapter calls hide for each key, and then reach for the model's base URL. A credential that the CLI must sign or refresh
// itself cannot be hidden. For that, the adapter only allows the hosts.
type connection struct {
	*setup
	gateway Gateway
	// keys are those that have been hidden since the last call of reach.
	keys []Key
}

const placeholderPrefix = "sluice-placeholder-"

// keyHeaders are where CLIs send an API key. A placeholder is replaced nowhere else, since an API might quote another header back.
var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// hide returns a placeholder for a key that the CLI sends in one of the headers.
func (c *connection) hide(key string, headers ...string) string {
	placeholder := placeholderPrefix + rand.Text()
	for _, header := range headers {
		c.keys = append(c.keys, Key{Header: header, Placeholder: placeholder, Value: key})
	}
	return placeholder
}

// hideVariables hides the API keys in some variables, and reports whether there were any.
func (c *connection) hideVariables(names ...string) (found bool) {
	for _, name := range names {
		if key := c.variables[name]; key != "" {
			c.variables[name] = c.hide(key, keyHeaders...)
			found = true
		}
	}
	return found
}

// hideField hides the API key in a field of some settings, and reports whether there was one.
func (c *connection) hideField(settings document, field string) bool {
	key := settings.text(field)
	if key != "" {
		settings[field] = c.hide(key, keyHeaders...)
	}
	return key != ""
}

// hideHeader returns the value to give the CLI for a header that the user has added to its requests.
func (c *connection) hideHeader(name, value string) string {
	if value == "" || !secretName().MatchString(name) {
		return value
	}
	return c.hide(value, name)
}

// withhold keeps variables from the CLI that its way of signing in does not use.
func (c *connection) withhold(names ...string) {
	for _, name := range names {
		delete(c.variables, name)
	}
}

// reach returns the base URL at which the CLI finds its model.
func (c *connection) reach(baseURL string) string {
	if len(c.keys) == 0 {
		c.allow(baseURL)
		return baseURL
	}
	address, err := c.gateway.Relay(baseURL, c.keys)
	c.keys = nil
	c.err = cmp.Or(c.err, err)
	return address
}

// reachBy is reach for a CLI that takes its base URL from a variable.
func (c *connection) reachBy(variable, usual string) {
	if len(c.keys) == 0 {
		c.allow(cmp.Or(c.variables[variable], usual))
		return
	}
	c.variables[variable] = c.reach(cmp.Or(c.variables[variable], usual))
}

func (c *connection) allow(addresses ...string) {
	for _, address := range addresses {
		c.gateway.Allow(address)
	}
}

func (c *connection) bedrockURL() string {
	region := cmp.Or(c.variables["AWS_REGION"], c.variables["AWS_DEFAULT_REGION"], "us-east-1")
	return "https://bedrock-runtime." + region + ".amazonaws.com"
}

// allowVertex allows Vertex AI in a region, and the services at which Google's credentials are exchanged for tokens.
func (c *connection) allowVertex(region string) {
	c.allow("https://aiplatform.googleapis.com", "https://oauth2.googleapis.com", "https://www.googleapis.com/oauth2")
	switch region {
	case "", "global":
	case "us", "eu":
		c.allow("https://aiplatform." + region + ".rep.googleapis.com")
	default:
		c.allow("https://" + region + "-aiplatform.googleapis.com")
	}
}

// exposed names the variables and files in which the CLI still gets a credential.
func (s *setup) exposed() (names []string) {
	isReal := func(secret string) bool {
		return len(secret) >= shortestSecret && !strings.Contains(secret, placeholderPrefix)
	}
	for _, name := range s.keyVariables() {
		// A list of headers counts as a key, though it need not hold one.
		if isReal(s.variables[name]) && !strings.HasSuffix(name, "_HEADERS") {
			names = append(names, name)
		}
	}
	for _, login := range s.logins {
		names = append(names, login.source)
	}
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		if slices.ContainsFunc(secretsIn("", s.settings[name]), isReal) {
			names = append(names, "~/"+name)
		}
	}
	return names
}
