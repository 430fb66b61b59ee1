package remote

import (
	"context"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/server/api"
)

// Auth stands in for auth.Service.
type Auth service

// Person returns whom the token stands for.
func (s Auth) Person(ctx context.Context) (string, error) {
	session, err := read[api.Session](s.api.GetSession(ctx))
	return session.Person, err
}

// Tokens lists the tokens that are in force.
func (s Auth) Tokens(ctx context.Context, _ access.Caller) ([]access.Credential, error) {
	return read[[]access.Credential](s.api.ListTokens(ctx))
}

// CreateToken makes a token.
func (s Auth) CreateToken(ctx context.Context, _ access.Caller, wanted auth.TokenRequest) (access.Credential, error) {
	return read[access.Credential](s.api.CreateToken(ctx, wanted))
}

// RevokeToken ends a token.
func (s Auth) RevokeToken(ctx context.Context, _ access.Caller, name string) (access.Credential, error) {
	return read[access.Credential](s.api.RevokeToken(ctx, name))
}
