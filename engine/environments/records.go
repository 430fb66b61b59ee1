package environments

import (
	"context"
	"errors"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/receipts"
	"sluice/engine/secrets"
	"sluice/engine/steps"
	"sluice/engine/steps/attest"
	"sluice/engine/store"
)

// fileRecord signs what an environment has after a change, and puts that on the receipts' branch.
func (svc *Service) fileRecord(ctx context.Context, notice store.Notice) error {
	d := notice.Deployment
	attempt, err := svc.asAttempt(ctx, d)
	// Retention has removed the run while the branch could not be reached. The next record says how the environment stands.
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	evidence, err := attest.Gather(ctx, attempt, receipts.Deployment)
	if err != nil {
		return err
	}
	root, err := svc.Store.Load(ctx, d.Root)
	if err != nil {
		return err
	}
	// The run may have gone on to other approvals by now. Those from before a promotion or a rollback were for another deployment.
	evidence.Approvals = slices.DeleteFunc(evidence.Approvals, func(a receipts.Approval) bool {
		return a.Time.After(notice.At) || root.Origin.Redeploy != nil && a.Time.Before(root.Run.StartedAt)
	})
	evidence.Time = notice.At
	evidence.Environment = &receipts.Environment{
		Name:       d.Environment,
		Project:    attempt.Origin.Workspace.Prefix,
		Deployment: *recordOf(&d, attempt.Masker),
		Current:    recordOf(notice.Current, attempt.Masker),
		Uncertain:  recordOf(notice.Uncertain, attempt.Masker),
	}
	key, err := attest.SigningKey(svc.Home)
	if err != nil {
		return err
	}
	envelope, err := key.Seal(ctx, subjectsOf(notice), evidence)
	if err != nil {
		return err
	}
	if err := svc.Store.SetDeploymentReceipt(ctx, d.ID, string(envelope)); err != nil {
		return err
	}
	return attest.FileWithDeploys(ctx, attempt, envelope)
}

// asAttempt describes a deployment as package attest knows a step. That of a group or a call is no attempt of an executor's.
func (svc *Service) asAttempt(ctx context.Context, d store.Deployment) (*steps.Attempt, error) {
	root, err := svc.Store.Origin(ctx, d.Root)
	if err != nil {
		return nil, err
	}
	origin, err := svc.Store.Origin(ctx, d.Run)
	if err != nil {
		return nil, err
	}
	version, err := svc.Projects.Version(ctx, root)
	if err != nil {
		return nil, err
	}
	definition, err := version.DefinitionOf(origin)
	if err != nil {
		return nil, err
	}
	values, err := svc.Secrets.Values(ctx, origin.Project)
	if err != nil {
		return nil, err
	}
	env := steps.Env{Origin: origin, Version: version, Home: svc.Home, Store: svc.Store, Secrets: values, Masker: secrets.MaskerOf(values)}
	launch := flow.Launch{Node: definition.Workflow.Nodes[d.Node], Step: d.Path[len(d.Path)-1].Seq, Evidence: d.Evidence}
	return &steps.Attempt{Execution: &steps.Execution{Env: env}, Launch: launch}, nil
}

func recordOf(d *store.Deployment, masker *secrets.Masker) *receipts.DeploymentRecord {
	if d == nil {
		return nil
	}
	return &receipts.DeploymentRecord{
		ID:         d.ID,
		Run:        d.Root,
		Kind:       string(d.Kind),
		Status:     string(d.Status),
		Release:    masker.Text(d.Release.Label),
		Commit:     d.Release.Commit,
		ApprovedBy: d.ApprovedBy,
		EndedAt:    d.EndedAt,
	}
}

// subjectsOf returns the release that is in place, so that no tool takes the record of a failure to vouch for what failed.
func subjectsOf(notice store.Notice) []receipts.Subject {
	if notice.Current == nil {
		d := notice.Deployment
		return []receipts.Subject{{Name: d.Environment, Digest: map[string]string{"sluiceDeployment": d.ID}}}
	}
	release := notice.Current.Release
	var subjects []receipts.Subject
	for _, artifact := range release.Artifacts {
		subjects = append(subjects, receipts.FileSubject(artifact.Path, artifact.SHA256))
	}
	subjects = append(subjects, receipts.Subject{Name: "commit", Digest: map[string]string{"gitCommit": release.Commit}})
	if release.Tree != "" {
		subjects = append(subjects, receipts.TreeSubject(release.Tree))
	}
	return subjects
}
