package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"sluice/engine/errs"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/usertext"
	"sluice/expr"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// A workflow that is given as text runs as a draft, behind an approval that shows the text. That approval is an
// ordinary node of a workflow around it, so whatever holds for gates holds for this one.
const (
	InlineWorkflow = "inline"
	// InlineCall is the node of that workflow that runs the text, after inlineGate.
	InlineCall = "run"
	inlineGate = "admit"
	// MaxInlineBytes is more than a person can be asked to read.
	MaxInlineBytes = 64 << 10
	// inlineLabel stands for the text's file in diagnostics.
	inlineLabel = "workflow_yaml"
)

func workflowFile(name string) string { return path.Join(templates.WorkflowsDir, name+".yaml") }

func InlineFiles(name string, data []byte, files map[string][]byte) map[string][]byte {
	files[workflowFile(name)], files[path.Join(templates.WorkflowsDir, name+".yml")] = data, nil
	return files
}

// loadInline reads a text with the project's rules, and refuses what it could never do.
func loadInline(p *projects.Project, text string) (*pin.Version, error) {
	if err := usertext.Check("the workflow", text, MaxInlineBytes); err != nil {
		return nil, err
	}
	version, err := pin.Load(templates.Overlay{Source: p.Source, Files: InlineFiles(templates.InlineSteps, []byte(text), map[string][]byte{})}, templates.InlineSteps, false)
	problems, isBroken := errors.AsType[yamldoc.Diagnostics](err)
	if err == nil {
		problems = inlineMistakes(version)
	} else if !isBroken {
		return nil, err
	}
	for i := range problems {
		if problems[i].File == workflowFile(templates.InlineSteps) {
			problems[i].File = inlineLabel
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return version, nil
}

func inlineMistakes(version *pin.Version) yamldoc.Diagnostics {
	w, least := version.Entry.Workflow, cmp.Or(version.Entry.Project.Mode, templates.Hybrid)
	checkMode := func(at *yamldoc.Node, mode templates.Mode) {
		if mode != "" && least.Stricter(mode) != mode {
			w.File.Report(at.Get("mode"), fmt.Sprintf("the project's mode is %s, and an inline workflow can only tighten it", least), "remove mode")
		}
	}
	if checkMode(w.Source, w.Mode); w.Has("on") {
		w.File.Report(w.Source.Key("on"), "an inline workflow runs once, and has no triggers", "commit it to the repository")
	}
	for _, n := range w.Order {
		if checkMode(n.Source, n.Mode); n.Kind.Delivers() || n.Called != nil && n.Called.Target != "" {
			w.File.Report(n.Source.Key(string(n.Kind)), "an inline workflow delivers nothing", "submit one of the project's workflows by name")
		}
	}
	return w.File.Problems
}

// ValidateInline checks a workflow that is given as text. It stores and runs nothing.
func ValidateInline(p *projects.Project, text string) (*projects.Validation, error) {
	result := &projects.Validation{Workflows: []projects.WorkflowSummary{}, Diagnostics: yamldoc.Diagnostics{}}
	version, err := loadInline(p, text)
	if errors.As(err, &result.Diagnostics) {
		return result, nil
	}
	if err != nil {
		return nil, err
	}
	w := version.Entry.Workflow
	result.Valid, result.Rules = true, version.Entry.Policies.Len()
	result.Workflows = append(result.Workflows, projects.WorkflowSummary{
		Name:         InlineWorkflow,
		File:         inlineLabel,
		Nodes:        len(w.Order),
		CriticalPath: templates.IDs(w.CriticalPath()),
		Concurrency:  w.Concurrency,
		Proved:       []string{},
	})
	return result, nil
}

// prepareInline is Plan for a workflow that is given as text. None of it runs before a person has approved it, and all of it in the sandbox.
func prepareInline(ctx context.Context, p *projects.Project, text string, start Request) (*PreparedRun, error) {
	version, err := loadInline(p, text)
	if err != nil {
		return nil, err
	}
	w := version.Entry.Workflow
	if start.Inputs, err = w.BindInputs(start.Inputs); err != nil {
		return nil, errs.Invalid(err.Error())
	}
	type fields = map[string]any
	inputs := fields{}
	with := fields{}
	outputs := fields{}
	for _, input := range w.Prompts() {
		inputs[input.Name], with[input.Name] = fields{"type": input.Type}, fmt.Sprintf("%s inputs[%q] %s", expr.Open, input.Name, expr.Close)
	}
	for name := range w.Outputs {
		outputs[name] = fmt.Sprintf("%s nodes.%s.outputs[%q] %s", expr.Open, InlineCall, name, expr.Close)
	}
	around, err := json.MarshalIndent(fields{
		"workspace": cmp.Or(w.Workspace, templates.Worktree), "inputs": inputs, "outputs": outputs,
		"nodes": fields{
			inlineGate: fields{"approval": "An agent wrote this workflow, which is not in the repository. Run it?"},
			InlineCall: fields{"needs": inlineGate, "workflow": templates.InlineSteps, "with": with},
		},
	}, "", "  ")
	if err != nil {
		return nil, err
	}
	start.Workflow, start.Draft = InlineWorkflow, InlineFiles(InlineWorkflow, around, InlineFiles(templates.InlineSteps, []byte(text), map[string][]byte{}))
	plan, err := Prepare(ctx, p, start)
	if err != nil {
		return nil, err
	}
	if why := plan.checkConfined(); why != nil {
		return nil, errs.Forbidden("an inline workflow runs only in the sandbox: " + why.Error())
	}
	return plan, nil
}
