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
		notices[i].File = p.pathForUser(notice.File)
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
	if p.Tip != nil && !errors.As(err, new(errs.Refusal)) {
		return result, AsMistake(err)
	}
	return result, err
}

// ValidateFiles is Validate, but returns a file that cannot be read as the error that it is.
func (p *Project) ValidateFiles(workflows []string) (*Validation, error) {
	loader, rules, err := pin.Open(p.Source)
	if err != nil {
		return nil, err
	}
	isAll := len(workflows) == 0
	files, err := p.filesToValidate(loader, workflows)
	if err != nil {
		return nil, err
	}
	result := &Validation{Workflows: []WorkflowSummary{}, Rules: rules.Len()}
	var loaded []*templates.Workflow
	for _, file := range files {
		w, err := loader.Load(file)
		if err != nil {
			return nil, err
		}
		loaded = append(loaded, w)
		result.Notices = append(result.Notices, p.NoticesOf(w)...)
		proof := rules.Prove(w, loader)
		// Whoever names a workflow asks whether it can be started, and not only called.
		if !isAll && proof.IfStarted != nil {
			w.Breaches = proof.IfStarted
		}
		if w.IsSound() && w.Breaches == nil {
			summary := SummaryOf(w, w.Name, file)
			summary.Proved = append(summary.Proved, proof.Held...)
			summary.OnlyCalled = proof.IfStarted != nil
			result.Workflows = append(result.Workflows, summary)
		}
	}
	result.Diagnostics = append(yamldoc.Diagnostics{}, p.ForUser(loader.Problems())...)
	result.Valid = len(result.Diagnostics) == 0
	if result.Valid && isAll {
		result.IdleInvariants = rules.UnusedInvariants(loaded)
	}
	return result, nil
}

// filesToValidate returns the files of the given workflows, or of all.
func (p *Project) filesToValidate(loader *templates.Loader, given []string) (files []string, err error) {
	workflows := given
	if len(given) == 0 {
		workflows = loader.Names()
	}
	if len(workflows) == 0 {
		place := cmp.Or(p.URL, filepath.Join(p.Root, templates.WorkflowsDir))
		return nil, errs.Refusef("there are no workflows in %s; sluice init writes a first one", place)
	}
	for _, file := range workflows {
		isPath := false
		if len(given) > 0 {
			file, isPath = p.Locate(file)
		}
		if !isPath {
			if file, err = loader.Path(file); err != nil {
				return nil, err
			}
		}
		files = append(files, file)
	}
	return files, nil
}

// SummaryOf describes a valid workflow under a name and a file. It lists no invariant as proved.
func SummaryOf(w *templates.Workflow, name, file string) WorkflowSummary {
	return WorkflowSummary{
		Name:         name,
		File:         file,
		Nodes:        len(w.Order),
		CriticalPath: templates.IDs(w.CriticalPath()),
		Concurrency:  w.Concurrency,
		Proved:       []string{},
	}
}
