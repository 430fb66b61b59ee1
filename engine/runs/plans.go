package runs

import (
	"context"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
)

// Planning is one visit of a plan node: what was asked, what ran, and what the agent made of it.
type Planning struct {
	Node string `json:"node"`
	// Run is that of the agent's rounds.
	Run     string     `json:"run"`
	Request string     `json:"request"`
	Rounds  []*PlanTry `json:"rounds"`
	// Answer is the agent's last word, once it has given one. Only the steps say what happened.
	Answer string `json:"answer,omitempty"`
}

// PlanTry is one turn of the agent. Run is set once its plan has started.
type PlanTry struct {
	Refused []string           `json:"refused"`
	Why     string             `json:"why,omitempty"`
	Run     string             `json:"run,omitempty"`
	Steps   []flow.Observation `json:"steps"`
}

// plans follows the events of a run and of those that it called.
type plans struct {
	service *Service
	all     []*Planning
}

// add takes in an event of the node at a path.
func (p *plans) add(ctx context.Context, path string, event flow.Event) error {
	if started, isStart := event.Data.(flow.RunStarted); isStart && isRunOfRounds(started.Origin) {
		request := expr.Text(started.Inputs["request"])
		p.all = append(p.all, &Planning{Node: strings.TrimSuffix(path, "/"), Run: event.Run, Request: request, Rounds: []*PlanTry{}})
	}
	i := slices.IndexFunc(p.all, func(planning *Planning) bool { return planning.Run == event.Run })
	if i < 0 {
		return nil
	}
	planning := p.all[i]
	switch step := event.Data.(type) {
	case flow.StepEnded:
		if event.Node == templates.ComposeNode && step.Result.Outputs != nil {
			planning.addTurn(step.Result.Outputs)
		}
	case flow.StepStarted:
		if step.Child != "" && len(planning.Rounds) > 0 {
			return p.observe(ctx, planning.Rounds[len(planning.Rounds)-1], step.Child, step.Visit)
		}
	}
	return nil
}

// isRunOfRounds reports whether a run is the one in which a plan node's agent takes its turns.
// That run and the runs of its plans have a workflow that Sluice generates. Only the latter have a plan as their input.
func isRunOfRounds(origin flow.Origin) bool {
	isGenerated := origin.File != templates.SourceFile(origin.File)
	_, hasPlan := origin.Inputs[templates.PlanValue]
	return origin.Parent != nil && isGenerated && !hasPlan && origin.Group == nil
}

// addTurn takes in an answer of the agent. With a plan, its words are the reason for that plan. With none, they are its last word.
func (p *Planning) addTurn(answer expr.Values) {
	turn := &PlanTry{Refused: []string{}, Steps: []flow.Observation{}}
	refused, _ := answer["refused"].([]any)
	for _, reasons := range refused {
		turn.Refused = append(turn.Refused, expr.Text(reasons))
	}
	words, _ := answer["answer"].(string)
	plan, _ := answer[templates.PlanValue].(string)
	if plan != "" {
		turn.Why = words
		p.Answer = ""
	} else {
		p.Answer = words
	}
	if plan != "" || len(refused) > 0 {
		p.Rounds = append(p.Rounds, turn)
	}
}

func (p *plans) observe(ctx context.Context, turn *PlanTry, run string, number int) error {
	state, err := p.service.Store.Load(ctx, run)
	if err != nil {
		return err
	}
	definition, err := p.service.Projects.Definition(ctx, &state.Origin)
	if err != nil {
		return err
	}
	turn.Run, turn.Steps = run, flow.Observe(definition.Workflow, state)
	for i := range turn.Steps {
		turn.Steps[i].Plan, turn.Steps[i].Log = number, ""
	}
	return nil
}
