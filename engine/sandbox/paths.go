package sandbox

import (
	"strings"

	"sluice/lazy"
)

var (
	systemPaths = strings.Fields(`
		/usr /bin /sbin /lib /lib32 /lib64 /opt /nix /snap /gnu /proc /sys /home/linuxbrew/.linuxbrew /run/current-system
		/var/lib/ca-certificates /var/cache/fontconfig`)
	// systemSockets lead to services that would fetch or build for a step.
	systemSockets = []string{"/nix/var/nix/daemon-socket"}
	devices       = strings.Fields(`/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty`)
	// sharedDevices are the machine's own only without namespaces. /dev/pts then stays closed, as it holds the user's terminals.
	sharedDevices = strings.Fields(`/dev/ptmx /dev/shm`)
	deviceLinks   = map[string]string{
		"/dev/ptmx":   "pts/ptmx",
		"/dev/fd":     "/proc/self/fd",
		"/dev/stdin":  "/proc/self/fd/0",
		"/dev/stdout": "/proc/self/fd/1",
		"/dev/stderr": "/proc/self/fd/2",
	}
	// systemSettings are what programs read of /etc. The rest of it is closed, since services keep their keys there.
	systemSettings = strings.Fields(`
		passwd group hosts host.conf hostname resolv.conf nsswitch.conf gai.conf services protocols localtime timezone
		os-release lsb-release debian_version machine-id mime.types magic locale.alias terminfo fonts profile profile.d
		bash.bashrc inputrc ld.so.cache ld.so.conf ld.so.conf.d ld.so.preload ld-musl-*.path alternatives static ssl/certs
		ssl/cert.pem ssl/openssl.cnf ca-certificates pki/ca-trust pki/tls/certs pki/tls/openssl.cnf crypto-policies gitconfig
		gitattributes npmrc pip.conf python3* java* maven perl php ruby clang chromium chromium.d claude-code codex gemini-cli
		opencode`)

	// toolchains and toolCaches are in the user's home. None of them is where its tool keeps a key.
	toolchains = strings.Fields(`
		.nvm .volta .pyenv .rbenv .asdf .sdkman/candidates .gem/ruby .bun/bin .deno/bin sdk go/bin .tool-versions .local/bin
		.local/lib .local/share/mise .local/share/fnm .local/share/pipx .local/share/uv/python .local/share/uv/tools
		.config/git/ignore .cache/ms-playwright`)
	toolCaches = strings.Fields(`
		.cache/uv .cache/yarn .cache/pnpm .cache/node/corepack .cache/golangci-lint .cache/ccache .yarn/berry/cache
		.local/share/pnpm/store .bun/install/cache .m2/repository .gradle/caches .gradle/wrapper .nuget/packages`)
	cargoCaches = strings.Fields(`registry git`)
	// toolSettings are copied without the lines that hold a key.
	toolSettings = strings.Fields(`
		.gitconfig .config/git/config .npmrc .yarnrc .yarnrc.yml .config/pip/pip.conf .pip/pip.conf .config/mise/config.toml
		.config/uv/uv.toml`)

	// These variables name what may be read, and further caches.
	toolchainVariables = strings.Fields(`
		GOROOT JAVA_HOME ANDROID_HOME DOTNET_ROOT VIRTUAL_ENV CONDA_PREFIX NVM_DIR VOLTA_HOME PNPM_HOME PYENV_ROOT RBENV_ROOT
		ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR GEM_HOME GEM_PATH NODE_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SSL_CERT_FILE
		SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT`)
	cacheVariables = strings.Fields(`CARGO_TARGET_DIR UV_CACHE_DIR COREPACK_HOME`)

	// keyLine matches a setting that holds a key, or an address with a password or a token in it.
	keyLine = lazy.Regexp(`(?im)^(\s*"?[^\s=\[]*(token|password|secret|_auth|authident|apikey|extraheader)\w*"?\s*[=: ].*` +
		`|.*://([^/\s@]*:[^/\s@]+|[^/\s@]{30,})@.*|.*<(password|passphrase|httpHeaders)>.*)$`)
	proxyLine = lazy.Regexp(`(?im)^\s*(https?-?)?proxy\s*[=: ].*$`)
)
