package templates

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Sandbox says what a step may reach. Paths from the workspace narrow that to themselves, and others add to it.
//
//nolint:lll // A struct tag cannot be wrapped.
type Sandbox struct {
	yamldoc.Origin
	Read    Names    `json:"read,omitempty" jsonschema:"More that it may read, from / or ~. Paths in the workspace hide the rest of it."`
	Write   Names    `json:"write,omitempty" jsonschema:"More that it may write, from / or ~. Paths in the workspace, or [], make the rest of it read-only."`
	Network *Network `json:"network,omitempty" jsonschema:"More hosts that it may reach, as name, *.name or name:port. true opens the network, and false closes it."`
	Off     bool     `json:"-"`
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (s *Sandbox) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	if on, isSwitch := yamldoc.ParseBool(n.Text); isSwitch {
		s.Off = !on
		return
	}
	if n.Kind != yamldoc.Map {
		f.Report(n, name+" must be false, true or a map", "write sandbox: {read: [PATH], write: [PATH], network: [HOST]}")
		return
	}
	f.Decode(name, n, (*sandboxKeys)(s))
	for _, at := range slices.Concat(n.Get("read").Each(), n.Get("write").Each()) {
		if strings.ContainsAny(at.Text, "*?") || strings.Contains(at.Text, expr.Open) {
			f.Report(at, "a sandbox takes plain paths, without globs or ${{ }}", "name the folder")
		} else if at.Kind == yamldoc.Scalar && !IsOutside(at.Text) && !filepath.IsLocal(at.Text) {
			f.Report(at, fmt.Sprintf("%q leads out of the workspace", at.Text), "start it with / or ~/")
		}
	}
}

type sandboxKeys Sandbox

// IsOutside reports whether a path of a sandbox starts from the root or the home folder.
func IsOutside(path string) bool {
	return filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/")
}

// Secret is what the project file says about a secret. Its value is kept elsewhere.
type Secret struct {
	Routine  bool  `json:"routine,omitempty" jsonschema:"Lets a step use it without asking."`
	Branches Names `json:"branches,omitempty" jsonschema:"Globs of other branches than the tracked one whose code may have it."`

	Environments Names `json:"environments,omitempty" jsonschema:"Only the steps of a deployment to one of these get it. Default: any step."`

	Command *Command  `json:"command,omitempty" jsonschema:"Prints the value when a step needs it. The value is then never stored."`
	Secrets Names     `json:"secrets,omitempty" jsonschema:"Stored secrets that the command gets as variables, such as its token."`
	Timeout *Duration `json:"timeout,omitempty" jsonschema:"How long the command may take. Default: 1m."`
}

// Covers reports whether the code of a branch, other than the tracked one, may have the secret. s may be nil.
func (s *Secret) Covers(branch string) bool {
	return s != nil && slices.ContainsFunc(s.Branches, func(glob string) bool { return MatchesBranch(glob, branch) })
}

// ExposesKey reports whether the role's agent starts processes in the workspace that can read its runtime's key or sign-in.
func (r *Role) ExposesKey() bool {
	return r.Runtime != RuntimeHTTP && (r.Runtime != RuntimeCommand || r.APIKey != "")
}

// CheckSecretName says why a name cannot be a secret's, or returns nil.
func CheckSecretName(name string) error {
	if len(name) > 128 || !validVariable().MatchString(name) || strings.HasPrefix(name, "SLUICE_") {
		return fmt.Errorf("%.80q is not a valid name for a secret; use letters, digits and _, and do not start with SLUICE_", name)
	}
	return nil
}

func checkSecretName(f *yamldoc.File, at *yamldoc.Node) {
	if err := CheckSecretName(at.Text); err != nil && at.Kind == yamldoc.Scalar {
		f.ReportError(at, err)
	}
}

func (c *checker) checkSecrets(n *Node) {
	for _, at := range n.Source.Get("secrets").Each() {
		checkSecretName(c.File, at)
		if n.Env[at.Text] != nil || c.Env[at.Text] != nil {
			c.report(at, "rename one", "%s is both a secret and a variable under env", at.Text)
		} else if forge := c.loader.Project.Forge; forge != nil && forge.Token == at.Text {
			c.report(at, "store a token for the step under another name", "%s is the forge's token, which no step gets", at.Text)
		}
	}
}

// SensitiveSecrets returns those of a node's secrets that the project does not mark as routine.
func (p *Project) SensitiveSecrets(n *Node) []string {
	return slices.DeleteFunc(slices.Clone(n.Secrets), func(name string) bool { return p.Secrets[name] != nil && p.Secrets[name].Routine })
}

// NeedsSandbox reports whether the node is to run in a sandbox, whether or not it has turned that off.
func (n *Node) NeedsSandbox(exposed bool) bool {
	if n.Kind == KindAgent {
		return n.IsAgent() && n.Role.Runtime != RuntimeHTTP
	}
	return n.Kind.StartsProcess() && (exposed || n.Sandbox != nil && !n.Sandbox.Off)
}

// MatchesBranch reports whether a glob covers a branch. Code that is on no branch is covered only by **.
func MatchesBranch(glob, branch string) bool {
	return glob == "**" || branch != "" && doublestar.MatchUnvalidated(glob, branch)
}

// WhyNeedsHostAccess says what the node asks for that only a project with host access gets, or returns "".
func (n *Node) WhyNeedsHostAccess() string {
	if own := n.Sandbox; own != nil {
		if own.Off {
			return n.ID + " has sandbox: false"
		}
		if path := n.OutsidePath(); path != "" {
			return n.ID + " opens " + path + " in its sandbox"
		}
	}
	// The program would be given the sign-in that the server's user has for that runtime.
	if n.IsAgent() && n.Role.Command != nil && n.Role.Runtime != RuntimeCommand && n.Role.Runtime != RuntimeACP {
		return fmt.Sprintf("the role of %s names its own command for the runtime %s", n.ID, n.Role.Runtime)
	}
	return ""
}
