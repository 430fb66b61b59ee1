package audit

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/receipts"
)

// Verification says what to check, and against which keys.
type Verification struct {
	// Dir is in the repository, and Revisions a commit or a range of it.
	Dir, Revisions string
	Artifacts      []string
	// Bundle is a file of receipts, to use in place of the repository's branch of them.
	Bundle string
	// Keys are files of public keys. With none, the key of the installation in Home is trusted.
	Keys []string
	Home home.Dir
}

// Verdict is what a verification found.
type Verdict struct {
	Verified bool               `json:"verified"`
	Trusted  []string           `json:"trusted"`
	Findings []receipts.Finding `json:"findings"`
}

// ownTrust is the installation's key, if it has one.
func ownTrust(dir home.Dir) (receipts.Trust, error) {
	key, err := receipts.ReadKey(dir.SigningKey())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return receipts.Trust{key.PublicKey}, nil
}

func (v Verification) verifier(ctx context.Context) (verifier receipts.Verifier, err error) {
	if v.Keys == nil && v.Home != "" {
		verifier.Trust, err = ownTrust(v.Home)
	}
	for _, file := range v.Keys {
		keys, err := receipts.ReadPublicKeys(file)
		if verifier.Trust = append(verifier.Trust, keys...); err != nil {
			return verifier, err
		}
	}
	if v.Bundle != "" && err == nil {
		verifier.Given, err = receipts.ReadBundle(v.Bundle)
	}
	if err != nil || v.Revisions == "" && v.Bundle != "" {
		return verifier, err
	}
	repo, err := git.FindObjects(ctx, v.Dir)
	if errors.Is(err, git.ErrNoRepository) && v.Revisions == "" {
		err = errors.New("not in a git repository; go to a clone that has the receipts, or name a file of them with --receipts")
	}
	verifier.Repo = &repo
	return verifier, err
}

// Verify checks commits and artifacts against their receipts. It needs no database, and writes nothing.
func Verify(ctx context.Context, v Verification) (*Verdict, error) {
	verifier, err := v.verifier(ctx)
	if err != nil {
		return nil, err
	}
	verdict := &Verdict{Trusted: []string{}}
	for _, key := range verifier.Trust {
		verdict.Trusted = append(verdict.Trusted, key.ID())
	}
	if v.Revisions != "" {
		verdict.Findings, err = verifier.Commits(ctx, v.Revisions)
	} else if v.Artifacts == nil {
		verdict.Findings = verifier.Signatures(ctx, v.Bundle)
	}
	if v.Artifacts != nil && err == nil {
		var findings []receipts.Finding
		findings, err = verifier.Artifacts(ctx, v.Artifacts)
		verdict.Findings = append(verdict.Findings, findings...)
	}
	verdict.Verified = len(verdict.Findings) > 0 && !slices.ContainsFunc(verdict.Findings, func(f receipts.Finding) bool { return !f.Status.Holds() })
	return verdict, err
}

// SigningKey is the public half of the key that an installation signs receipts with.
type SigningKey struct {
	ID  string `json:"id"`
	PEM string `json:"pem"`
}

// SigningKey returns it, and makes it if nothing has been signed yet.
func (svc *Service) SigningKey(context.Context) (SigningKey, error) {
	key, err := receipts.EnsureKey(svc.Home.SigningKey())
	if err != nil {
		return SigningKey{}, err
	}
	return SigningKey{key.ID(), key.PEM()}, nil
}
