package triggers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/templates"
)

// Trigger is a workflow's on.push, on.pull_request or on.webhook, as it is in force.
type Trigger struct {
	Project  string            `json:"project"`
	Workflow string            `json:"workflow"`
	Kind     string            `json:"kind"`
	Branches []string          `json:"branches,omitempty"`
	Tags     []string          `json:"tags,omitempty"`
	Overlap  templates.Overlap `json:"overlap,omitempty"`
	Paths    []string          `json:"paths,omitempty"`
	Secret   string            `json:"secret,omitempty"`
	If       string            `json:"if,omitempty"`
	Problem  string            `json:"problem,omitempty"`
	// Stale says that the workflow has mistakes at the tip, and this is its last good version's.
	Stale bool     `json:"stale,omitempty"`
	Past  []Firing `json:"past"`
}

// Firing is what became of a push, a pull request's head or a delivery.
type Firing struct {
	Time    time.Time           `json:"time"`
	Subject string              `json:"subject"`
	IsTag   bool                `json:"tag,omitempty"`
	Commit  string              `json:"commit,omitempty"`
	Outcome store.TriggerStatus `json:"fate"`
	Reason  string              `json:"reason,omitempty"`
	Run     string              `json:"run,omitempty"`
	Status  flow.RunStatus      `json:"status,omitempty"`
}

// List returns the triggers of a served project, each with what became of its last pushes, heads or deliveries.
func (svc *Service) List(ctx context.Context, name string) ([]Trigger, error) {
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if err != nil {
		return nil, err
	}
	workflows, err := workflowsInForce(ctx, p)
	if err != nil {
		return nil, err
	}
	past, err := svc.pastFirings(ctx, project.Path)
	if err != nil {
		return nil, err
	}
	values, err := svc.Secrets.Values(ctx, project.Path)
	if err != nil {
		return nil, err
	}
	all := []Trigger{}
	for _, workflow := range workflows {
		for _, t := range triggersOf(workflow.Entry.Workflow, values) {
			t.Project = name
			t.Workflow = workflow.name
			t.Stale = workflow.Problems != nil
			t.Past = append([]Firing{}, past[triggerKey{workflow: t.Workflow, kind: t.Kind}]...)
			problem, err := svc.forgeProblem(ctx, project.Path, t, workflow.Entry.Project.Forge)
			if err != nil {
				return nil, err
			}
			t.Problem = cmp.Or(t.Problem, problem)
			all = append(all, t)
		}
	}
	return all, nil
}

type namedWorkflow struct {
	projects.Effective
	name string
}

// workflowsInForce returns the workflows at a project's tip that have a version which runs.
func workflowsInForce(ctx context.Context, p *projects.Project) (all []namedWorkflow, err error) {
	names, err := p.WorkflowNames()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		effective, err := p.Effective(ctx, name)
		if effective.Version != nil {
			all = append(all, namedWorkflow{Effective: effective, name: name})
		} else if !errs.IsRefusal(err) {
			return nil, err
		}
	}
	return all, nil
}

// triggersOf describes a workflow's triggers, but for its schedules. values holds the project's secrets.
func triggersOf(w *templates.Workflow, values map[string]string) (all []Trigger) {
	if push := w.On.Push; push != nil {
		all = append(all, Trigger{Kind: PushActor, Branches: push.Branches, Tags: push.Tags, Overlap: push.Overlap, Paths: push.Paths})
	}
	if pull := w.On.PullRequest; pull != nil {
		all = append(all, Trigger{Kind: PullRequestActor, Branches: pull.Branches, Paths: pull.Paths})
	}
	hook := w.On.Webhook
	if hook == nil {
		return all
	}
	t := Trigger{Kind: WebhookActor, Secret: hook.Secret}
	if hook.If != nil {
		t.If = hook.If.Program.Source
	}
	if values[hook.Secret] == "" {
		const problem = "the secret %s has no value, so every delivery is refused; sluice secrets set %[1]s stores one"
		t.Problem = fmt.Sprintf(problem, hook.Secret)
	}
	return append(all, t)
}

type triggerKey struct{ workflow, kind string }

func (svc *Service) pastFirings(ctx context.Context, project string) (map[triggerKey][]Firing, error) {
	rows, err := svc.Store.Firings(ctx, project, "")
	if err != nil {
		return nil, err
	}
	statuses, err := statusesOf(ctx, svc.Store, rows, func(row store.Firing) string { return row.RunID })
	if err != nil {
		return nil, err
	}
	past := map[triggerKey][]Firing{}
	for _, row := range rows {
		key := triggerKey{workflow: row.Workflow, kind: row.Kind}
		past[key] = append(past[key], Firing{
			Time: time.UnixMilli(row.At).UTC(), Subject: row.Subject, IsTag: row.IsTag, Commit: row.CommitID,
			Outcome: row.Status, Reason: row.Reason, Run: row.RunID, Status: statuses[row.RunID],
		})
	}
	return past, nil
}

// statusesOf returns how the runs of some ticks or firings stand, by id.
func statusesOf[Row any](ctx context.Context, records *store.Store, rows []Row, runOf func(Row) string) (map[string]flow.RunStatus, error) {
	var ids []string
	for _, row := range rows {
		if id := runOf(row); id != "" {
			ids = append(ids, id)
		}
	}
	return records.Statuses(ctx, ids)
}
