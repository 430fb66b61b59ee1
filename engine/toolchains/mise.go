package toolchains

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/proc"
	"sluice/engine/sandbox"
)

// ErrNoMise says that the installer is missing.
var ErrNoMise = errors.New("mise, which installs tools, is not on PATH; see https://mise.jdx.dev for how to install it")

// FindMise returns the path of mise on the PATH of an environment.
func FindMise(environ []string) (string, error) {
	program, isFound := proc.FindInstalled("mise", environ)
	if !isFound {
		return "", ErrNoMise
	}
	return program, nil
}

// Mise is the installer.
type Mise struct {
	Program string
	// Environ is Sluice's environment, of which mise gets only the settings that say where to download from.
	Environ []string
	// MayUseToken lets mise have the operator's MISE_GITHUB_TOKEN, which could also fetch private releases.
	MayUseToken bool
	Run         Runner
}

var (
	// fixedSettings keep mise from reading settings, from running plugins and build scripts, and from calling its own servers.
	fixedSettings = strings.Fields(`
		MISE_NO_CONFIG=1 MISE_NO_HOOKS=1 MISE_NO_ENV=1 MISE_NETRC=0 MISE_YES=1 NO_COLOR=1
		MISE_DISABLE_BACKENDS=asdf,vfox,npm,pipx,gem,cargo,go,spm,dotnet,conda
		MISE_NODE_COMPILE=0 MISE_PYTHON_COMPILE=0 MISE_RUBY_COMPILE=0 MISE_ERLANG_COMPILE=0
		MISE_USE_VERSIONS_HOST=0 MISE_USE_VERSIONS_HOST_TRACK=0 MISE_DISABLE_UPDATE_WARNING=1
		GOTOOLCHAIN=local GIT_TERMINAL_PROMPT=0`)
	// downloadSettings are the operator's, and say where downloads come from.
	downloadSettings = strings.Fields(`
		PATH HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR
		MISE_URL_REPLACEMENTS MISE_GO_DOWNLOAD_MIRROR MISE_GO_REPO MISE_NODE_MIRROR_URL MISE_NODE_FLAVOR MISE_NODE_GPG_VERIFY
		MISE_RUBY_PRECOMPILED_URL MISE_AQUA_REGISTRY_URL MISE_HTTP_TIMEOUT MISE_HTTP_RETRIES RUSTUP_DIST_SERVER RUSTUP_UPDATE_ROOT`)
	// writtenFolders are variables by which mise would have steps write into the installation, which they share.
	writtenFolders = []string{"GOBIN", "GOPATH", "CARGO_HOME", "GEM_HOME"}
)

const tokenSetting = "MISE_GITHUB_TOKEN"

func (m Mise) environment(dir string) (env []string) {
	operators := proc.Variables(m.Environ)
	for _, name := range downloadSettings {
		if value, isSet := operators[name]; isSet {
			env = append(env, name+"="+value)
		}
	}
	if m.MayUseToken && operators[tokenSetting] != "" {
		env = append(env, tokenSetting+"="+operators[tokenSetting])
	}
	ownFolders := []string{
		"HOME=" + filepath.Join(dir, "home"),
		"MISE_SYSTEM_CONFIG_DIR=" + filepath.Join(dir, "home"),
		"MISE_SYSTEM_DATA_DIR=" + filepath.Join(dir, "home"),
		"MISE_DATA_DIR=" + dir,
		"RUSTUP_HOME=" + filepath.Join(dir, "rustup"),
		"CARGO_HOME=" + filepath.Join(dir, "cargo"),
	}
	return slices.Concat(env, fixedSettings, ownFolders)
}

// install installs one toolchain into an empty folder.
func (m Mise) install(ctx context.Context, dir string, request Request) (Toolchain, error) {
	if err := os.Mkdir(filepath.Join(dir, "home"), 0o700); err != nil {
		return Toolchain{}, err
	}
	if _, err := m.call(ctx, dir, "install", "--", request.String()); err != nil {
		return Toolchain{}, err
	}
	version, err := m.installedVersion(ctx, dir, request)
	if err != nil {
		return Toolchain{}, err
	}
	var variables map[string]string
	if err := m.ask(ctx, dir, &variables, "env", "--json", "--", request.Name+"@"+version); err != nil {
		return Toolchain{}, err
	}
	toolchain := describe(dir, version, variables)
	if !slices.ContainsFunc(toolchain.Path, hasFiles) {
		return Toolchain{}, errors.New("mise installed no program")
	}
	return toolchain, nil
}

func (m Mise) installedVersion(ctx context.Context, dir string, request Request) (string, error) {
	answer, err := m.call(ctx, dir, "where", "--", request.String())
	if err != nil {
		return "", err
	}
	folder := strings.TrimSpace(string(answer))
	// A short version is a link to the exact one. For Rust, the exact one is a link too, and leads elsewhere.
	target, err := os.Readlink(folder)
	if err == nil && !filepath.IsAbs(target) {
		folder = target
	}
	return filepath.Base(folder), nil
}

// describe picks what steps need from the variables that mise would give a shell.
func describe(dir, version string, variables map[string]string) Toolchain {
	toolchain := Toolchain{Version: version, Dir: dir}
	for _, folder := range filepath.SplitList(variables["PATH"]) {
		if sandbox.Contains(dir, folder) {
			toolchain.Path = append(toolchain.Path, folder)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if name != "PATH" && !slices.Contains(writtenFolders, name) {
			toolchain.Variables = append(toolchain.Variables, name+"="+variables[name])
		}
	}
	// Otherwise go would fetch and run a later version of itself, if go.mod asked for one.
	if variables["GOROOT"] != "" {
		toolchain.Variables = append(toolchain.Variables, "GOTOOLCHAIN=local")
	}
	return toolchain
}

func (m Mise) call(ctx context.Context, dir string, args ...string) ([]byte, error) {
	var answer bytes.Buffer
	command := Command{Dir: dir, Args: append([]string{m.Program}, args...), Env: m.environment(dir), Stdout: &answer}
	if err := m.Run(ctx, command); err != nil {
		return nil, fmt.Errorf("mise %s: %w", args[0], err)
	}
	return answer.Bytes(), nil
}

func (m Mise) ask(ctx context.Context, dir string, answer any, args ...string) error {
	text, err := m.call(ctx, dir, args...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, answer); err != nil {
		return fmt.Errorf("reading the answer of mise %s: %w", args[0], err)
	}
	return nil
}
