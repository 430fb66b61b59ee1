package flow

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// This file holds the record of a deployment: one visit to a node that has an environment.

// DeploymentStatus is where a deployment stands.
type DeploymentStatus string

// The statuses of a deployment.
const (
	// DeploymentWaiting is in line for its environment, or waits for a person.
	DeploymentWaiting   DeploymentStatus = "waiting"
	DeploymentRunning   DeploymentStatus = "running"
	DeploymentSucceeded DeploymentStatus = "succeeded"
	DeploymentFailed    DeploymentStatus = "failed"
	// DeploymentRolledBack failed, and its own failure path then restored the release before it.
	DeploymentRolledBack DeploymentStatus = "rolled_back"
	// DeploymentSkipped is a group or a call that succeeded without running a step that deploys.
	DeploymentSkipped DeploymentStatus = "skipped"
	// The last three deployed nothing.
	DeploymentRejected   DeploymentStatus = "rejected"
	DeploymentSuperseded DeploymentStatus = "superseded"
	DeploymentCancelled  DeploymentStatus = "cancelled"
)

// IsOpen reports whether the deployment has yet to end.
func (s DeploymentStatus) IsOpen() bool { return s == DeploymentWaiting || s == DeploymentRunning }

// DeploymentKind says how a deployment came about.
type DeploymentKind string

// The kinds of deployment. A person asks for the last two.
const (
	KindRelease   DeploymentKind = "release"
	KindPromotion DeploymentKind = "promotion"
	KindRollback  DeploymentKind = "rollback"
)

// Release is what a deployment ships: a commit's files and some artifacts.
type Release struct {
	Label       string    `json:"label"`
	Commit      string    `json:"commit"`
	CommittedAt time.Time `json:"committed_at,omitzero"`
	// Tree differs from the commit's own if a step has changed a tracked file. It is "" with no workspace.
	Tree      string     `json:"tree,omitempty"`
	Artifacts []Consumed `json:"artifacts,omitempty"`
}

// Digest is the same for two releases with the same commit and the same bytes, whatever their labels.
func (r Release) Digest() string {
	content := []string{r.Commit, r.Tree}
	for _, artifact := range r.Artifacts {
		content = append(content, artifact.Path, artifact.SHA256)
	}
	return fmt.Sprintf("%x", sha256.Sum256(canonical(content)))
}

// DeploymentRef names another deployment.
type DeploymentRef struct {
	ID      string `json:"id"`
	Run     string `json:"run"`
	Release string `json:"release"`
	Commit  string `json:"commit"`
}

// Deployment is the record of one.
type Deployment struct {
	ID          string           `json:"id"`
	Environment string           `json:"environment"`
	URL         string           `json:"url,omitempty"`
	Kind        DeploymentKind   `json:"kind"`
	Status      DeploymentStatus `json:"status"`
	Release     Release          `json:"release"`
	// Branch is the admitted one that has the release's commit.
	Branch string `json:"branch,omitempty"`
	// Source is the deployment that a promotion or a rollback repeats.
	Source string `json:"source,omitempty"`
	// Previous is the deployment that was in place.
	Previous *DeploymentRef `json:"previous,omitempty"`
	// Hold is the rollback whose hold a person lifts by approving this deployment.
	Hold string `json:"hold,omitempty"`
	// Approvers are the environment's. ApprovedBy holds those who approved, there or at an approval before it.
	Approvers  []string `json:"approvers,omitempty"`
	ApprovedBy []string `json:"approved_by,omitempty"`
	// ClearedBy holds those of them whose request showed this very deployment: its own, or that of an approval right before it.
	ClearedBy []string `json:"cleared_by,omitempty"`

	// Path and Evidence are set once it starts. A rollback goes back to Path, and the receipt is made from Evidence.
	Path     []Moment  `json:"path,omitempty"`
	Evidence *Evidence `json:"evidence,omitempty"`
	// TreeAfter is set if it succeeded, and its own steps changed tracked files. The next environment admits that tree too.
	TreeAfter string `json:"tree_after,omitempty"`
	// IsUncertain is set if it failed, and may have left the environment with any mix of the two releases.
	IsUncertain bool `json:"uncertain,omitempty"`
}

// Digests lists the releases that count as having been in the environment, if the deployment succeeded.
func (d *Deployment) Digests() []string {
	digests := []string{d.Release.Digest()}
	if d.TreeAfter != "" {
		after := d.Release
		after.Tree = d.TreeAfter
		digests = append(digests, after.Digest())
	}
	return digests
}

// Moment is one level of the calls that lead to a deployment's node: a run as it stood after an event, and a node of it.
type Moment struct {
	// Run is "" for a call that was never made.
	Run  string `json:"run,omitempty"`
	Seq  int    `json:"seq,omitempty"`
	Node string `json:"node"`
	// Item names the item or leg of a call that has several.
	Item string `json:"item,omitempty"`
	// Snapshot is the commit that holds the run's files.
	Snapshot string `json:"snapshot,omitempty"`
}

// DeploymentChanged records a node's deployment as it now stands.
type DeploymentChanged struct{ Deployment }

func (p DeploymentChanged) apply(_ *State, n *Node, _ *Event) { n.Deployment = &p.Deployment }

// DeploymentScope is what the steps of a deployment know of it.
type DeploymentScope struct {
	Environment string         `json:"environment"`
	URL         string         `json:"url,omitempty"`
	Release     string         `json:"release"`
	Kind        DeploymentKind `json:"kind"`
	Previous    *DeploymentRef `json:"previous,omitempty"`
	// IsApproved is set if one of the environment's approvers approved it.
	IsApproved bool     `json:"approved,omitempty"`
	ClearedBy  []string `json:"cleared_by,omitempty"`
}

func (d *Deployment) scope() *DeploymentScope {
	return &DeploymentScope{
		Environment: d.Environment,
		URL:         d.URL,
		Release:     d.Release.Label,
		Kind:        d.Kind,
		Previous:    d.Previous,
		IsApproved:  len(d.Approvers) > 0,
		ClearedBy:   d.ClearedBy,
	}
}

// Variables returns what a step of the deployment gets, as NAME=VALUE. s may be nil.
func (s *DeploymentScope) Variables() []string {
	if s == nil {
		return nil
	}
	previous := DeploymentRef{}
	if s.Previous != nil {
		previous = *s.Previous
	}
	return []string{
		"SLUICE_ENVIRONMENT=" + s.Environment,
		"SLUICE_ENVIRONMENT_URL=" + s.URL,
		"SLUICE_RELEASE=" + s.Release,
		"SLUICE_PREVIOUS_RELEASE=" + previous.Release,
		"SLUICE_PREVIOUS_COMMIT=" + previous.Commit,
	}
}

// Impact is what some steps of a deployment have done to the environment.
type Impact string

// The impacts.
const (
	noImpact       Impact = ""
	impactChanged  Impact = "changed"
	impactRestored Impact = "restored"
	// impactSkipped says that nothing was changed, since a condition has passed over a step that would have.
	impactSkipped Impact = "skipped"
)

func (i Impact) hasActed() bool { return i == impactChanged || i == impactRestored }

func (n *Node) hasDeployment(status DeploymentStatus) bool {
	return n.Deployment != nil && n.Deployment.Status == status
}
