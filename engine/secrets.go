package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/templates"
)

// secretPrefix starts the variables that give secrets their values, in place of stored ones.
const secretPrefix = "SLUICE_SECRET_"

// Secret is what is told of a secret. Its value never is.
type Secret struct {
	Name string `json:"name"`
	// Source is stored or environment.
	Source string    `json:"source"`
	SetBy  string    `json:"set_by,omitempty"`
	SetAt  time.Time `json:"set_at,omitzero"`
	// Problem says why the value cannot be used.
	Problem string `json:"problem,omitempty"`
	value   string
}

// SetSecret stores a secret of the project at a path.
func (e *Engine) SetSecret(ctx context.Context, by access.Caller, project, name, value string) error {
	if err := templates.CheckSecretName(name); err != nil {
		return Invalid(err.Error())
	}
	value, err := secrets.Clean(value)
	if err != nil {
		return Invalid(err.Error())
	}
	return e.seal(ctx, by, project, name, value)
}

func (e *Engine) seal(ctx context.Context, by access.Caller, project, name, value string) error {
	if err := e.checkNewKey(ctx); err != nil {
		return err
	}
	key, err := secrets.EnsureKey(e.config.Home.SecretsKey())
	if err != nil {
		return err
	}
	entry := e.entry("secret_set", by.Person, name, "")
	entry.Project = project
	return e.store.SetSecret(ctx, store.Secret{Project: project, Name: name, Sealed: key.Seal(project, name, value), SetBy: by.Person, SetAt: entry.Time.UnixMilli()}, entry)
}

// RemoveSecret forgets a stored secret.
func (e *Engine) RemoveSecret(ctx context.Context, by access.Caller, project, name string) error {
	if err := templates.CheckSecretName(name); err != nil {
		return Invalid(err.Error())
	}
	entry := e.entry("secret_removed", by.Person, name, "")
	entry.Project = project
	if err := e.store.RemoveSecret(ctx, project, name, entry); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return notFound("the project has no stored secret %s; sluice secrets list lists them", name)
}

// Secrets lists a project's secrets, by name.
func (e *Engine) Secrets(ctx context.Context, project string) ([]Secret, error) {
	all, err := e.allSecrets(ctx, project)
	return slices.DeleteFunc(all, func(secret Secret) bool { return templates.CheckSecretName(secret.Name) != nil }), err
}

// allSecrets includes Sluice's own, whose names no workflow can use.
func (e *Engine) allSecrets(ctx context.Context, project string) ([]Secret, error) {
	stored, err := e.store.Secrets(ctx, project)
	if err != nil {
		return nil, err
	}
	found := map[string]Secret{}
	for _, row := range stored {
		secret := Secret{Name: row.Name, Source: "stored", SetBy: row.SetBy, SetAt: time.UnixMilli(row.SetAt).UTC()}
		key, err := secrets.ReadKey(e.config.Home.SecretsKey())
		if err == nil {
			secret.value, err = key.Open(project, row.Name, row.Sealed)
		}
		if err != nil {
			secret.Problem = otherKey
		}
		found[row.Name] = secret
	}
	given, err := e.givenSecrets(ctx, project)
	maps.Copy(found, given)
	return append([]Secret{}, slices.SortedFunc(maps.Values(found), func(a, b Secret) int { return strings.Compare(a.Name, b.Name) })...), err
}

// givenSecrets returns those in the environment. A server with several projects cannot tell whose they are, and has none.
func (e *Engine) givenSecrets(ctx context.Context, project string) (map[string]Secret, error) {
	given := map[string]Secret{}
	for _, variable := range e.config.Environ {
		rest, isSecret := strings.CutPrefix(variable, secretPrefix)
		name, value, _ := strings.Cut(rest, "=")
		if !isSecret || value == "" {
			continue
		}
		value, err := secrets.Clean(value)
		secret := Secret{Name: name, Source: "environment", value: value}
		if err != nil {
			secret.Problem = err.Error()
		}
		given[name] = secret
	}
	if len(given) == 0 || !e.config.Serving {
		return given, nil
	}
	if registry, err := e.Registry(ctx); err != nil || !slices.Equal(registry.Paths(), []string{project}) {
		return nil, err
	}
	return given, nil
}

func (e *Engine) secretValues(ctx context.Context, project string) (map[string]string, error) {
	all, err := e.allSecrets(ctx, project)
	values := map[string]string{}
	for _, secret := range all {
		if secret.Problem == "" {
			values[secret.Name] = secret.value
		}
	}
	return values, err
}

// masker knows a project's secrets, for what people type and for what is read from git.
func (e *Engine) masker(ctx context.Context, project string) (*secrets.Masker, error) {
	values, err := e.secretValues(ctx, project)
	return maskerOf(values), err
}

func maskerOf(values map[string]string) *secrets.Masker {
	return (*secrets.Masker)(nil).WithSecrets(values)
}
