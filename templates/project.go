package templates

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Project is .sluice/project.yaml.
//
//nolint:lll // A struct tag cannot be wrapped.
type Project struct {
	yamldoc.Origin
	Branch     string           `json:"branch,omitempty" jsonschema:"The tracked branch. Default: the repository's own."`
	Mode       Mode             `json:"mode,omitempty" jsonschema:"The mode of workflows that name none. Default: hybrid."`
	Setup      *Command         `json:"setup,omitempty" jsonschema:"A script that prepares each new worktree."`
	Tools      Tools            `json:"tools,omitempty" jsonschema:"Toolchains by name and version, first on the PATH of setup and of every step."`
	Cache      *Cache           `json:"cache,omitempty" jsonschema:"What each new worktree gets, before setup, from an earlier run on the tracked branch."`
	Copy       Names            `json:"copy,omitempty" jsonschema:"Ignored files that worktrees need. They are never snapshotted."`
	Protected  Names            `json:"protected,omitempty" jsonschema:"Globs of paths that rules find in change.protected."`
	InheritEnv Names            `json:"inherit_env,omitempty" jsonschema:"Environment variables that steps inherit beside the built-in list. * matches any text."`
	Network    Names            `json:"network,omitempty" jsonschema:"More hosts that every sandboxed step may reach, as name, *.name or name:port."`
	Approvers  map[string]Names `json:"approvers,omitempty" jsonschema:"Groups of people, by name. A server's sign-in provider can add members."`

	Agents       map[string]*Role        `json:"agents,omitempty" jsonschema:"Roles, by name. Each starts from the one named default."`
	Capabilities map[string]*Capability  `json:"capabilities,omitempty" jsonschema:"Actions that capability nodes and plans can run, by name."`
	Secrets      map[string]*Secret      `json:"secrets,omitempty" jsonschema:"Terms for secrets, by name. sluice secrets set stores a value, or a command fetches it."`
	Environments map[string]*Environment `json:"environments,omitempty" jsonschema:"The places that releases are deployed to, by name."`
	Budget       *Budget                 `json:"budget,omitempty" jsonschema:"The most that the project's runs may spend in a day, in UTC."`
	Quotas       map[string]*Quota       `json:"quotas,omitempty" jsonschema:"Allowances, by provider. An agent waits while its provider's is used up."`
	Prices       map[string]*Price       `json:"prices,omitempty" jsonschema:"Prices by model, in place of the built-in ones."`
	Limits       Limits                  `json:"limits,omitzero" jsonschema:"How many of the project's goals may be under way."`
	Notify       *Notify                 `json:"notify,omitempty" jsonschema:"Where a server sends requests, failures and events."`
	Forge        *Forge                  `json:"forge,omitempty" jsonschema:"Where the project has its pull requests and commit statuses."`
	Retention    Retention               `json:"retention,omitzero" jsonschema:"How long the files of finished runs are kept."`

	PublicBadges bool `json:"public_badges,omitempty" jsonschema:"Lets anyone see the status badges of the project's workflows, with no sign-in."`
}

// Retention says when the files of finished runs are reclaimed.
type Retention struct {
	yamldoc.Origin
	Worktrees *Duration `json:"worktrees,omitempty" jsonschema:"How long a finished run keeps its worktree. Default: 7d."`
	Keep      *int      `json:"keep,omitempty" jsonschema:"How many finished runs keep their worktrees, at most. Default: 10."`
	Logs      *Duration `json:"logs,omitempty" jsonschema:"How long logs and artifacts are kept. Default: for ever."`
}

// CurrentTermsFile is where a promotion or a rollback pins today's project file, beside that of its release.
// The name is hidden, so a file in a repository is never taken for it.
const CurrentTermsFile = ProjectDir + "/.current.yaml"

// takeTermsOf replaces what says who may do what with that of a newer project file. How the project builds and deploys stays.
func (p *Project) takeTermsOf(current *Project) {
	p.Branch = current.Branch
	p.Mode = current.Mode
	p.Protected = current.Protected
	p.InheritEnv = current.InheritEnv
	p.Network = current.Network
	p.Approvers = current.Approvers
	p.Secrets = current.Secrets
	p.Budget = current.Budget
	p.Forge = current.Forge
	p.Retention = current.Retention
}

// GroupPrefix marks a group in a list of people. It stands for those whom a sign-in provider puts in that group.
const GroupPrefix = "group:"

// People returns the distinct people that a list of people and groups names, and each of those groups.
func (p *Project) People(names []string) []string {
	var people []string
	for _, name := range names {
		if members, isGroup := p.Approvers[name]; isGroup {
			people = append(append(people, members...), GroupPrefix+name)
		} else {
			people = append(people, name)
		}
	}
	slices.Sort(people)
	return slices.Compact(people)
}

// knownPeople returns the people that a list names, or none if a group in it is left to a sign-in provider.
func (p *Project) knownPeople(names []string) []string {
	for _, name := range names {
		if members, isGroup := p.Approvers[name]; isGroup && len(members) == 0 {
			return nil
		}
	}
	return slices.DeleteFunc(p.People(names), func(name string) bool { return strings.HasPrefix(name, GroupPrefix) })
}

func parseProject(f *yamldoc.File) *Project {
	p := &Project{}
	if f.Root == nil {
		return p
	}
	f.Decode("the project file", f.Root, p)
	p.checkRoles(f)
	p.checkTools(f)
	p.checkSpending(f)
	p.checkLimits(f)
	p.checkCapabilities(f)
	p.checkSecretCommands(f)
	p.checkEnvironments(f)
	p.Notify.check(f)
	p.Cache.check(f, p.Source.Key("cache"))
	p.Forge.check(f, p.Source.Key("forge"))
	for _, entry := range p.Source.Get("secrets").Entries() {
		checkSecretName(f, entry.Key)
		checkGlobs(f, entry.Value.Get("branches"))
	}
	if keep := p.Retention.Keep; keep != nil && *keep < 0 {
		f.Report(p.Retention.Source.Get("keep"), "keep cannot be less than zero", "write 0 to keep none")
	}
	checkGlobs(f, p.Source.Get("copy"))
	checkGlobs(f, p.Source.Get("protected"))
	checkHosts(f, p.Source.Get("network"))
	for _, pattern := range p.Source.Get("inherit_env").Each() {
		if _, err := path.Match(pattern.Text, ""); err != nil {
			f.Report(pattern, fmt.Sprintf("%q is not a valid pattern", pattern.Text), "write a name, with * for any text")
		}
	}
	for _, part := range p.Source.Get("setup").Each() {
		if strings.Contains(part.Text, expr.Open) {
			f.ReportNear(part, expr.Open, "${{ }} does not work in setup", "setup is the same for every run; use a step for anything else")
		}
	}
	for _, group := range p.Source.Get("approvers").Entries() {
		if group.Value.Kind == yamldoc.Null {
			const hint = "list at least one user name, or write [] if a sign-in provider supplies them"
			f.Report(group.Key, fmt.Sprintf("group %q has nobody in it", group.Key.Text), hint)
		}
		for _, member := range group.Value.Each() {
			if _, isGroup := p.Approvers[member.Text]; isGroup && member.Text != group.Key.Text {
				f.Report(member, fmt.Sprintf("%q is a group, and groups do not nest", member.Text), "list its people here")
			}
		}
	}
	return p
}

func checkGlobs(f *yamldoc.File, patterns *yamldoc.Node) {
	for _, pattern := range patterns.Each() {
		switch {
		case pattern.Kind != yamldoc.Scalar:
		case strings.Contains(pattern.Text, expr.Open):
			f.ReportNear(pattern, expr.Open, "${{ }} does not work in a path", "use a glob, such as dist/*.tar.gz")
		case !filepath.IsLocal(pattern.Text):
			f.Report(pattern, fmt.Sprintf("%q is outside the workspace", pattern.Text), "write a relative path without ..")
		case !doublestar.ValidatePattern(pattern.Text):
			f.Report(pattern, fmt.Sprintf("%q is not a valid glob", pattern.Text), "close every [ and {")
		}
	}
}

// MatchesAny reports whether a slash-separated path, or a folder above it, matches one of the globs.
func MatchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(path.Join(glob, "**"), name)
	})
}
