package receipts

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// Digest returns the SHA-256 of all that a reader has, in hexadecimal.
func Digest(content io.Reader) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return "", fmt.Errorf("computing a digest: %w", err)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

func digestOf(file string) (string, error) {
	info, err := os.Stat(file)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file; name each artifact by itself", file)
	}
	content, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return Digest(content)
}

// Artifacts finds, for each file, the latest deploy that shipped exactly its bytes.
func (v *Verifier) Artifacts(ctx context.Context, files []string) ([]Finding, error) {
	findings := make([]Finding, len(files))
	for i, file := range files {
		digest, err := digestOf(file)
		if err != nil {
			return nil, err
		}
		findings[i] = Finding{File: file, SHA256: digest, Status: Missing, Reason: "no deploy has a receipt for it"}
	}
	consider := func(envelope Envelope) {
		claim, err := Read(envelope)
		if err != nil || claim.Statement.Predicate.Kind != Deploy && !claim.Statement.Predicate.Environment.HasSucceeded() {
			return
		}
		for i := range findings {
			v.applyDeploy(ctx, &findings[i], &claim.Statement, envelope)
		}
	}
	if err := v.eachCandidate(ctx, deploysFolder, consider); err != nil {
		return nil, err
	}
	return findings, v.eachCandidate(ctx, environmentsFolder, consider)
}

// applyDeploy updates the finding for a file with one deploy's envelope. claim is the envelope's statement, which is not yet checked.
func (v *Verifier) applyDeploy(ctx context.Context, f *Finding, claim *Statement, envelope Envelope) {
	name, hasContent := claim.has("sha256", f.SHA256)
	hasName := slices.ContainsFunc(claim.Subject, func(s Subject) bool {
		return s.Digest["sha256"] != "" && filepath.Base(s.Name) == filepath.Base(f.File)
	})
	// A match by name alone counts only while nothing else is known of the file.
	isRelevant := hasContent || hasName && f.Status == Missing
	isSuperseded := f.Receipt != nil && f.Statement.Predicate.Time.After(claim.Predicate.Time)
	if !isRelevant || isSuperseded {
		return
	}
	receipt, fault := v.Trust.Open(ctx, envelope)
	switch {
	case hasContent && receipt != nil:
		f.Status = Verified
		f.Match = ByContent
		f.Subject = name
		f.Reason = ""
		f.Receipt = receipt
	case hasContent && f.Receipt == nil:
		f.Status = fault.Status
		f.Reason = fault.Reason
	case receipt != nil:
		f.Status = Altered
		f.Reason = "a file of this name was deployed, but never with this content"
	}
}

// Signatures checks only that a trusted key signed each of the given receipts.
func (v *Verifier) Signatures(ctx context.Context, file string) (findings []Finding) {
	for _, envelope := range v.Given {
		receipt, finding := v.Trust.Open(ctx, envelope)
		if receipt != nil {
			finding = Finding{Status: Verified, Match: BySignature, Receipt: receipt}
		}
		finding.File = file
		findings = append(findings, finding)
	}
	return findings
}
