package egress

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/proc"
	"sluice/lazy"
	"sluice/templates"
)

// publicRegistries are allowed beside any mirror, since lock files name them.
// The Go proxy redirects large downloads to Google's storage.
var publicRegistries = strings.Fields(`
	proxy.golang.org sum.golang.org storage.googleapis.com
	registry.npmjs.org registry.yarnpkg.com
	pypi.org files.pythonhosted.org
	index.crates.io static.crates.io
	repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
	rubygems.org index.rubygems.org
	api.nuget.org`)

// registryVariables name registries. Only those that the step inherits count.
var registryVariables = strings.Fields(`
	GOPROXY GOSUMDB NPM_CONFIG_REGISTRY npm_config_registry YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY
	PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL`)

var (
	// registrySetting matches a setting that names registries, with the indented lines that go on with it.
	registrySetting = lazy.Regexp(`(?im)^[ \t]*"?` +
		`(?:(?:@[\w.-]+:)?registry|npmRegistryServer|(?:extra[-_])?index(?:[-_]url)?|url|GOPROXY|GOSUMDB)` +
		`"?[ \t=:].*(?:\n[ \t]+"?https?://.*)*|<url>[^<]*|"dl"\s*:\s*"[^"]*`)
	webAddress = lazy.Regexp(`https?://[^\s"',|<>{}\]]+`)
	xmlComment = lazy.Regexp(`(?s)<!--.*?-->`)
)

// Registries lists the public package registries, and those that the settings of the user's tools name.
// It reads nothing in a workspace, where a step could add a host of its own.
func Registries(inherited []string) (hosts []templates.Host) {
	for _, name := range publicRegistries {
		hosts = append(hosts, templates.Host{Name: name})
	}
	variables := proc.Variables(inherited)
	var settings []string
	for _, name := range registryVariables {
		settings = append(settings, variables[name])
	}
	for _, file := range settingsFiles(variables) {
		if text, err := os.ReadFile(file); err == nil {
			settings = append(settings, registrySetting().FindAllString(xmlComment().ReplaceAllString(string(text), ""), -1)...)
		}
	}
	for _, address := range webAddress().FindAllString(strings.Join(settings, "\n"), -1) {
		if host, err := hostOfURL(address); err == nil && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func settingsFiles(variables map[string]string) []string {
	home := cmp.Or(variables["HOME"], "/nonexistent")
	config := cmp.Or(variables["XDG_CONFIG_HOME"], filepath.Join(home, ".config"))
	cargo := cmp.Or(variables["CARGO_HOME"], filepath.Join(home, ".cargo"))
	// A cargo index says which host serves its downloads.
	files, _ := filepath.Glob(filepath.Join(cargo, "registry/index/*/config.json"))
	files = append(files,
		cmp.Or(variables["GOENV"], filepath.Join(config, "go/env")),
		filepath.Join(home, ".npmrc"),
		filepath.Join(home, ".yarnrc"),
		filepath.Join(home, ".yarnrc.yml"),
		filepath.Join(home, ".pip/pip.conf"),
		filepath.Join(config, "pip/pip.conf"),
		filepath.Join(config, "uv/uv.toml"),
		filepath.Join(cargo, "config.toml"),
		filepath.Join(cargo, "config"),
		filepath.Join(home, ".m2/settings.xml"),
		"/etc/npmrc",
		"/usr/etc/npmrc",
		"/usr/local/etc/npmrc",
		"/etc/pip.conf",
		"/etc/maven/settings.xml",
	)
	return slices.DeleteFunc(files, func(file string) bool { return !filepath.IsAbs(file) })
}
