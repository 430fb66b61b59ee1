package triggers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// Trigger is a workflow's on.push, on.pull_request or on.webhook, as it is in force.
type Trigger struct {
	Project  string   `json:"project"`
	Workflow string   `json:"workflow"`
	Kind     string   `json:"kind"`
	Branches []string `json:"branches,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	Secret   string   `json:"secret,omitempty"`
	If       string   `json:"if,omitempty"`
	Problem  string   `json:"problem,omitempty"`
	// Stale says that the workflow has mistakes at the tip, and this is its last good version's.
	Stale bool     `json:"stale,omitempty"`
	Past  []Firing `json:"past"`
}

// Firing is what became of a push, a pull request's head or a delivery.
type Firing struct {
	Time    time.Time           `json:"time"`
	Subject string              `json:"subject"`
	Commit  string              `json:"commit,omitempty"`
	Outcome store.TriggerStatus `json:"fate"`
	Reason  string              `json:"reason,omitempty"`
	Run     string              `json:"run,omitempty"`
	Status  flow.RunStatus      `json:"status,omitempty"`
}

// List lists those of a served project, each with what became of its last pushes or deliveries.
func (svc *Service) List(ctx context.Context, name string) ([]Trigger, error) {
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if err != nil {
		return nil, err
	}
	names, err := p.WorkflowNames()
	past, pastErr := svc.pastFirings(ctx, project.Path)
	values, valuesErr := svc.Secrets.Values(ctx, project.Path)
	all := []Trigger{}
	var forgeErr error
	for _, workflow := range names {
		current, err := p.Effective(ctx, workflow)
		if current.Version == nil && !errs.IsRefusal(err) {
			return nil, err
		}
		if current.Version == nil {
			continue
		}
		add := func(t Trigger) {
			t.Project = name
			t.Workflow = workflow
			t.Stale = current.Problems != nil
			t.Past = append([]Firing{}, past[[2]string{workflow, t.Kind}]...)
			if t.Kind != WebhookActor && forgeErr == nil {
				t.Problem, forgeErr = svc.forgeProblem(ctx, project.Path, t, current, values)
			}
			all = append(all, t)
		}
		if push := current.Entry.Workflow.On.Push; push != nil {
			add(Trigger{Kind: PushActor, Branches: push.Branches, Paths: push.Paths})
		}
		if pull := current.Entry.Workflow.On.PullRequest; pull != nil {
			add(Trigger{Kind: PullRequestActor, Branches: pull.Branches, Paths: pull.Paths})
		}
		if hook := current.Entry.Workflow.On.Webhook; hook != nil {
			t := Trigger{Kind: WebhookActor, Secret: hook.Secret}
			if hook.If != nil {
				t.If = hook.If.Program.Source
			}
			if values[hook.Secret] == "" {
				t.Problem = fmt.Sprintf("the secret %s has no value, so every delivery is refused; sluice secrets set %[1]s stores one", hook.Secret)
			}
			add(t)
		}
	}
	return all, errors.Join(err, pastErr, valuesErr, forgeErr)
}

func (svc *Service) pastFirings(ctx context.Context, project string) (map[[2]string][]Firing, error) {
	firings, err := svc.Store.Firings(ctx, project, "")
	var runs []string
	for _, f := range firings {
		if f.RunID != "" {
			runs = append(runs, f.RunID)
		}
	}
	statuses, statusErr := svc.Store.Statuses(ctx, runs)
	past := map[[2]string][]Firing{}
	for _, f := range firings {
		key := [2]string{f.Workflow, f.Kind}
		past[key] = append(past[key], Firing{time.UnixMilli(f.At).UTC(), f.Subject, f.CommitID, f.Status, f.Reason, f.RunID, statuses[f.RunID]})
	}
	return past, errors.Join(err, statusErr)
}
