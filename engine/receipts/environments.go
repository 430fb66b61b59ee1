package receipts

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"time"

	"sluice/engine/git"
)

// Environment is the part of a record that says what an environment has after a deployment has started or ended.
// The record's subjects are the release of Current.
type Environment struct {
	Name string `json:"name"`
	// Project is the project's folder within the repository, which may hold several that have an environment of this name.
	Project    string           `json:"project,omitempty"`
	Deployment DeploymentRecord `json:"deployment"`
	// Current is the last deployment that succeeded. Uncertain is one that has failed since, and may have changed anything.
	Current   *DeploymentRecord `json:"current,omitempty"`
	Uncertain *DeploymentRecord `json:"uncertain,omitempty"`
}

// DeploymentRecord is a deployment as a record names it.
type DeploymentRecord struct {
	ID         string    `json:"id"`
	Run        string    `json:"run"`
	Kind       string    `json:"kind"`
	Status     string    `json:"status"`
	Release    string    `json:"release"`
	Commit     string    `json:"commit"`
	ApprovedBy []string  `json:"approved_by,omitempty"`
	EndedAt    time.Time `json:"ended_at,omitzero"`
}

// HasSucceeded reports whether the record is that of a success, and so about the release in its subjects. e may be nil.
func (e *Environment) HasSucceeded() bool {
	return e != nil && e.Current != nil && e.Current.ID == e.Deployment.ID
}

// whyUnknown says why it is not known which release the environment has, or returns "".
func (e *Environment) whyUnknown() string {
	switch {
	case e.Deployment.EndedAt.IsZero():
		return fmt.Sprintf("the deployment of %s in run %s is under way, or was interrupted", e.Deployment.Release, e.Deployment.Run)
	case e.Uncertain != nil:
		return fmt.Sprintf("the deployment of %s in run %s failed, and may have changed it", e.Uncertain.Release, e.Uncertain.Run)
	case e.Current == nil:
		return "no deployment has succeeded there"
	default:
		return ""
	}
}

// folderOf returns where the records of a project's environment lie on the branch.
func folderOf(project, name string) string {
	if project != "" {
		name += "@" + url.PathEscape(project)
	}
	return path.Join(environmentsFolder, name)
}

// LatestDeployment returns the deployment in the latest record of a project's environment, or nil. It checks no signature.
func LatestDeployment(ctx context.Context, repo git.Repo, project, name string) (latest *DeploymentRecord, err error) {
	blob, err := repo.LastBlobOn(ctx, Branch, folderOf(project, name))
	if err != nil || blob == "" {
		return nil, err
	}
	err = eachFiled(ctx, repo, []string{blob}, func(envelope Envelope) {
		if claim, err := Read(envelope); err == nil && claim.Statement.Predicate.Environment != nil {
			latest = &claim.Statement.Predicate.Environment.Deployment
		}
	})
	return latest, err
}

// Environment finds out which release a project's environment has, from its latest record.
// Each of some files must be an artifact of that release.
func (v *Verifier) Environment(ctx context.Context, project, name string, files []string) ([]Finding, error) {
	finding, err := v.latestRecord(ctx, project, name)
	if err != nil {
		return nil, err
	}
	finding.Environment = name
	findings := []Finding{finding}
	if finding.Status != Verified {
		return findings, nil
	}
	for _, file := range files {
		digest, err := digestOf(file)
		if err != nil {
			return nil, err
		}
		reason := fmt.Sprintf("it is no artifact of %s, which %s has", finding.Statement.Predicate.Environment.Current.Release, name)
		ofFile := Finding{File: file, SHA256: digest, Status: Altered, Reason: reason}
		if subject, isThere := finding.Statement.has("sha256", digest); isThere {
			ofFile = Finding{File: file, SHA256: digest, Status: Verified, Match: ByContent, Subject: subject, Receipt: finding.Receipt}
		}
		findings = append(findings, ofFile)
	}
	return findings, nil
}

// latestRecord checks the record that claims to be the latest. To pass over one that does not hold would show an old release as current.
func (v *Verifier) latestRecord(ctx context.Context, project, name string) (Finding, error) {
	var latest Envelope
	var latestTime time.Time
	isDamaged := false
	err := v.eachCandidate(ctx, folderOf(project, name), func(envelope Envelope) {
		claim, err := Read(envelope)
		if err != nil {
			isDamaged = true
			return
		}
		evidence := claim.Statement.Predicate
		about := cmp.Or(evidence.Environment, &Environment{})
		if about.Project == project && about.Name == name && evidence.Time.After(latestTime) {
			latest = envelope
			latestTime = evidence.Time
		}
	})
	switch {
	case err != nil:
		return Finding{}, err
	case isDamaged:
		return Finding{Status: Forged, Reason: "one of its records cannot be read"}, nil
	case latest == nil:
		return Finding{Status: Missing, Reason: "no deployment there is on record"}, nil
	}
	receipt, fault := v.Trust.Open(ctx, latest)
	if receipt == nil {
		return fault, nil
	}
	if why := receipt.Statement.Predicate.Environment.whyUnknown(); why != "" {
		return Finding{Status: Uncertain, Reason: why}, nil
	}
	return Finding{Status: Verified, Match: ByRecord, Receipt: receipt}, nil
}
