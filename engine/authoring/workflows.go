package authoring

import (
	"context"
	"errors"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/launch"
	"sluice/engine/pin"
	"sluice/engine/projects"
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
	// Positions holds the committed places of the graph's nodes.
	Positions map[string]templates.Point `json:"positions,omitempty"`
	Source    string                     `json:"source,omitempty"`
	// Notices tell what means something else than it did, if Source is an agent-spine file.
	Notices []convert.Notice `json:"notices,omitempty"`
}

// Workflows lists the workflows of a served project.
func (svc *Service) Workflows(ctx context.Context, project store.Project) ([]Workflow, error) {
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return nil, err
	}
	names, err := p.WorkflowNames()
	workflows := make([]Workflow, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		workflows[i], _, err = svc.describe(ctx, project, p, names[i])
	}
	return workflows, err
}

// Workflow returns one of them, with its source and graph.
func (svc *Service) Workflow(ctx context.Context, project store.Project, name string) (Workflow, error) {
	p, err := svc.Projects.AtTip(ctx, project)
	if err != nil {
		return Workflow{}, err
	}
	workflow, version, err := svc.describe(ctx, project, p, name)
	if version != nil {
		workflow.Graph = version.Entry.Workflow.Graph()
		layout, _ := p.Source.Read(templates.LayoutOf(workflow.File)) // Most workflows have none.
		workflow.Positions = templates.ParseLayout(layout)
	}
	// The lines of a last good version are not those of the source.
	if workflow.Valid {
		workflow.Notices = version.Entry.Workflow.Notices
	}
	// A file that cannot be read has a diagnostic that says so.
	if data, readErr := p.Source.Read(workflow.File); readErr == nil && len(data) <= yamldoc.MaxBytes {
		workflow.Source, _ = yamldoc.ToText(data)
	}
	return workflow, err
}

func (svc *Service) describe(ctx context.Context, project store.Project, p *projects.Project, name string) (Workflow, *pin.Version, error) {
	workflow := Workflow{Name: name, Project: project.Name, Commit: p.Tip.Commit, Diagnostics: yamldoc.Diagnostics{}, Inputs: []templates.Prompt{}, Modes: []string{}}
	current, err := p.Effective(ctx, name)
	if _, missing := errors.AsType[templates.NoWorkflow](err); missing {
		return workflow, nil, err
	}
	files, _ := p.Source.List(templates.WorkflowsDir) // Pinning has listed them.
	if i := slices.IndexFunc(files, func(file string) bool { return templates.NameOf(file) == name }); i >= 0 {
		workflow.File = files[i]
	}
	if workflow.Diagnostics = append(workflow.Diagnostics, current.Problems...); current.Version != nil {
		workflow.fill(current.Version)
		if workflow.Valid = current.Problems == nil; !current.IsIncompatible {
			workflow.InForce = current.Commit
		}
	} else if !errs.IsRefusal(err) {
		return workflow, nil, err
	}
	last, err := svc.Store.Runs(ctx, store.Filter{Projects: []string{project.Path}, Workflow: name, Limit: 1})
	if len(last) > 0 {
		workflow.LastRun = new(runs.OverviewOf(last[0]))
		workflow.LastRun.ProjectName = project.Name
	}
	return workflow, current.Version, err
}

func (workflow *Workflow) fill(version *pin.Version) {
	w, modes := version.Entry.Workflow, workflow.Mode.Choices()
	workflow.Description = w.Description
	workflow.Nodes = len(w.Order)
	workflow.Mode = version.Mode()
	workflow.Modes, workflow.Inputs = modes[:slices.Index(modes, string(workflow.Mode))+1], w.Prompts()
	workflow.TakesRef = launch.TakesRef(w)
}
