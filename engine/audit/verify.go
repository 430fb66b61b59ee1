package audit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/receipts"
)

// Verification says what to check, and against which keys.
type Verification struct {
	// Dir is in the repository, and Revisions a commit or a range of it.
	Dir, Revisions string
	Artifacts      []string
	// Environment asks which release is there. Artifacts must then be of that release.
	Environment string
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
	if verifier.Trust, err = v.trust(); err != nil {
		return verifier, err
	}
	if v.Bundle != "" {
		if verifier.Given, err = receipts.ReadBundle(v.Bundle); err != nil {
			return verifier, err
		}
	}
	// With a file of receipts, only commits take a repository.
	if v.Bundle != "" && v.Revisions == "" {
		return verifier, nil
	}
	repo, err := git.FindObjects(ctx, v.Dir)
	if errors.Is(err, git.ErrNoRepository) && v.Revisions == "" {
		return verifier, errors.New("not in a git repository; go to a clone that has the receipts, or name a file of them with --receipts")
	}
	verifier.Repo = &repo
	return verifier, err
}

// environment checks that of the project which Dir is in.
func (v Verification) environment(ctx context.Context, verifier *receipts.Verifier) ([]receipts.Finding, error) {
	project, err := projects.Find(ctx, cmp.Or(v.Dir, "."))
	if err != nil {
		return nil, err
	}
	return verifier.Environment(ctx, project.Prefix(), v.Environment, v.Artifacts)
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
		if verdict.Findings, err = verifier.Commits(ctx, v.Revisions); err != nil {
			return nil, err
		}
	}
	var findings []receipts.Finding
	switch {
	case v.Environment != "":
		findings, err = v.environment(ctx, &verifier)
	case v.Artifacts != nil:
		findings, err = verifier.Artifacts(ctx, v.Artifacts)
	case v.Revisions == "":
		findings = verifier.Signatures(ctx, v.Bundle)
	}
	if err != nil {
		return nil, err
	}
	verdict.Findings = append(verdict.Findings, findings...)
	fails := func(finding receipts.Finding) bool { return !finding.Status.Holds() }
	verdict.Verified = len(verdict.Findings) > 0 && !slices.ContainsFunc(verdict.Findings, fails)
	return verdict, nil
}

// SigningKey is the public half of the key that an installation signs receipts with.
type SigningKey struct {
	ID  string `json:"id"`
	PEM string `json:"pem"`
}

// SigningKey returns the installation's public key. It makes the key if nothing has been signed yet.
func (svc *Service) SigningKey(context.Context) (SigningKey, error) {
	key, err := receipts.EnsureKey(svc.Home.SigningKey())
	if err != nil {
		return SigningKey{}, err
	}
	return SigningKey{key.ID(), key.PEM()}, nil
}
