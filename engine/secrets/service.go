package secrets

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/clock"
	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// Service stores the secrets of projects, and gives their values to the rest of the engine.
type Service struct {
	Store *store.Store
	Home  home.Dir
	Now   clock.Clock
	// Environ is the process's environment, in which SLUICE_SECRET_NAME gives a secret its value.
	Environ []string
	// ServedPaths is set in a server, and lists its projects. With several, the environment gives no secrets.
	ServedPaths func(context.Context) ([]string, error)
	// Declared returns what a project's file says about its secrets, or nil if that cannot be read.
	Declared func(ctx context.Context, project string) map[string]*templates.Secret
}

// VariablePrefix starts the environment variables that give secrets their values, in place of stored values.
const VariablePrefix = "SLUICE_SECRET_"

// Secret describes a secret. Its value is never shown.
type Secret struct {
	Name string `json:"name"`
	// Source is stored, environment or command.
	Source string    `json:"source"`
	SetBy  string    `json:"set_by,omitempty"`
	SetAt  time.Time `json:"set_at,omitzero"`
	// Problem says why the value cannot be used.
	Problem string `json:"problem,omitempty"`
	value   string
}

// Value returns the secret itself. It is no field, so that it never gets into JSON.
func (s Secret) Value() string { return s.value }

// Where a secret's value comes from.
const (
	SourceStored      = "stored"
	SourceEnvironment = "environment"
	SourceCommand     = "command"
)

// Set stores a secret of the project at a path.
func (svc *Service) Set(ctx context.Context, by access.Caller, project, name, value string) error {
	if err := templates.CheckSecretName(name); err != nil {
		return errs.Invalid(err.Error())
	}
	value, err := Clean(value)
	if err != nil {
		return errs.Invalid(err.Error())
	}
	return svc.SetUnchecked(ctx, by, project, name, value)
}

// SetUnchecked is Set for Sluice's own secrets, such as a remote's credential. No workflow can use their names.
func (svc *Service) SetUnchecked(ctx context.Context, by access.Caller, project, name, value string) error {
	if err := svc.checkNewKey(ctx); err != nil {
		return err
	}
	key, err := EnsureKey(svc.Home.SecretsKey())
	if err != nil {
		return err
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "secret_set", by.Person, name, "")
	entry.Project = project
	sealed := key.Seal(project, name, value)
	row := store.Secret{Project: project, Name: name, Sealed: sealed, SetBy: by.Person, SetAt: entry.Time.UnixMilli()}
	return svc.Store.SetSecret(ctx, row, entry)
}

// Remove forgets a stored secret.
func (svc *Service) Remove(ctx context.Context, by access.Caller, project, name string) error {
	if err := templates.CheckSecretName(name); err != nil {
		return errs.Invalid(err.Error())
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "secret_removed", by.Person, name, "")
	entry.Project = project
	if err := svc.Store.RemoveSecret(ctx, project, name, entry); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return errs.NotFoundf("the project has no stored secret %s; sluice secrets list lists them", name)
}

// List returns the secrets that a project's steps can name, sorted by name.
func (svc *Service) List(ctx context.Context, project string) ([]Secret, error) {
	all, err := svc.ListAll(ctx, project)
	if err != nil {
		return nil, err
	}
	isSluicesOwn := func(secret Secret) bool { return templates.CheckSecretName(secret.Name) != nil }
	all = slices.DeleteFunc(all, isSluicesOwn)
	declared := svc.Declared(ctx, project)
	for i, secret := range all {
		if declared[secret.Name].IsFetched() {
			all[i].Problem = "it is not used, since the project file gives the secret a command"
		}
	}
	for name, terms := range declared {
		if terms.IsFetched() && !slices.ContainsFunc(all, func(secret Secret) bool { return secret.Name == name }) {
			all = append(all, Secret{Name: name, Source: SourceCommand})
		}
	}
	slices.SortFunc(all, func(a, b Secret) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// ListAll returns the secrets that have a value here, Sluice's own too. A secret in the environment hides a stored one of the same name.
func (svc *Service) ListAll(ctx context.Context, project string) ([]Secret, error) {
	rows, err := svc.Store.Secrets(ctx, project)
	if err != nil {
		return nil, err
	}
	byName, err := svc.FromEnvironment(ctx, project)
	if err != nil {
		return nil, err
	}
	all := slices.AppendSeq([]Secret{}, maps.Values(byName))
	for _, row := range rows {
		if _, isHidden := byName[row.Name]; isHidden {
			continue
		}
		secret := Secret{Name: row.Name, Source: SourceStored, SetBy: row.SetBy, SetAt: time.UnixMilli(row.SetAt).UTC()}
		if secret.value, err = svc.unseal(row); err != nil {
			secret.Problem = OtherKeyProblem
		}
		all = append(all, secret)
	}
	slices.SortFunc(all, func(a, b Secret) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

func (svc *Service) unseal(row store.Secret) (string, error) {
	key, err := ReadKey(svc.Home.SecretsKey())
	if err != nil {
		return "", err
	}
	return key.Open(row.Project, row.Name, row.Sealed)
}

// FromEnvironment returns the secrets that the environment gives a project, by name.
// A server with several projects cannot tell whose they are, and so takes none.
func (svc *Service) FromEnvironment(ctx context.Context, project string) (map[string]Secret, error) {
	given := map[string]Secret{}
	for _, variable := range svc.Environ {
		rest, isSecret := strings.CutPrefix(variable, VariablePrefix)
		name, value, _ := strings.Cut(rest, "=")
		if !isSecret || value == "" {
			continue
		}
		value, err := Clean(value)
		secret := Secret{Name: name, Source: SourceEnvironment, value: value}
		if err != nil {
			secret.Problem = err.Error()
		}
		given[name] = secret
	}
	if len(given) == 0 || svc.ServedPaths == nil {
		return given, nil
	}
	paths, err := svc.ServedPaths(ctx)
	if err != nil || !slices.Equal(paths, []string{project}) {
		return nil, err
	}
	return given, nil
}

// Values returns the values of a project's secrets by name. It leaves out those that cannot be used.
func (svc *Service) Values(ctx context.Context, project string) (map[string]string, error) {
	all, err := svc.ListAll(ctx, project)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, secret := range all {
		if secret.Problem == "" {
			values[secret.Name] = secret.value
		}
	}
	return values, nil
}

// Masker returns a masker that knows a project's secrets, for what people type and for what is read from git.
func (svc *Service) Masker(ctx context.Context, project string) (*Masker, error) {
	values, err := svc.Values(ctx, project)
	if err != nil {
		return nil, err
	}
	return MaskerOf(values), nil
}

// MaskerOfRun is Masker for what concerns one run. It also knows the secrets that the run has fetched.
func (svc *Service) MaskerOfRun(ctx context.Context, project, run string) (*Masker, error) {
	masker, err := svc.Masker(ctx, project)
	if err != nil {
		return nil, err
	}
	fetched, err := LoadFetched(ctx, svc.Store, run)
	if err != nil || len(fetched.earlier) == 0 {
		return masker, err
	}
	return masker.WithFetched(fetched), nil
}

// MaskerOf returns a masker that knows some secrets, given by name.
func MaskerOf(values map[string]string) *Masker {
	return (*Masker)(nil).WithSecrets(values)
}

// NamesIn names the secrets whose values are in a text, as they are or as JSON writes them.
func NamesIn(text string, secrets map[string]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		quoted := expr.Text([]any{secrets[name]})
		if strings.Contains(text, secrets[name]) || strings.Contains(text, quoted[2:len(quoted)-2]) {
			names = append(names, name)
		}
	}
	return names
}
