package tools

import (
	"cmp"
	"context"

	"sluice/engine"
	"sluice/engine/auth/access"
	"sluice/templates"
)

type projectChoice struct {
	Project string `json:"project,omitempty" jsonschema:"The project's name, where there are several."`
}

type workflowList struct {
	Workflows []workflow `json:"workflows"`
	Problems  []string   `json:"problems,omitempty" jsonschema:"Why a project cannot be read."`
}

type workflow struct {
	Project     string             `json:"project"`
	Name        string             `json:"name"`
	Description string             `json:"description,omitempty"`
	Inputs      []templates.Prompt `json:"inputs"`
	Mode        templates.Mode     `json:"mode,omitempty"`
	Runnable    bool               `json:"runnable"`
	Mistakes    int                `json:"mistakes,omitempty" jsonschema:"With mistakes, its last good version runs, if it had one. validate_workflow lists them."`
}

func (s *Session) listWorkflows(ctx context.Context, in projectChoice) (workflowList, error) {
	list, projects := workflowList{Workflows: []workflow{}}, s.Projects
	if in.Project != "" {
		project, err := s.project(in.Project, access.Viewer)
		if projects = (engine.Registry{project}); err != nil {
			return list, err
		}
	}
	for _, project := range projects {
		all, err := s.Engine.Workflows(ctx, project)
		if err != nil {
			list.Problems = append(list.Problems, s.Explain(err).Error())
			continue
		}
		for _, w := range all {
			list.Workflows = append(list.Workflows, workflow{project.Name, w.Name, w.Description, w.Inputs, w.Mode, w.InForce != "", len(w.Diagnostics)})
		}
	}
	return list, nil
}

type workflowChoice struct {
	projectChoice
	Workflow string `json:"workflow,omitempty" jsonschema:"The name of a workflow on the tracked branch."`
	YAML     string `json:"workflow_yaml,omitempty" jsonschema:"The text of a workflow, in place of a name."`
}

func (s *Session) open(ctx context.Context, in workflowChoice, role access.Role) (*engine.Project, error) {
	project, err := s.project(in.Project, role)
	if err != nil {
		return nil, err
	}
	if (in.Workflow == "") == (in.YAML == "") {
		return nil, engine.Invalid("give either workflow or workflow_yaml")
	}
	return s.Engine.Tip(ctx, project)
}

func (s *Session) validateWorkflow(ctx context.Context, in workflowChoice) (*engine.Validation, error) {
	project, err := s.open(ctx, in, access.Viewer)
	if err != nil {
		return nil, err
	}
	if in.YAML != "" {
		return project.ValidateInline(in.YAML)
	}
	return project.Validate([]string{in.Workflow})
}

type submission struct {
	workflowChoice
	Inputs map[string]any `json:"inputs,omitempty" jsonschema:"Values for the workflow's inputs, by name."`
	Mode   templates.Mode `json:"mode,omitempty" jsonschema:"supervised or hybrid, where that is stricter than the workflow's own."`
	Ref    string         `json:"ref,omitempty" jsonschema:"The branch or commit whose files it runs on. Default: the tracked branch. Uncommitted work is not seen."`
	Key    string         `json:"key,omitempty" jsonschema:"Always make one up, and send the same again if you retry. A second submission with the same key returns the first run."`
	Note   string         `json:"note,omitempty" jsonschema:"Why it is run, for the people who see it."`
}

func (s *Session) submitWorkflow(ctx context.Context, in submission) (status, error) {
	project, err := s.open(ctx, in.workflowChoice, access.Operator)
	if err != nil {
		return status{}, err
	}
	// The actor is the person behind the agent, or self_approval would not bar them.
	start := engine.Start{Workflow: in.Workflow, Inputs: in.Inputs, Mode: in.Mode, Ref: in.Ref, Key: in.Key, Actor: s.Caller.Person, Meta: "Over MCP: " + cmp.Or(in.Note, "no note")}
	var plan *engine.Plan
	if in.YAML != "" {
		plan, err = project.PlanInline(ctx, in.YAML, start)
	} else {
		plan, err = project.Plan(ctx, start)
	}
	if err != nil {
		return status{}, err
	}
	run, _, err := s.Engine.Start(ctx, plan)
	if err != nil {
		return status{}, err
	}
	return s.statusOf(ctx, run.ID)
}
