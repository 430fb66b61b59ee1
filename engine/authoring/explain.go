package authoring

import (
	"time"

	"sluice/engine/errs"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/policies"
	"sluice/templates"
)

// Explanation is what policy says about each node of a workflow.
type Explanation struct {
	Workflow string `json:"workflow"`
	// Mode is the one that it runs in, unless it is told otherwise.
	Mode  templates.Mode  `json:"mode"`
	Nodes []ExplainedNode `json:"nodes"`
}

// ExplainedNode is a node of the workflow, or as call/node of one that it calls.
type ExplainedNode struct {
	Node string         `json:"node"`
	Kind templates.Kind `json:"kind"`
	// Modes holds the verdict before it when the run is in each mode.
	Modes      map[templates.Mode]policies.Forecast `json:"modes"`
	Invariants []string                             `json:"invariants"`
}

// Explain says which rule decides for each node and mode of the given workflows, or of all. at is the time, or zero for any.
func Explain(p *projects.Project, workflows []string, at time.Time) (all []Explanation, err error) {
	if len(workflows) == 0 {
		if workflows, err = p.WorkflowNames(); err == nil && len(workflows) == 0 {
			err = errs.Refusef("there are no workflows in %s; sluice init writes a first one", templates.WorkflowsDir)
		}
	}
	for i := 0; i < len(workflows) && err == nil; i++ {
		var version *pin.Version
		if version, err = p.Load(workflows[i], nil); err == nil {
			all = append(all, explain(version, at))
		}
	}
	if p.Tip != nil {
		err = projects.AsMistake(err)
	}
	return all, err
}

func explain(version *pin.Version, at time.Time) Explanation {
	rules := version.Entry.Policies
	explanation := Explanation{Workflow: version.Entry.Workflow.Name, Mode: version.Mode()}
	isListed := map[*templates.Workflow]bool{}
	var list func(*templates.Workflow, string, func(templates.Mode) policies.RunContext)
	list = func(w *templates.Workflow, path string, settingIn func(templates.Mode) policies.RunContext) {
		isListed[w] = true
		for _, n := range w.Order {
			node := ExplainedNode{path + n.ID, n.Form(), map[templates.Mode]policies.Forecast{}, []string{}}
			for _, mode := range explanation.Mode.Choices() {
				node.Modes[templates.Mode(mode)] = rules.Forecast(w, n, settingIn(templates.Mode(mode)))
			}
			for _, invariant := range rules.Guarding(w, n) {
				node.Invariants = append(node.Invariants, invariant.Name)
			}
			// Calls within calls can be many more than there are workflows.
			if explanation.Nodes = append(explanation.Nodes, node); n.Called != nil && (path == "" || !isListed[n.Called]) {
				list(n.Called, node.Node+"/", func(mode templates.Mode) policies.RunContext { return settingIn(mode).Within(n) })
			}
		}
	}
	list(version.Entry.Workflow, "", func(mode templates.Mode) policies.RunContext { return policies.RunContext{Mode: mode, At: at} })
	return explanation
}
