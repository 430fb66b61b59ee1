package tools

import (
	"cmp"
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/templates"
)

type projectChoice struct {
	Project string `json:"project,omitempty" jsonschema:"The project's name, where there are several."`
}

type workflowList struct {
	Workflows []workflow `json:"workflows"`
	Problems  []string   `json:"problems,omitempty" jsonschema:"Why a project cannot be read."`
}

// workflow is one entry of list_workflows.
//
//nolint:lll // A struct tag cannot be split over lines.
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
	list := workflowList{Workflows: []workflow{}}
	registry := s.Projects
	if in.Project != "" {
		project, err := s.project(in.Project, access.Viewer)
		if err != nil {
			return list, err
		}
		registry = projects.Registry{project}
	}
	for _, project := range registry {
		all, err := s.Engine.Authoring.Workflows(ctx, project)
		if err != nil {
			list.Problems = append(list.Problems, s.Explain(err).Error())
			continue
		}
		for _, w := range all {
			list.Workflows = append(list.Workflows, workflow{
				Project:     project.Name,
				Name:        w.Name,
				Description: w.Description,
				Inputs:      w.Inputs,
				Mode:        w.Mode,
				Runnable:    w.InForce != "",
				Mistakes:    len(w.Diagnostics),
			})
		}
	}
	return list, nil
}

type workflowChoice struct {
	projectChoice
	Workflow string `json:"workflow,omitempty" jsonschema:"The name of a workflow on the tracked branch."`
	YAML     string `json:"workflow_yaml,omitempty" jsonschema:"The text of a workflow, in place of a name."`
}

// projectOf returns the project that a choice of workflow is in.
func (s *Session) projectOf(in workflowChoice, role access.Role) (projectref.Project, error) {
	project, err := s.project(in.Project, role)
	if err != nil {
		return projectref.Project{}, err
	}
	if (in.Workflow == "") == (in.YAML == "") {
		return projectref.Project{}, errs.Invalid("give either workflow or workflow_yaml")
	}
	return project, nil
}

func (s *Session) validateWorkflow(ctx context.Context, in workflowChoice) (*projects.Validation, error) {
	registered, err := s.projectOf(in, access.Viewer)
	if err != nil {
		return nil, err
	}
	project, err := s.Engine.Projects.AtTip(ctx, registered)
	if err != nil {
		return nil, err
	}
	if in.YAML != "" {
		return launch.ValidateInline(project, in.YAML)
	}
	return project.Validate([]string{in.Workflow})
}

// submission is the argument of submit_workflow.
//
//nolint:lll // A struct tag cannot be split over lines.
type submission struct {
	workflowChoice
	Inputs map[string]any `json:"inputs,omitempty" jsonschema:"Values for the workflow's inputs, by name."`
	Mode   templates.Mode `json:"mode,omitempty" jsonschema:"supervised or hybrid, where that is stricter than the workflow's own."`
	Ref    string         `json:"ref,omitempty" jsonschema:"The branch or commit whose files it runs on. Default: the tracked branch. Uncommitted work is not seen."`
	Key    string         `json:"key,omitempty" jsonschema:"Always make one up, and send the same again if you retry. A second submission with the same key returns the first run."`
	Note   string         `json:"note,omitempty" jsonschema:"Why it is run, for the people who see it."`

	NoReuse bool `json:"no_reuse,omitempty" jsonschema:"Runs every step, even one whose sources have not changed since it last succeeded."`
}

func (s *Session) submitWorkflow(ctx context.Context, in submission) (status, error) {
	project, err := s.projectOf(in.workflowChoice, access.Operator)
	if err != nil {
		return status{}, err
	}
	run, _, err := s.Engine.Launch.Submit(ctx, s.Caller, project, launch.Request{
		Workflow: in.Workflow,
		Inline:   in.YAML,
		Inputs:   in.Inputs,
		Mode:     in.Mode,
		Ref:      in.Ref,
		Key:      in.Key,
		NoReuse:  in.NoReuse,
		Meta:     "Over MCP: " + cmp.Or(in.Note, "no note"),
	})
	if err != nil {
		return status{}, err
	}
	return s.statusOf(ctx, run.ID)
}
