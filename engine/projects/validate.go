package projects

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/pin"
	"sluice/templates"
	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// NoticesOf returns a workflow's notices, with paths that lead from where the user is.
func (p *Project) NoticesOf(w *templates.Workflow) []convert.Notice {
	notices := slices.Clone(w.Notices)
	for i, notice := range notices {
		if file, err := filepath.Rel(p.Dir, filepath.Join(p.Root, notice.File)); err == nil && !filepath.IsAbs(notice.File) {
			notices[i].File = file
		}
	}
	return notices
}

// WorkflowSummary describes a valid workflow.
type WorkflowSummary struct {
	Name         string   `json:"name"`
	File         string   `json:"file"`
	Nodes        int      `json:"nodes"`
	CriticalPath []string `json:"critical_path"`
	Concurrency  int      `json:"concurrency"`
	// Proved names the invariants that guard a node of it. With OnlyCalled, they hold only when another workflow calls it.
	Proved     []string `json:"proved"`
	OnlyCalled bool     `json:"only_called,omitempty"`
}

// Validation is the result of checking workflows, with the project file and the policies.
type Validation struct {
	Valid       bool                `json:"valid"`
	Workflows   []WorkflowSummary   `json:"workflows"`
	Rules       int                 `json:"rules"`
	Diagnostics yamldoc.Diagnostics `json:"diagnostics"`
	// Notices tell what means something else than it did, in agent-spine files.
	Notices []convert.Notice `json:"notices,omitempty"`
	// IdleInvariants names those that guard no node of any workflow. Only a check of all the workflows has them.
	IdleInvariants []string `json:"idle_invariants,omitempty"`
}

// Validate checks the given workflows, or all. It stores and runs nothing.
func (p *Project) Validate(workflows []string) (*Validation, error) {
	result, err := p.ValidateFiles(workflows)
	if _, isRefusal := errors.AsType[errs.Refusal](err); p.Tip != nil && !isRefusal {
		err = AsMistake(err)
	}
	return result, err
}

func (p *Project) ValidateFiles(workflows []string) (*Validation, error) {
	loader, rules, err := pin.Open(p.Source)
	if err != nil {
		return nil, err
	}
	all := len(workflows) == 0
	if all {
		if workflows = loader.Names(); len(workflows) == 0 {
			return nil, errs.Refusef("there are no workflows in %s; sluice init writes a first one", cmp.Or(p.URL, filepath.Join(p.Root, templates.WorkflowsDir)))
		}
	}
	result := &Validation{Workflows: []WorkflowSummary{}, Rules: rules.Len()}
	var loaded []*templates.Workflow
	for _, workflow := range workflows {
		file, isFile := p.Locate(workflow)
		if all {
			file, isFile = workflow, false
		}
		if !isFile {
			if file, err = loader.Path(file); err != nil {
				return nil, err
			}
		}
		w, err := loader.Load(file)
		if err != nil {
			return nil, err
		}
		loaded, result.Notices = append(loaded, w), append(result.Notices, p.NoticesOf(w)...)
		proof := rules.Prove(w, loader)
		// Whoever names a workflow asks whether it can run.
		if !all && proof.IfStarted != nil {
			w.Breaches = proof.IfStarted
		}
		if w.IsSound() && w.Breaches == nil {
			result.Workflows = append(result.Workflows, WorkflowSummary{w.Name, file, len(w.Order), templates.IDs(w.CriticalPath()), w.Concurrency, append([]string{}, proof.Held...), proof.IfStarted != nil})
		}
	}
	result.Diagnostics = append(yamldoc.Diagnostics{}, p.ForUser(loader.Problems())...)
	if result.Valid = len(result.Diagnostics) == 0; result.Valid && all {
		result.IdleInvariants = rules.UnusedInvariants(loaded)
	}
	return result, nil
}
