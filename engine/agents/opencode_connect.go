package agents

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// opencodeURLs holds the base URLs of well-known providers. OpenCode's own list is inside its program.
var opencodeURLs = map[string]string{
	"anthropic":    "https://api.anthropic.com/v1",
	"cerebras":     "https://api.cerebras.ai/v1",
	"deepseek":     "https://api.deepseek.com",
	"fireworks-ai": "https://api.fireworks.ai/inference/v1",
	"google":       geminiURL + "/v1beta",
	"groq":         "https://api.groq.com/openai/v1",
	"mistral":      "https://api.mistral.ai/v1",
	"moonshotai":   "https://api.moonshot.ai/v1",
	"openai":       "https://api.openai.com/v1",
	"openrouter":   "https://openrouter.ai/api/v1",
	"togetherai":   "https://api.together.xyz/v1",
	"xai":          "https://api.x.ai/v1",
	"zai":          "https://api.z.ai/api/paas/v4",
}

func opencodeConnect(c *connection) {
	if c.variables["OPENCODE_DISABLE_MODELS_FETCH"] == "" {
		c.allow(cmp.Or(c.variables["OPENCODE_MODELS_URL"], "https://models.opencode.ai"))
	}
	var saved document
	at := slices.IndexFunc(c.logins, func(l login) bool { return l.private == opencodeLogin })
	if at >= 0 {
		saved = exactJSON(c.logins[at].content)
	}
	// The file holds the keys of all providers, so the agent gets only the entries that it must read itself.
	var needed []string
	for _, provider := range opencodeProviders(c, saved) {
		if !opencodeRelay(c, provider, saved.section(provider)) && saved[provider] != nil {
			needed = append(needed, provider)
		}
	}
	switch {
	case at < 0:
	case needed == nil:
		c.logins = slices.Delete(c.logins, at, at+1)
	default:
		c.logins[at].fields = needed
	}
}

// opencodeProviders lists the providers that OpenCode may call.
func opencodeProviders(c *connection, saved document) []string {
	if provider, _, _ := strings.Cut(c.model, "/"); provider != "" {
		return []string{provider}
	}
	// Its own provider has models that need no key.
	providers := []string{"opencode"}
	for _, provider := range opencodeUsualProviders {
		if slices.ContainsFunc(opencodeKeyVariables(provider), func(name string) bool { return c.variables[name] != "" }) {
			providers = append(providers, provider)
		}
	}
	providers = slices.AppendSeq(providers, maps.Keys(c.settings[opencodeConfig].section("provider")))
	providers = slices.AppendSeq(providers, maps.Keys(saved))
	slices.Sort(providers)
	return slices.Compact(providers)
}

// opencodeRelay hides a provider's key, and reports whether it could. If not, it allows the provider's hosts.
func opencodeRelay(c *connection, name string, saved document) bool {
	providers := c.settings[opencodeConfig].section("provider")
	provider := providers.section(name)
	options := provider.section("options")
	baseURL := cmp.Or(opencodeExpand(c, options.text("baseURL")), provider.text("api"),
		c.variables[opencodePrefix(name)+"_BASE_URL"], opencodeURLs[name])
	key := cmp.Or(opencodeExpand(c, options.text("apiKey")), saved.text("key"))
	for _, variable := range opencodeKeyVariables(name) {
		key = cmp.Or(key, c.user[variable])
	}
	usesCloud := name == "amazon-bedrock" || strings.HasPrefix(name, "google-vertex")
	if baseURL == "" || usesCloud || saved.text("type") == "oauth" {
		c.allow(baseURL)
		opencodeAllow(c, name, options)
		return false
	}
	c.withhold(opencodeKeyVariables(name)...)
	opencodeWithhold(c, options.text("apiKey"))
	if key != "" {
		options["apiKey"] = c.hide(key, keyHeaders...)
	}
	headers := options.section("headers")
	for header := range headers {
		if secretName().MatchString(header) {
			written := headers.text(header)
			opencodeWithhold(c, written)
			headers[header] = c.hideHeader(header, opencodeExpand(c, written))
		}
	}
	options["baseURL"] = c.reach(baseURL)
	provider["options"] = options
	providers[name] = provider
	return true
}

// opencodeAllow allows the hosts of a provider to which OpenCode signs in itself.
func opencodeAllow(c *connection, name string, options document) {
	switch name {
	case "opencode", "opencode-go":
		c.allow("https://opencode.ai")
	case "openai":
		c.allow("https://chatgpt.com", "https://auth.openai.com")
	case "github-copilot":
		c.allow("https://api.githubcopilot.com")
	case "azure":
		c.allow("https://" + cmp.Or(options.text("resourceName"), c.variables["AZURE_RESOURCE_NAME"]) + ".openai.azure.com")
	case "amazon-bedrock":
		c.allow(c.bedrockURL(), "https://bedrock-runtime."+options.text("region")+".amazonaws.com")
	case "google-vertex", "google-vertex-anthropic":
		c.allowVertex(cmp.Or(options.text("location"), c.variables["GOOGLE_CLOUD_LOCATION"], c.variables["VERTEX_LOCATION"], "us-central1"))
	}
}

// opencodeExpand puts in the variables that a setting refers to.
func opencodeExpand(c *connection, setting string) string {
	return opencodeVariable().ReplaceAllStringFunc(setting, func(reference string) string {
		return c.user[opencodeVariable().FindStringSubmatch(reference)[1]]
	})
}

// opencodeWithhold keeps back the variables that a setting refers to.
func opencodeWithhold(c *connection, setting string) {
	for _, reference := range opencodeVariable().FindAllStringSubmatch(setting, -1) {
		c.withhold(reference[1])
	}
}
