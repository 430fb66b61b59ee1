package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/lazy"
)

// setup is all that a CLI gets: its own part of the user's environment and state, and Sluice's settings for it.
// Paths in the private home are relative to it.
type setup struct {
	user            map[string]string
	model, provider string

	// variables are the user's, and keyNames those among them that hold a key under a name that does not say so.
	variables map[string]string
	keyNames  []string
	// switches are Sluice's variables, and places those that name a path in the private home.
	switches, places map[string]string
	// folders are emptied before each call, and then get logins, settings and files.
	folders  []string
	logins   []login
	settings map[string]document
	files    map[string][]byte
	err      error
}

func newSetup(environ []string, settings Settings) *setup {
	s := &setup{
		model: settings.Model, provider: settings.Provider,
		user: map[string]string{}, variables: map[string]string{}, switches: map[string]string{}, places: map[string]string{},
		settings: map[string]document{}, files: map[string][]byte{},
	}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			s.user[name] = value
		}
	}
	return s
}

// pass gives the CLI the user's variables whose names match.
func (s *setup) pass(patterns ...string) {
	for name, value := range s.user {
		if slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }) {
			s.variables[name] = value
		}
	}
}

// passKey passes a variable that the user's settings name as holding a key.
func (s *setup) passKey(name string) {
	if value, ok := s.user[name]; ok {
		s.variables[name] = value
		s.keyNames = append(s.keyNames, name)
	}
}

// userPath finds a file in the folder that a variable names, or else in the usual one under the user's home.
// With neither it returns "", where there is no file.
func (s *setup) userPath(variable, usual, name string) string {
	if folder, ok := s.user[variable]; ok {
		return filepath.Join(folder, name)
	}
	if home, ok := s.user["HOME"]; ok {
		return filepath.Join(home, usual, name)
	}
	return ""
}

// read returns one of the user's files, or nil if there is none.
func (s *setup) read(path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.err = fmt.Errorf("the agent's sign-in cannot be read: %w", err)
	}
	return data
}

func (s *setup) readSettings(path string) document {
	settings, err := parseDocument(path, s.read(path))
	if err != nil {
		// The parser's own words could quote a key.
		s.err = fmt.Errorf("%s is not well formed: correct it, or remove it", path)
	}
	return settings
}

// passAWS and passGoogleCloud are for a CLI that the user has pointed at that cloud. No other gets its keys.
func (s *setup) passAWS() {
	s.pass(
		"AWS_REGION",
		"AWS_DEFAULT_REGION",
		"AWS_ACCESS_KEY_ID",
		"AWS_SECRET_ACCESS_KEY",
		"AWS_SESSION_TOKEN",
		"AWS_BEARER_TOKEN_BEDROCK",
	)
}

func (s *setup) passGoogleCloud() {
	const variable, private = "GOOGLE_APPLICATION_CREDENTIALS", ".google-cloud/credentials.json"
	s.pass("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GCLOUD_PROJECT")
	source, named := s.user[variable]
	if !named {
		source = s.userPath("CLOUDSDK_CONFIG", ".config/gcloud", "application_default_credentials.json")
	}
	if s.copyLogin(source, private) {
		s.folders = append(s.folders, path.Dir(private))
		s.places[variable] = private
	}
}

// install writes the files. It first removes what an earlier call left, which the agent could have written.
func (s *setup) install(home string) error {
	if s.err != nil {
		return s.err
	}
	if err := s.writeFiles(home); err != nil {
		return fmt.Errorf("the agent's home cannot be prepared: %w", err)
	}
	return nil
}

func (s *setup) writeFiles(home string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, folder := range s.folders {
		if err := root.RemoveAll(folder); err != nil {
			return err
		}
		if err := root.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	files := maps.Clone(s.files)
	for _, login := range s.logins {
		files[login.private] = login.given()
	}
	for name, settings := range s.settings {
		if files[name], err = settings.format(name); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(name, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s *setup) env(home string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		env = append(env, name+"="+s.variables[name])
	}
	return append(env, s.switchesIn(home)...)
}

func (s *setup) switchesIn(home string) (env []string) {
	for name, value := range s.switches {
		env = append(env, name+"="+value)
	}
	for name, place := range s.places {
		env = append(env, name+"="+filepath.Join(home, place))
	}
	slices.Sort(env)
	return env
}

// secretName matches the name of a variable or field that holds a credential.
var secretName = lazy.Regexp(`(?i)(key|token|secret|password|authorization|_TOKEN_BEDROCK|_KEY_ID|_HEADERS)$|^(access|refresh)$`)

func (s *setup) keyVariables() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.variables)), func(name string) bool {
		return !secretName().MatchString(name) && !slices.Contains(s.keyNames, name)
	})
}

// shortestSecret leaves out a local server's key such as "none", which is no secret and would be masked everywhere.
const shortestSecret = 8

func (s *setup) secrets() (secrets []string) {
	for _, name := range s.keyVariables() {
		secrets = append(secrets, s.variables[name])
	}
	for _, login := range s.logins {
		secrets = append(secrets, login.secrets()...)
	}
	for _, settings := range s.settings {
		secrets = append(secrets, secretsIn("", settings)...)
	}
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

func (s *setup) signsInWith() string {
	if names := s.keyVariables(); len(names) > 0 {
		return names[0]
	}
	if len(s.logins) > 0 {
		return s.logins[0].source
	}
	for name, settings := range s.settings {
		if len(secretsIn("", settings)) > 0 {
			return path.Base(name)
		}
	}
	return ""
}
