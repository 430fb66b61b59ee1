package proc

import (
	"path"
	"slices"
	"strings"
)

// inherited, with LC_*, is the environment that every step gets: where things are, and nothing that proves who one is.
var inherited = strings.Fields(`
	PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LANGUAGE TERM NO_COLOR
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT
	CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR
	GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOTOOLCHAIN CGO_ENABLED
	CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS
	NODE_OPTIONS NODE_PATH NVM_DIR PNPM_HOME VOLTA_HOME COREPACK_HOME
	VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PIP_CACHE_DIR UV_CACHE_DIR
	JAVA_HOME GRADLE_USER_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
`)

// Inherit keeps the variables that are on the built-in list or match one of the project's patterns.
func Inherit(environ, patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		// Sluice's own variables hold the keys to its state, so no wildcard passes them on.
		if strings.HasPrefix(name, "SLUICE_") {
			return !slices.Contains(patterns, name)
		}
		return !slices.Contains(inherited, name) && !strings.HasPrefix(name, "LC_") && !matchesAny(patterns, name)
	})
}

// Matching keeps the variables whose names match one of the patterns.
func Matching(environ, patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !matchesAny(patterns, name)
	})
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // The project file's patterns were checked when it was read.
		return matched
	})
}

// Variables returns an environment by name. Of two values for one name the later counts, as it does for a process.
func Variables(environ []string) map[string]string {
	variables := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables
}
