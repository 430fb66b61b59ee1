package forge

import (
	"context"
	"fmt"
	"strconv"

	"github.com/google/go-github/v93/github"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// Deployment is a commit on its way to an environment.
type Deployment struct {
	// ID is what the forge calls it, or "" if the forge has yet to hear of it.
	ID          string
	Environment string
	// URL is the environment's.
	URL    string
	Commit string
	// Status needs no Name. Its Branch has the commit.
	Status Status
}

var gitHubDeploymentStates = map[Verdict]string{Pending: "in_progress", Success: "success", Failure: "failure"}

func (g gitHub) ReportDeployment(ctx context.Context, d Deployment) (string, error) {
	id, _ := strconv.ParseInt(d.ID, 10, 64) // It is 0 for a new one.
	if id == 0 {
		// By default, GitHub would first merge the default branch into the commit, and refuse one whose statuses are pending.
		wanted := github.DeploymentRequest{Ref: d.Commit, Environment: &d.Environment, AutoMerge: new(false), RequiredContexts: []string{}}
		created, _, err := g.client.Repositories.CreateDeployment(ctx, g.owner, g.name, wanted)
		if err != nil {
			return "", fmt.Errorf("creating the deployment: %w", err)
		}
		id = created.GetID()
	}
	status := github.DeploymentStatusRequest{
		State:          gitHubDeploymentStates[d.Status.Verdict],
		Description:    new(d.Status.description()),
		LogURL:         &d.Status.Link,
		EnvironmentURL: &d.URL,
	}
	if _, _, err := g.client.Repositories.CreateDeploymentStatus(ctx, g.owner, g.name, id, status); err != nil {
		return strconv.FormatInt(id, 10), fmt.Errorf("posting the deployment's status: %w", err)
	}
	return strconv.FormatInt(id, 10), nil
}

var gitLabDeploymentStates = map[Verdict]gitlab.DeploymentStatusValue{
	Pending: gitlab.DeploymentStatusRunning,
	Success: gitlab.DeploymentStatusSuccess,
	Failure: gitlab.DeploymentStatusFailed,
}

func (g gitLab) ReportDeployment(ctx context.Context, d Deployment) (string, error) {
	state := gitLabDeploymentStates[d.Status.Verdict]
	if id, _ := strconv.ParseInt(d.ID, 10, 64); id != 0 {
		change := &gitlab.UpdateProjectDeploymentOptions{Status: &state}
		if _, _, err := g.client.Deployments.UpdateProjectDeployment(g.project, id, change, gitlab.WithContext(ctx)); err != nil {
			return d.ID, fmt.Errorf("updating the deployment: %w", err)
		}
		return d.ID, nil
	}
	wanted := &gitlab.CreateProjectDeploymentOptions{
		Environment: &d.Environment,
		SHA:         &d.Commit,
		Ref:         &d.Status.Branch,
		Tag:         new(false),
		Status:      &state,
	}
	created, _, err := g.client.Deployments.CreateProjectDeployment(g.project, wanted, gitlab.WithContext(ctx))
	if err != nil {
		return "", fmt.Errorf("creating the deployment: %w", err)
	}
	return strconv.FormatInt(created.ID, 10), nil
}

// ReportDeployment gives the commit a status, since Gitea knows no deployments.
func (g gitea) ReportDeployment(ctx context.Context, d Deployment) (string, error) {
	d.Status.Name = "sluice/deploy/" + d.Environment
	return "", g.SetStatus(ctx, d.Commit, d.Status)
}
