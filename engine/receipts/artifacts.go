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

// Digest returns the SHA-256 of all that a reader has.
func Digest(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

func digestOf(file string) (string, error) {
	if info, err := os.Stat(file); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file; name each artifact by itself", file)
	}
	content, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return Digest(content)
}

// Artifacts finds, for each file, the latest deploy that shipped its very bytes.
func (v *Verifier) Artifacts(ctx context.Context, files []string) (findings []Finding, err error) {
	findings = make([]Finding, len(files))
	for i, file := range files {
		findings[i] = Finding{File: file, Status: Missing, Reason: "no deploy has a receipt for it"}
		if findings[i].SHA256, err = digestOf(file); err != nil {
			return nil, err
		}
	}
	err = v.eachCandidate(ctx, deploysFolder, func(envelope Envelope) {
		if claim, err := Read(envelope); err == nil && claim.Statement.Predicate.Kind == Deploy {
			for i := range findings {
				v.weigh(ctx, &findings[i], &claim.Statement, envelope)
			}
		}
	})
	return findings, err
}

func (v *Verifier) weigh(ctx context.Context, f *Finding, claim *Statement, envelope Envelope) {
	name, isSubject := claim.has("sha256", f.SHA256)
	hasName := slices.ContainsFunc(claim.Subject, func(s Subject) bool {
		return s.Digest["sha256"] != "" && filepath.Base(s.Name) == filepath.Base(f.File)
	})
	if !isSubject && (!hasName || f.Status != Missing) || f.Receipt != nil && f.Statement.Predicate.Time.After(claim.Predicate.Time) {
		return
	}
	switch receipt, fault := v.Trust.Open(ctx, envelope); {
	case isSubject && receipt != nil:
		f.Status = Verified
		f.Match = ByContent
		f.Subject = name
		f.Reason = ""
		f.Receipt = receipt
	case isSubject && f.Receipt == nil:
		f.Status, f.Reason = fault.Status, fault.Reason
	case receipt != nil:
		f.Status, f.Reason = Altered, "a file of this name was deployed, but never with this content"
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
