package templates

import (
	"fmt"
	"strings"

	"sluice/lazy"

	"sluice/templates/yamldoc"
)

// ForgeKind is the software that a forge runs.
type ForgeKind string

// The kinds of forge.
const (
	GitHub ForgeKind = "github"
	GitLab ForgeKind = "gitlab"
	Gitea  ForgeKind = "gitea"
)

// Choices implements yamldoc.Enum.
func (ForgeKind) Choices() []string { return []string{"github", "gitlab", "gitea"} }

// Forge is where a project has its pull requests and commit statuses.
type Forge struct {
	yamldoc.Origin
	Kind       ForgeKind `json:"kind" jsonschema:"The software that it runs."`
	URL        string    `json:"url" jsonschema:"Its front page, such as https://github.com."`
	Repository string    `json:"repository" jsonschema:"The repository's path there, such as team/shop."`
	Token      string    `json:"token" jsonschema:"The name of the secret that holds its token. No step gets that secret."`
}

// Site returns the URL with no slash at its end.
func (f *Forge) Site() string { return strings.TrimRight(f.URL, "/") }

// CloneURL returns where git finds the repository.
func (f *Forge) CloneURL() string { return f.Site() + "/" + f.Repository + ".git" }

var (
	validRepository = lazy.Regexp(`^\w[\w.-]*(/\.?[\w-][\w.-]*)+$`)
	likeAToken      = lazy.Regexp(`^(gh[pousr]_|github_pat_|glpat-)[\w.-]{20,}$|^[0-9a-f]{40}$`)
)

func (f *Forge) check(file *yamldoc.File, key *yamldoc.Node) {
	if f == nil || !f.Source.CanBeMap() {
		return
	}
	for _, name := range []string{"kind", "url", "repository", "token"} {
		if !f.Has(name) {
			const hint = "write forge: {kind: github, url: https://github.com, repository: team/shop, token: FORGE_TOKEN}"
			file.Report(key, "forge needs "+name, hint)
		}
	}
	isGiven := func(name string) bool { return f.Has(name) && f.Source.Get(name).Kind == yamldoc.Scalar }
	f.Repository = strings.TrimSuffix(f.Repository, ".git")
	switch address, err := ParseWebURL(f.URL); {
	case !isGiven("url"):
	case err != nil || address.User != nil || strings.ContainsAny(f.URL, "?# "):
		file.Report(f.Source.Get("url"), "url must be the forge's front page, with no user or query", "write it as https://github.com")
	case f.Repository != "" && strings.HasSuffix(strings.TrimSuffix(f.Site(), ".git"), "/"+f.Repository):
		file.Report(f.Source.Get("url"), "url is the repository's, not the forge's", "end it before /"+f.Repository)
	}
	if isGiven("repository") && (!validRepository().MatchString(f.Repository) || f.Kind != GitLab && strings.Count(f.Repository, "/") > 1) {
		const hint = "write OWNER/NAME, such as team/shop"
		file.Report(f.Source.Get("repository"), fmt.Sprintf("%q is not the path of a repository", f.Repository), hint)
	}
	if likeAToken().MatchString(f.Token) {
		const hint = "write token: FORGE_TOKEN, and store the value with sluice secrets set FORGE_TOKEN"
		file.Report(f.Source.Get("token"), "token is the name of a secret, and this looks like its value", hint)
	} else if isGiven("token") {
		checkSecretName(file, f.Source.Get("token"))
	}
}
