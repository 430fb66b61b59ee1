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
func Explain(p *projects.Project, workflows []string, at time.Time) ([]Explanation, error) {
	all, err := explainAll(p, workflows, at)
	if p.Tip != nil {
		return all, projects.AsMistake(err)
	}
	return all, err
}

func explainAll(p *projects.Project, workflows []string, at time.Time) (all []Explanation, err error) {
	if len(workflows) == 0 {
		if workflows, err = p.WorkflowNames(); err != nil {
			return nil, err
		}
	}
	if len(workflows) == 0 {
		return nil, errs.Refusef("there are no workflows in %s; sluice init writes a first one", templates.WorkflowsDir)
	}
	for _, workflow := range workflows {
		version, err := p.Load(workflow, nil)
		if err != nil {
			return nil, err
		}
		all = append(all, explain(version, at))
	}
	return all, nil
}

func explain(version *pin.Version, at time.Time) Explanation {
	rules := version.Entry.Policies
	explanation := Explanation{Workflow: version.Entry.Workflow.Name, Mode: version.Mode()}
	isListed := map[*templates.Workflow]bool{}
	// contextIn gives the context of a workflow's nodes when the outermost run is in some mode.
	var list func(w *templates.Workflow, path string, contextIn func(templates.Mode) policies.RunContext)
	list = func(w *templates.Workflow, path string, contextIn func(templates.Mode) policies.RunContext) {
		isListed[w] = true
		for _, n := range w.Order {
			node := ExplainedNode{Node: path + n.ID, Kind: n.Form(), Modes: map[templates.Mode]policies.Forecast{}, Invariants: []string{}}
			for _, mode := range explanation.Mode.Choices() {
				node.Modes[templates.Mode(mode)] = rules.Forecast(w, n, contextIn(templates.Mode(mode)))
			}
			for _, invariant := range rules.Guarding(w, n) {
				node.Invariants = append(node.Invariants, invariant.Name)
			}
			explanation.Nodes = append(explanation.Nodes, node)
			// Calls within calls can be many more than there are workflows, so below the first level each workflow is listed once.
			if n.Called != nil && (path == "" || !isListed[n.Called]) {
				list(n.Called, node.Node+"/", func(mode templates.Mode) policies.RunContext { return contextIn(mode).Within(n) })
			}
		}
	}
	list(version.Entry.Workflow, "", func(mode templates.Mode) policies.RunContext { return policies.RunContext{Mode: mode, At: at} })
	return explanation
}
