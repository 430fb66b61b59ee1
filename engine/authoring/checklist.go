package authoring

import (
	"sluice/engine/checklist"
	"sluice/engine/projects"
)

// Checklist is a workflow as steps to follow by hand.
type Checklist struct {
	Workflow string `json:"workflow"`
	Digest   string `json:"digest"`
	Markdown string `json:"markdown"`
}

// WriteChecklist writes one for a workflow, with a stop wherever the project's policies would ask.
func WriteChecklist(p *projects.Project, workflow string) (Checklist, error) {
	version, err := p.Load(workflow, nil)
	if err != nil {
		return Checklist{}, err
	}
	if version.IfStarted != nil {
		return Checklist{}, p.ForUser(version.IfStarted)
	}
	return Checklist{version.Entry.Workflow.Name, version.Digest, checklist.Write(version)}, nil
}
