package engine

import (
	"context"
	"errors"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// lastInForce returns a workflow as a server last stored it, for while its project cannot be read.
func (e *Engine) lastInForce(ctx context.Context, project, workflow string) (*templates.Workflow, error) {
	standings, err := e.store.LastValidVersions(ctx, project, storable(workflow))
	if err != nil {
		return nil, err
	}
	if len(standings) == 0 {
		return nil, ErrTryLater
	}
	last := standings[0]
	version, err := e.version(ctx, &flow.Origin{ID: workflow, File: last.File, Version: flow.Version{Digest: last.Version}})
	if err != nil {
		return nil, err
	}
	return version.Entry.Workflow, nil
}

// keepDelivery stores a delivery whose run cannot start just now. GitHub and Gitea never send one again by themselves.
// Only its inputs are stored, and they are checked first, as those of a run are.
func (e *Engine) keepDelivery(ctx context.Context, w *templates.Workflow, firing store.Firing, inputs map[string]any, secrets map[string]string) error {
	if _, err := w.BindInputs(inputs); err != nil {
		return Invalid(err.Error())
	}
	firing.Status = store.Due
	firing.Inputs = expr.Text(inputs)
	if names := secretsIn(firing.Inputs, secrets); len(names) > 0 {
		return refuse("an input holds the secret %s, and would be stored as it is; name it under secrets in the node", names[0])
	}
	return e.store.SettleFiring(ctx, firing)
}

// fireDeliveries starts the runs of the deliveries that were kept, oldest first. The key of each has it start once.
func (e *Engine) fireDeliveries(ctx context.Context, project store.Project) error {
	due, err := e.dueFirings(ctx, project.Path, WebhookActor)
	if len(due) == 0 || err != nil || e.IsDraining() {
		return err
	}
	p, unreadable := e.Tip(ctx, project)
	if unreadable != nil {
		return nil //nolint:nilerr // They stay due until the project can be read.
	}
	var problems []error
	for _, firing := range due {
		firing.RunID, err = e.startKept(ctx, p, firing)
		// The sender was answered long ago, so people have to be told.
		if isRefusal(err) {
			problems = append(problems, e.tellOfKeptRefusal(ctx, firing, err))
		}
		problems = append(problems, e.settle(ctx, firing, err))
	}
	return errors.Join(problems...)
}

func (e *Engine) startKept(ctx context.Context, p *Project, firing store.Firing) (run string, err error) {
	parsed, err := expr.ParseJSON([]byte(firing.Inputs))
	if err != nil {
		return "", refuse("the inputs that were stored for it cannot be read: %v", err)
	}
	inputs, _ := parsed.(map[string]any)
	plan, err := p.Plan(ctx, startOf(firing, inputs))
	if err != nil {
		return "", err
	}
	if plan.version.Entry.Workflow.On.Webhook == nil {
		return "", refuse("%s no longer has a webhook", firing.Workflow)
	}
	started, _, err := e.Start(ctx, plan)
	return started.ID, err
}

func (e *Engine) tellOfKeptRefusal(ctx context.Context, firing store.Firing, refusal error) error {
	masker, err := e.masker(ctx, firing.Project)
	if err != nil {
		return err
	}
	return e.tellOfRefusal(ctx, firing.Project, firing.Workflow, WebhookActor, "", storable(masker.Text(refusal.Error())))
}
