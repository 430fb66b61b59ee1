package templates

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/templates/yamldoc"
)

// Runtime is a way of reaching an agent.
type Runtime string

// The runtimes that need more than a name.
const (
	RuntimeACP     Runtime = "acp"
	RuntimeCommand Runtime = "command"
	RuntimeHTTP    Runtime = "http"
)

// Choices implements yamldoc.Enum.
func (Runtime) Choices() []string {
	return []string{"agy", "claude", "codex", "gemini", "opencode", "acp", "http", "command"}
}

var defaultProviders = map[Runtime]string{"agy": "google", "claude": "anthropic", "codex": "openai", "gemini": "google"}

// Duty is a built-in role, which gives its prompt and permissions to the roles that are based on it.
type Duty string

// The duties.
const (
	Steward  Duty = "steward"
	Builder  Duty = "builder"
	Reviewer Duty = "reviewer"
)

// Choices implements yamldoc.Enum.
func (Duty) Choices() []string { return []string{"steward", "builder", "reviewer"} }

// DefaultRole names the settings that every role starts from.
const DefaultRole = "default"

// Role is an entry under agents in the project file.
//
//nolint:lll // A struct tag cannot be wrapped.
type Role struct {
	yamldoc.Origin
	Description string  `json:"description,omitempty" jsonschema:"What the role is, shown with each of its steps."`
	Runtime     Runtime `json:"runtime,omitempty" jsonschema:"What runs the agent. Default: that of the default role."`
	Command     Words   `json:"command,omitempty" jsonschema:"The program and arguments of command and acp, or where a CLI is. Files under .sluice/ are pinned."`
	URL         string  `json:"url,omitempty" jsonschema:"The OpenAI-compatible endpoint of http, up to and including /v1."`
	APIKey      string  `json:"api_key,omitempty" jsonschema:"The name of the secret that http signs in with."`
	Model       string  `json:"model,omitempty" jsonschema:"The model. Default: the runtime's own."`
	Provider    string  `json:"provider,omitempty" jsonschema:"Whose quota the role uses. Default: the maker of the runtime."`
	Commands    Names   `json:"commands,omitempty" jsonschema:"How the commands that the agent may run start, such as go test. Default: any for a builder, none for the others."`
	Context     Names   `json:"context,omitempty" jsonschema:"Files that go into each prompt, pinned with the run."`
	Prompt      string  `json:"prompt,omitempty" jsonschema:"Standing instructions, which follow the built-in ones."`
	BasedOn     Duty    `json:"based_on,omitempty" jsonschema:"The built-in role whose instructions and permissions it has. Default: builder."`
}

// Writes reports whether the role may change files.
func (r *Role) Writes() bool { return r.BasedOn == Builder }

// RoleNames lists the roles that a node can name.
func (p *Project) RoleNames() []string {
	names := slices.Concat(Builder.Choices(), slices.Collect(maps.Keys(p.Agents)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == DefaultRole })
}

// Role returns a role with all that it takes from the default one.
func (p *Project) Role(name string) *Role {
	role := *cmp.Or(p.Agents[name], &Role{})
	base := cmp.Or(p.Agents[DefaultRole], &Role{})
	if slices.Contains(Builder.Choices(), name) {
		role.BasedOn = Duty(name)
	}
	role.BasedOn = cmp.Or(role.BasedOn, Builder)
	// Another runtime would not know the default's model or command.
	if role.Runtime = cmp.Or(role.Runtime, base.Runtime); role.Runtime == base.Runtime {
		role.Model = cmp.Or(role.Model, base.Model)
		role.Provider = cmp.Or(role.Provider, base.Provider)
		role.Description = cmp.Or(role.Description, base.Description)
		if role.URL == "" {
			role.URL = base.URL
			role.APIKey = cmp.Or(role.APIKey, base.APIKey)
		}
		if role.Command == nil {
			role.Command = base.Command
		}
	}
	own := defaultProviders[role.Runtime]
	if prefix, _, found := strings.Cut(role.Model, "/"); found && role.Runtime == "opencode" {
		own = prefix
	}
	role.Provider = cmp.Or(role.Provider, own, string(role.Runtime))
	if role.Commands == nil {
		role.Commands = base.Commands
	}
	if name != DefaultRole {
		role.Context = slices.Concat(base.Context, role.Context)
		role.Prompt = strings.TrimSpace(base.Prompt + "\n\n" + role.Prompt)
	}
	return &role
}

// IsPinnedArgument reports whether an argument of a role's command names a file that is pinned with the run.
func IsPinnedArgument(arg string) bool {
	return strings.HasPrefix(strings.TrimPrefix(arg, "./"), ProjectDir+"/")
}

func (p *Project) checkRoles(f *yamldoc.File) {
	for _, entry := range p.Source.Get("agents").Entries() {
		name := entry.Key.Text
		at := entry.Value
		role := p.Role(name)
		report := func(key, hint, format string, args ...any) {
			f.Report(cmp.Or(at.Key(key), entry.Key), fmt.Sprintf(format, args...), hint)
		}
		if !IsValidName(name) {
			report("", "use letters, digits, _ and -", "%q is not a valid name for a role", name)
		}
		if at.Key("based_on") != nil && (name == DefaultRole || slices.Contains(Builder.Choices(), name)) {
			report("based_on", "give your own role another name", "based_on does nothing on %s", name)
		}
		address, err := ParseWebURL(role.URL)
		needsCommand := role.Runtime == RuntimeCommand || role.Runtime == RuntimeACP
		switch isHTTP := role.Runtime == RuntimeHTTP; {
		case needsCommand && len(role.Command) == 0 && (name != DefaultRole || len(p.Agents) == 1):
			report("runtime", "add command: [PROGRAM, ARGUMENT]", "runtime %s needs a command", role.Runtime)
		case isHTTP && err != nil:
			report("url", "add url: https://HOST/v1", "runtime http needs the address of an endpoint")
		case isHTTP && address.User != nil:
			report("url", "name a secret with api_key", "the address holds a password")
		case isHTTP && role.Model == "" && name != DefaultRole:
			report("runtime", "add model: NAME", "runtime http needs a model")
		}
		for key, works := range map[string]bool{
			"url":     role.Runtime == RuntimeHTTP,
			"api_key": role.Runtime == RuntimeHTTP,
			"command": role.Runtime != RuntimeHTTP && role.Runtime != "",
		} {
			if at.Key(key) != nil && !works && (role.Runtime != "" || at.Key("runtime") == nil) {
				report(key, "name the runtime that it is for, or remove it", "%s does nothing with this runtime", key)
			}
		}
		if key := at.Get("api_key"); key != nil {
			checkSecretName(f, key)
		}
	}
}
