package runs

import (
	"fmt"

	"sluice/engine/flow"
)

// NodeDeployment is what a node's latest visit deploys.
type NodeDeployment struct {
	ID          string                `json:"id"`
	Environment string                `json:"environment"`
	URL         string                `json:"url,omitempty"`
	Release     string                `json:"release"`
	Status      flow.DeploymentStatus `json:"status"`
	Summary     string                `json:"summary"`
	// RollbackTo is the release that a rollback would bring back, if the deployment has left its environment uncertain.
	RollbackTo string `json:"rollback_to,omitempty"`
}

func deploymentOf(s *flow.Node) *NodeDeployment {
	d := s.Deployment
	if d == nil {
		return nil
	}
	view := &NodeDeployment{
		ID:          d.ID,
		Environment: d.Environment,
		URL:         d.URL,
		Release:     d.Release.Label,
		Status:      d.Status,
		Summary:     DeploymentInWords(d),
	}
	if d.IsUncertain && d.Kind == flow.KindRollback {
		view.RollbackTo = d.Release.Label
	} else if d.IsUncertain && d.Previous != nil {
		view.RollbackTo = d.Previous.Release
	}
	return view
}

// DeploymentInWords says how a deployment stands, as in "deployed v1.2 to staging".
func DeploymentInWords(d *flow.Deployment) string {
	formats := map[flow.DeploymentStatus]string{
		flow.DeploymentWaiting:    "waits to deploy %s to %s",
		flow.DeploymentRunning:    "deploys %s to %s",
		flow.DeploymentSucceeded:  "deployed %s to %s",
		flow.DeploymentRolledBack: "rolled %s back in %s",
	}
	format, isKnown := formats[d.Status]
	if d.IsUncertain {
		format = "failed to deploy %s, and left %s uncertain"
	} else if !isKnown {
		format = "did not deploy %s to %s"
	}
	return fmt.Sprintf(format, d.Release.Label, d.Environment)
}

// Redeploy says what a run promotes or rolls back.
type Redeploy struct {
	Kind        flow.DeploymentKind `json:"kind"`
	Environment string              `json:"environment"`
	Release     string              `json:"release"`
}

func redeployOf(origin *flow.Origin) *Redeploy {
	r := origin.Redeploy
	if r == nil {
		return nil
	}
	return &Redeploy{Kind: r.Kind, Environment: r.Environment, Release: r.Release.Label}
}
