package engine

import "sluice/engine/checklist"

// Checklist is a workflow as steps to follow by hand.
type Checklist struct {
	Workflow string `json:"workflow"`
	Digest   string `json:"digest"`
	Markdown string `json:"markdown"`
}

// Checklist writes one for a workflow, with a stop wherever the project's policies would ask.
func (p *Project) Checklist(workflow string) (Checklist, error) {
	version, err := p.load(workflow, nil)
	if err != nil {
		return Checklist{}, err
	}
	if version.IfStarted != nil {
		return Checklist{}, p.forUser(version.IfStarted)
	}
	return Checklist{version.Entry.Workflow.Name, version.Digest, checklist.Write(version)}, nil
}
