package triggers

import (
	"context"
	"errors"

	"sluice/engine/errs"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// keepDelivery stores a delivery whose run cannot start just now. GitHub and Gitea never send one again by themselves.
// Only its inputs are stored, and they are checked first, as those of a run are.
func (svc *Service) keepDelivery(
	ctx context.Context, w *templates.Workflow, firing store.Firing, inputs map[string]any, values map[string]string,
) error {
	if _, err := w.BindInputs(inputs); err != nil {
		return errs.Invalid(err.Error())
	}
	firing.Status = store.Due
	firing.Inputs = expr.Text(inputs)
	if names := secrets.NamesIn(firing.Inputs, values); len(names) > 0 {
		return errs.Refusef("an input holds the secret %s, and would be stored as it is; name it under secrets in the node", names[0])
	}
	return svc.Store.SettleFiring(ctx, firing)
}

// fireDeliveries starts the runs of the deliveries that were kept, oldest first. The key of each has it start once.
func (svc *Service) fireDeliveries(ctx context.Context, project projectref.Project) error {
	due, err := svc.dueFirings(ctx, project.Path, WebhookActor)
	if len(due) == 0 || err != nil || svc.Runner.IsDraining() {
		return err
	}
	p, unreadable := svc.Projects.AtTip(ctx, project)
	if unreadable != nil {
		return nil //nolint:nilerr // They stay due until the project can be read.
	}
	var problems []error
	for _, firing := range due {
		problems = append(problems, svc.fireKept(ctx, p, firing))
	}
	return errors.Join(problems...)
}

func (svc *Service) fireKept(ctx context.Context, p *projects.Project, firing store.Firing) error {
	e := eventOf(firing)
	// The sender was answered long ago, so people have to be told of a refusal.
	e.shouldAnnounce = always
	e.prepare = func(request launch.Request) (*launch.PreparedRun, error) {
		parsed, err := expr.ParseJSON([]byte(firing.Inputs))
		if err != nil {
			return nil, errs.Refusef("the inputs that were stored for it cannot be read: %v", err)
		}
		inputs, _ := parsed.(map[string]any)
		return prepareDelivery(ctx, p, firing, inputs, request)
	}
	result, err := svc.start(ctx, e)
	if err != nil {
		return err
	}
	return svc.settle(ctx, firing, result, nil)
}
