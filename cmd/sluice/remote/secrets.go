package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/secrets"
	"sluice/server/api"
)

// Secrets stands in for secrets.Service.
type Secrets service

// List lists a project's secrets, without their values.
func (s Secrets) List(ctx context.Context, project string) ([]secrets.Secret, error) {
	return read[[]secrets.Secret](s.api.ListSecrets(ctx, project))
}

// Set stores a secret.
func (s Secrets) Set(ctx context.Context, _ access.Caller, project, name, value string) error {
	return noContent(s.api.SetSecret(ctx, project, name, api.SecretValue{Value: value}))
}

// Remove forgets a secret.
func (s Secrets) Remove(ctx context.Context, _ access.Caller, project, name string) error {
	return noContent(s.api.RemoveSecret(ctx, project, name))
}
