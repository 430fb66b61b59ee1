package policies

import (
	"fmt"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/policies/proof"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Gate is what an invariant requires before a node.
type Gate string

// Choices implements yamldoc.Enum.
func (Gate) Choices() []string { return []string{"approval", "check"} }

// Passed words a gate that has been passed.
func (g Gate) Passed() string {
	if templates.Kind(g) == templates.KindCheck {
		return "a check passed"
	}
	return "an approval was granted"
}

// Gates is one gate or a list of them.
type Gates []Gate

// Choices implements yamldoc.Enum.
func (Gates) Choices() []string { return Gate("").Choices() }

// DecodeYAML implements yamldoc.Unmarshaler.
func (g *Gates) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	(*yamldoc.OneOrMore[Gate])(g).DecodeYAML(f, name, n)
}

// Invariant is what must hold on every path of every workflow.
//
//nolint:lll // A struct tag cannot be wrapped.
type Invariant struct {
	yamldoc.Origin
	Name     string               `json:"name" jsonschema:"Shown with a path that breaks it."`
	Nodes    *templates.Condition `json:"nodes" jsonschema:"The nodes that it guards."`
	Require  Gates                `json:"require" jsonschema:"What must have succeeded before each, with no writing step since."`
	Harmless *templates.Condition `json:"harmless,omitempty" jsonschema:"Steps that are taken not to write. If one does, the guarded node is denied."`
	Reason   string               `json:"reason,omitempty" jsonschema:"Shown with a path that breaks it."`
}

const invariantPrefix = "invariant/"

// IsInvariant reports whether the rule of a verdict stands for an invariant.
func IsInvariant(rule string) bool { return strings.HasPrefix(rule, invariantPrefix) }

// nodeType is what an invariant reads: all that a workflow says of a step before it runs.
var nodeType = func() *expr.Type {
	step := expr.Object("field", nil)
	names := []string{"id", "kind", "risk", "tags", "environment", "capability", "command", "hazard", "role", "secrets", "sensitive_secrets"}
	for _, name := range names {
		step.Fields[name] = stepType.Fields[name]
	}
	run := expr.Object("field", map[string]*expr.Type{"workflow": expr.String})
	return expr.Object("name", map[string]*expr.Type{"step": step, "run": run})
}()

func (v *Invariant) check(f *yamldoc.File, defined names) {
	if !v.Source.CanBeMap() {
		return
	}
	for _, key := range []string{"name", "nodes", "require"} {
		if !v.Has(key) || key == "require" && len(v.Require) == 0 {
			f.Report(v.Source, "the invariant has no "+key, "every invariant has name, nodes and require")
		}
	}
	defined.add(f, v.Source.Get("name"), "an invariant")
	v.Require = slices.Compact(slices.Sorted(slices.Values(v.Require)))
	v.Nodes.Compile(f, nodeType)
	v.Harmless.Compile(f, nodeType)
}

// selection is what a condition says about a node. The two differ only if the node computes its environment.
type selection struct{ may, must bool }

// selects evaluates one of an invariant's conditions for a node, with each environment that the node may deploy to.
func (s *Set) selects(condition *templates.Condition, w *templates.Workflow, n *templates.Node) (selection, error) {
	if condition == nil || condition.Program == nil {
		return selection{}, nil
	}
	facts := &Facts{Step: StepOf(n, s.project, false, false)}
	if slices.ContainsFunc(condition.Reads, readsTheCommand) {
		facts.describeCommand(w, n)
	}
	environments := s.project.PossibleEnvironments(n)
	if environments == nil {
		environments = []string{""}
	}
	selected := selection{must: true}
	for _, facts.Step.Environment = range environments {
		holds, err := condition.Holds(map[string]any{"step": &facts.Step, "run": map[string]any{"workflow": w.Name}})
		if err != nil {
			return selection{}, err
		}
		selected.may = selected.may || holds
		selected.must = selected.must && holds
	}
	return selected, nil
}

func readsTheCommand(read expr.Read) bool {
	return read.Path[0] == "step" && (len(read.Path) == 1 || read.Path[1] == "command" || read.Path[1] == "hazard")
}

// guards reports whether an invariant guards a node. If its condition cannot be evaluated, the node counts as guarded.
func (s *Set) guards(v *Invariant, w *templates.Workflow, n *templates.Node) bool {
	selected, err := s.selects(v.Nodes, w, n)
	return selected.may || err != nil
}

// excuses reports whether an invariant takes a node to be harmless. If its condition cannot be evaluated, it does not.
func (s *Set) excuses(v *Invariant, w *templates.Workflow, n *templates.Node) bool {
	selected, err := s.selects(v.Harmless, w, n)
	return selected.must && err == nil
}

// Guarding returns the invariants that guard a node.
func (s *Set) Guarding(w *templates.Workflow, n *templates.Node) (guarding []*Invariant) {
	for _, v := range s.invariants {
		if s.guards(v, w, n) {
			guarding = append(guarding, v)
		}
	}
	return guarding
}

// Excusing returns the invariants that take a node to be harmless.
func (s *Set) Excusing(w *templates.Workflow, n *templates.Node) (excusing []*Invariant) {
	for _, v := range s.invariants {
		if s.excuses(v, w, n) {
			excusing = append(excusing, v)
		}
	}
	return excusing
}

// UnusedInvariants names the invariants that guard no node of some workflows, as one with a misspelt tag does.
func (s *Set) UnusedInvariants(workflows []*templates.Workflow) (idle []string) {
	for _, v := range s.invariants {
		guardsSome := func(w *templates.Workflow) bool {
			return slices.ContainsFunc(w.Order, func(n *templates.Node) bool { return s.guards(v, w, n) })
		}
		if !slices.ContainsFunc(workflows, func(w *templates.Workflow) bool { return slices.ContainsFunc(w.WithCalled(), guardsSome) }) {
			idle = append(idle, v.Name)
		}
	}
	return idle
}

// Denial is the verdict on a guarded node that a run has brought to its start without one of the gates.
func (v *Invariant) Denial(gate Gate) Verdict {
	reason := fmt.Sprintf("The step may start only after %s on the files as they now are. %s", gate.Passed(), v.Reason)
	return Verdict{Deny, []Match{{Rule: invariantPrefix + v.Name, Reason: strings.TrimSpace(reason)}}}
}

// Breach is a path on which an invariant does not hold.
type Breach struct {
	Invariant string       `json:"invariant"`
	Gate      Gate         `json:"gate"`
	Node      string       `json:"node"`
	Path      []proof.Step `json:"path"`
	Message   string       `json:"message"`
}

// Proof is what the invariants say about a workflow.
type Proof struct {
	// Held names those that guard a node of it, and hold.
	Held     []string
	Breaches []Breach
	// IfStarted holds the mistakes of a workflow that is sound when it is called after the gates, and must not start by itself.
	IfStarted yamldoc.Diagnostics
}

// Prove checks the invariants on a workflow that has no other mistake. Those that it finds go to the workflow's file.
func (s *Set) Prove(w *templates.Workflow, loader *templates.Loader) (result Proof) {
	if len(s.invariants) == 0 || !w.IsSound() {
		return result
	}
	found, restsOnCaller := &yamldoc.File{Path: w.File.Path, Text: w.File.Text}, true
	for _, v := range s.invariants {
		if !s.applies(v, w, found) {
			continue
		}
		earlier := len(result.Breaches)
		for _, gate := range v.Require {
			for _, breach := range s.claim(v, gate).Check(w) {
				restsOnCaller = restsOnCaller && breach.RestsOnCaller
				result.Breaches = append(result.Breaches, v.report(found, w, gate, breach))
			}
		}
		if len(result.Breaches) == earlier {
			result.Held = append(result.Held, v.Name)
		}
	}
	if len(result.Breaches) > 0 && len(found.Problems) == len(result.Breaches) && restsOnCaller && !w.Has("on") && loader.IsCalled(w.Name) {
		return Proof{IfStarted: found.Problems}
	}
	w.Breaches = found.Problems
	return result
}

// applies reports whether an invariant guards a node of a workflow. If it cannot be proved there, applies reports why and returns false.
func (s *Set) applies(v *Invariant, w *templates.Workflow, found *yamldoc.File) (guardsSome bool) {
	largest := w
	for _, part := range w.WithCalled() {
		if len(part.Order) > len(largest.Order) {
			largest = part
		}
		for _, n := range part.Order {
			selected, err := s.selects(v.Nodes, part, n)
			if err != nil {
				message := fmt.Sprintf("the invariant %s cannot be evaluated for %s: %v", v.Name, n.ID, err)
				found.Report(w.Source.Key("nodes"), message, "correct its nodes in "+templates.PoliciesDir)
				return false
			}
			guardsSome = guardsSome || selected.may
		}
	}
	if guardsSome && len(largest.Order) > proof.MaxNodes {
		message := fmt.Sprintf("%s has more than %d nodes, the limit for proving the invariant %s", largest.Name, proof.MaxNodes, v.Name)
		found.Report(w.Source.Key("nodes"), message, "split it into workflows that call each other")
		return false
	}
	return guardsSome
}

func (s *Set) claim(v *Invariant, gate Gate) proof.Claim {
	return proof.Claim{
		Gate:     templates.Kind(gate),
		Guards:   func(w *templates.Workflow, n *templates.Node) bool { return s.guards(v, w, n) },
		Harmless: func(w *templates.Workflow, n *templates.Node) bool { return s.excuses(v, w, n) },
		HasOwnGate: func(w *templates.Workflow, n *templates.Node) bool {
			return templates.Kind(gate) == templates.KindApproval && s.asksApprovers(v, w, n)
		},
	}
}

// asksApprovers reports whether a node deploys, and has approvers in each environment for which an invariant needs them.
func (s *Set) asksApprovers(v *Invariant, w *templates.Workflow, n *templates.Node) bool {
	possible := s.project.PossibleEnvironments(n)
	if len(possible) == 0 {
		return false
	}
	// A step inside may be guarded in any environment.
	hasGuardedStep := n.Called != nil && n.IsOrCalls(func(step *templates.Node) bool { return step != n && s.guards(v, step.Owner, step) })
	for _, name := range possible {
		isGuarded := hasGuardedStep || s.guards(v, w, n.DeployingTo(name))
		if isGuarded && !s.project.Environments[name].HasApprovers() {
			return false
		}
	}
	return true
}

func (v *Invariant) report(f *yamldoc.File, w *templates.Workflow, gate Gate, breach proof.Breach) Breach {
	guarded := breach.Path[len(breach.Path)-1].Node
	how := fmt.Sprintf("with no %s before it", gate)
	withArticle := map[Gate]string{"approval": "an approval", "check": "a check"}[gate]
	hint := fmt.Sprintf("put %s on this path", withArticle)
	if writer := breach.Writer; writer != "" {
		how = fmt.Sprintf("with no %s since %s wrote", gate, writer)
		hint = fmt.Sprintf("have the %s follow %s, or name the step under harmless in the invariant", gate, writer)
		if !slices.ContainsFunc(breach.Path, func(step proof.Step) bool { return step.Writes }) {
			how = fmt.Sprintf("while %s may still be writing", writer)
		}
	}
	if breach.At.Always {
		hint = fmt.Sprintf("remove always from %s, which starts it whatever came of its needs, and after a cancel", breach.At.ID)
	}
	message := fmt.Sprintf("node %s can start %s, which breaks %s: %s", guarded, how, v.Name, PathInWords(breach.Path))
	f.Report(w.Source.Get("nodes").Key(breach.At.ID), message, strings.TrimSpace(hint+". "+v.Reason))
	return Breach{v.Name, gate, breach.At.ID, breach.Path, message}
}

var endingsInWords = map[string]string{
	"failure":        "fails",
	"timeout":        "times out",
	"rejected":       "is rejected",
	proof.Skipped:    "is skipped",
	proof.NotReached: "is not reached",
}

// PathInWords lists the nodes of a path. It notes each loop, and each ending other than success.
func PathInWords(path []proof.Step) string {
	words := make([]string, len(path))
	for i, step := range path {
		var notes []string
		if ending := endingsInWords[step.Ending]; ending != "" {
			notes = append(notes, ending)
		}
		if step.Loops {
			notes = append(notes, "loops back")
		}
		words[i] = step.Node
		if notes != nil {
			words[i] += " (" + strings.Join(notes, ", ") + ")"
		}
	}
	return strings.Join(words, " → ")
}
