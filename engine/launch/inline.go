package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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

// loadInline reads a text under the project's rules, and refuses what an inline workflow may never do.
func loadInline(p *projects.Project, text string) (*pin.Version, error) {
	if err := usertext.Check("the workflow", text, MaxInlineBytes); err != nil {
		return nil, err
	}
	source := templates.Overlay{Source: p.Source, Files: DraftOf(templates.InlineSteps, []byte(text))}
	version, err := pin.Load(source, templates.InlineSteps, false)
	problems, isBroken := errors.AsType[yamldoc.Diagnostics](err)
	if err != nil && !isBroken {
		return nil, err
	}
	if !isBroken {
		problems = inlineMistakes(version)
	}
	if len(problems) == 0 {
		return version, nil
	}
	for i := range problems {
		if problems[i].File == workflowFile(templates.InlineSteps) {
			problems[i].File = inlineLabel
		}
	}
	return nil, problems
}

func inlineMistakes(version *pin.Version) yamldoc.Diagnostics {
	w := version.Entry.Workflow
	loosest := cmp.Or(version.Entry.Project.Mode, templates.Hybrid)
	checkMode := func(at *yamldoc.Node, mode templates.Mode) {
		if mode != "" && loosest.Stricter(mode) != mode {
			message := fmt.Sprintf("the project's mode is %s, and an inline workflow can only tighten it", loosest)
			w.File.Report(at.Get("mode"), message, "remove mode")
		}
	}
	checkMode(w.Source, w.Mode)
	if w.Has("on") {
		w.File.Report(w.Source.Key("on"), "an inline workflow runs once, and has no triggers", "commit it to the repository")
	}
	for _, n := range w.Order {
		checkMode(n.Source, n.Mode)
		if n.Kind.Delivers() || n.Called != nil && n.Called.Target != "" {
			at := cmp.Or(n.Source.Key(string(n.Kind)), n.Source)
			w.File.Report(at, "an inline workflow delivers nothing", "submit one of the project's workflows by name")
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
	result.Valid = true
	result.Rules = version.Entry.Policies.Len()
	result.Workflows = append(result.Workflows, projects.SummaryOf(version.Entry.Workflow, InlineWorkflow, inlineLabel))
	return result, nil
}

// DraftOf returns the draft that has a text as the workflow with a name. It hides a file of that name with the other extension.
func DraftOf(name string, text []byte) map[string][]byte {
	return map[string][]byte{workflowFile(name): text, path.Join(templates.WorkflowsDir, name+".yml"): nil}
}

// prepareInline is Prepare for a workflow that is given as text. None of it runs before a person has approved it, and all in the sandbox.
func prepareInline(ctx context.Context, p *projects.Project, text string, request Request) (*PreparedRun, error) {
	version, err := loadInline(p, text)
	if err != nil {
		return nil, err
	}
	request.Inputs, err = version.Entry.Workflow.BindInputs(request.Inputs)
	if err != nil {
		return nil, errs.Invalid(err.Error())
	}
	outer, err := gateAround(version.Entry.Workflow)
	if err != nil {
		return nil, err
	}
	request.Workflow = InlineWorkflow
	request.Draft = DraftOf(InlineWorkflow, outer)
	maps.Copy(request.Draft, DraftOf(templates.InlineSteps, []byte(text)))
	plan, err := Prepare(ctx, p, request)
	if err != nil {
		return nil, err
	}
	if why := plan.checkConfined(); why != nil {
		return nil, errs.Forbidden("an inline workflow runs only in the sandbox: " + why.Error())
	}
	return plan, nil
}

// fields is a mapping in a workflow that Sluice writes itself.
type fields = map[string]any

// encodeWorkflow writes JSON, which is YAML too.
func encodeWorkflow(workflow fields) ([]byte, error) {
	text, err := json.MarshalIndent(workflow, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("writing the workflow with the approval: %w", err)
	}
	return text, nil
}

// gateAround writes the workflow that asks a person, and then calls an inline workflow with the same inputs and outputs.
func gateAround(w *templates.Workflow) ([]byte, error) {
	inputs := fields{}
	with := fields{}
	for _, input := range w.Prompts() {
		inputs[input.Name] = fields{"type": input.Type}
		with[input.Name] = fmt.Sprintf("%s inputs[%q] %s", expr.Open, input.Name, expr.Close)
	}
	outputs := fields{}
	for name := range w.Outputs {
		outputs[name] = fmt.Sprintf("%s nodes.%s.outputs[%q] %s", expr.Open, InlineCall, name, expr.Close)
	}
	return encodeWorkflow(fields{
		"workspace": cmp.Or(w.Workspace, templates.Worktree),
		"inputs":    inputs,
		"outputs":   outputs,
		"nodes": fields{
			inlineGate: fields{"approval": "An agent wrote this workflow, which is not in the repository. Run it?"},
			InlineCall: fields{"needs": inlineGate, "workflow": templates.InlineSteps, "with": with},
		},
	})
}
