package environments

import (
	"cmp"
	"context"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// What the forge shows is public, so it does not quote why a deployment failed.
var forgeWords = map[flow.DeploymentStatus]forge.Status{
	flow.DeploymentRunning:    {Verdict: forge.Pending, Description: "Deploying"},
	flow.DeploymentSucceeded:  {Verdict: forge.Success, Description: "Deployed"},
	flow.DeploymentFailed:     {Verdict: forge.Failure, Description: "Failed to deploy"},
	flow.DeploymentRolledBack: {Verdict: forge.Failure, Description: "Rolled back"},
	// A forge would take a success to mean that the release is there.
	flow.DeploymentSkipped:  {Verdict: forge.Failure, Description: "Did not deploy"},
	flow.DeploymentRejected: {Verdict: forge.Failure, Description: "Did not deploy"},
}

// tellForge reports a deployment's start or end to the project's forge, if it has one.
func (svc *Service) tellForge(ctx context.Context, project string, notice store.Notice) error {
	p, settings, err := svc.Admission.Committed(ctx, project)
	if err != nil || settings.Forge == nil {
		return err
	}
	values, err := svc.Secrets.Values(ctx, project)
	if err != nil {
		return err
	}
	host, err := forge.New(settings.Forge, values)
	if err != nil {
		return err
	}
	d := notice.Deployment
	stored, err := svc.Store.Deployment(ctx, d.ID)
	if err != nil {
		return err
	}
	status := forgeWords[d.Status]
	status.Description += " " + secrets.MaskerOf(values).Text(d.Release.Label)
	status.Branch = cmp.Or(d.Branch, p.Tip.Branch)
	if address := svc.Home.Advertised(); address != "" {
		status.Link = address + "/runs/" + d.Root
	}
	report := forge.Deployment{ID: stored.ForgeID, Environment: d.Environment, URL: d.URL, Commit: d.Release.Commit, Status: status}
	id, reportErr := host.ReportDeployment(ctx, report)
	// The forge may have made the deployment and refused its status. The next try must not make another.
	if id != "" && id != stored.ForgeID {
		if err := svc.Store.SetDeploymentForgeID(ctx, d.ID, id); err != nil {
			return err
		}
	}
	return reportErr
}
