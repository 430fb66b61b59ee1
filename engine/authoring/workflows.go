package authoring

import (
	"context"
	"errors"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/launch"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/templates"
	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// Workflow is a workflow at the tip of a served project, valid or not.
type Workflow struct {
	Name        string              `json:"name"`
	Project     string              `json:"project"`
	File        string              `json:"file"`
	Commit      string              `json:"commit"`
	Description string              `json:"description,omitempty"`
	Valid       bool                `json:"valid"`
	Diagnostics yamldoc.Diagnostics `json:"diagnostics"`
	// InForce is the commit of the version that runs, which the rest describes. With mistakes at Commit, it is the last good one, if any.
	InForce string             `json:"in_force,omitempty"`
	Inputs  []templates.Prompt `json:"inputs"`
	Mode    templates.Mode     `json:"mode,omitempty"`
	// Modes lists those that a server may start it in.
	Modes []string `json:"modes"`
	// TakesRef says that a run of it may start at another branch or commit.
	TakesRef bool             `json:"takes_ref,omitempty"`
	Nodes    int              `json:"nodes"`
	LastRun  *runs.Overview   `json:"last_run,omitempty"`
	Graph    *templates.Graph `json:"graph,omitempty"`
	// PublicBadge says that anyone may see its badge.
	PublicBadge bool `json:"public_badge,omitempty"`
	// Positions holds the committed places of the graph's nodes.
	Positions map[string]templates.Point `json:"positions,omitempty"`
	Source    string                     `json:"source,omitempty"`
	// Notices tell what means something else than it did, if Source is an agent-spine file.
	Notices []convert.Notice `json:"notices,omitempty"`
}

// Workflows lists the workflows of a served project.
func (svc *Service) Workflows(ctx context.Context, project projectref.Project) ([]Workflow, error) {
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return nil, err
	}
	names, err := p.WorkflowNames()
	if err != nil {
		return nil, err
	}
	workflows := make([]Workflow, len(names))
	for i, name := range names {
		if workflows[i], _, err = svc.describe(ctx, project, p, name); err != nil {
			return nil, err
		}
	}
	return workflows, nil
}

// Workflow returns one workflow of a served project, with its source and graph.
func (svc *Service) Workflow(ctx context.Context, project projectref.Project, name string) (Workflow, error) {
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return Workflow{}, err
	}
	workflow, version, err := svc.describe(ctx, project, p, name)
	if err != nil {
		return Workflow{}, err
	}
	if version != nil {
		workflow.Graph = version.Entry.Workflow.Graph()
		layout, _ := p.Source.Read(templates.LayoutOf(workflow.File)) // Most workflows have none.
		workflow.Positions = templates.ParseLayout(layout)
	}
	// The lines of a last valid version are not those of the source.
	if workflow.Valid {
		workflow.Notices = version.Entry.Workflow.Notices
	}
	workflow.PublicBadge = p.HasPublicBadges()
	// A file that cannot be read has a diagnostic that says so.
	if data, err := p.Source.Read(workflow.File); err == nil && len(data) <= yamldoc.MaxBytes {
		workflow.Source, _ = yamldoc.ToText(data)
	}
	return workflow, nil
}

// describe also returns the version that runs, or nil if the workflow has never been valid.
func (svc *Service) describe(
	ctx context.Context, project projectref.Project, p *projects.Project, name string,
) (Workflow, *pin.Version, error) {
	effective, err := p.Effective(ctx, name)
	isMissing := errors.As(err, new(templates.NoWorkflow))
	if isMissing || effective.Version == nil && !errs.IsRefusal(err) {
		return Workflow{}, nil, err
	}
	workflow := Workflow{
		Name:        name,
		Project:     project.Name,
		Commit:      p.Tip.Commit,
		Diagnostics: append(yamldoc.Diagnostics{}, effective.Problems...),
		Inputs:      []templates.Prompt{},
		Modes:       []string{},
	}
	files, _ := p.Source.List(templates.WorkflowsDir) // Reading the workflow has listed them.
	if i := slices.IndexFunc(files, func(file string) bool { return templates.NameOf(file) == name }); i >= 0 {
		workflow.File = files[i]
	}
	if effective.Version != nil {
		workflow.fill(effective)
	}
	last, err := svc.Store.Runs(ctx, store.Filter{Projects: []string{project.Path}, Workflow: name, Limit: 1})
	if err != nil {
		return Workflow{}, nil, err
	}
	if len(last) > 0 {
		workflow.LastRun = new(runs.OverviewOf(last[0]))
		workflow.LastRun.ProjectName = project.Name
	}
	return workflow, effective.Version, nil
}

// fill describes the version that runs.
func (workflow *Workflow) fill(effective projects.Effective) {
	w := effective.Entry.Workflow
	workflow.Valid = effective.Problems == nil
	if !effective.IsIncompatible {
		workflow.InForce = effective.Commit
	}
	workflow.Description = w.Description
	workflow.Nodes = len(w.Order)
	workflow.Inputs = w.Prompts()
	workflow.TakesRef = launch.TakesRef(w)
	workflow.Mode = effective.Mode()
	// The modes are in order from the strictest, and through a server a mode can only be tightened.
	modes := workflow.Mode.Choices()
	workflow.Modes = modes[:slices.Index(modes, string(workflow.Mode))+1]
}
