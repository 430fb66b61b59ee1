package backlog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/expr"
)

// SplitWorkflow is the name that a split runs under, and SplitNode is its Steward.
const (
	SplitWorkflow = "split-goal"
	SplitNode     = "propose"
)

// SplitSource is the text of the workflow that splits a goal. Its condition checks a proposal against the limits of a goal,
// so that a person is asked only about a proposal that can be stored.
var SplitSource = fmt.Sprintf(`description: Split a goal into smaller ones
inputs:
  task: {type: string}
budget: {usd: 2, tokens: 2000000, time: 20m}
nodes:
  propose:
    agent: steward
    prompt: |
      Split the goal below into 2 to %[1]d smaller goals, in the order in which they are to be merged. Each must leave the
      checks passing, and must make sense to someone who sees nothing but that goal and the repository.
      Each item of goals is an object with "title" (one line of up to %[2]d characters), "description" (up to %[3]d
      characters) and "acceptance" (a list of up to %[4]d criteria, each of up to %[5]d characters).

      ${{ inputs.task }}
    outputs: {goals: list}
    retry: {max: 1}
    transitions:
      - when: >-
          !(len(outputs.goals) in 2..%[1]d && all(outputs.goals, type(#) == "map"
          && type(#.title) == "string" && trim(#.title) != "" && len(#.title) <= %[2]d
          && type(#.description) == "string" && len(#.description) <= %[3]d
          && type(#.acceptance) == "array" && len(#.acceptance) <= %[4]d
          && all(#.acceptance, type(#) == "string" && len(#) <= %[5]d)))
        to: propose
        max: 2
      - {on: exhausted, to: unusable}
  unusable:
    end: failed
    message: the Steward's proposals did not have the form that was asked for
  accept:
    needs: propose
    goal_state: review
    approval: Split the goal into these ${{ len(nodes.propose.outputs.goals) }}, in this order?
outputs:
  goals: ${{ nodes.propose.outputs.goals }}
`, MaxParts, MaxTitle, 8000, 20, 400)

// Part is one goal of a Steward's proposal.
type Part struct {
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Acceptance  []string `json:"acceptance,omitempty"`
}

// PartsIn reads the outputs of a split. It returns nil for what is no proposal.
func PartsIn(outputs expr.Values) (parts []Part) {
	if json.Unmarshal([]byte(expr.Text(outputs["goals"])), &parts) != nil {
		return nil
	}
	for i := range parts {
		part := &parts[i]
		part.Title, part.Description = cmp.Or(oneLine(part.Title), "Untitled"), strings.ReplaceAll(part.Description, "\x00", "")
		for j, criterion := range part.Acceptance {
			part.Acceptance[j] = oneLine(criterion)
		}
		part.Acceptance = slices.DeleteFunc(part.Acceptance, func(criterion string) bool { return criterion == "" })
	}
	return parts
}

func (p *Progress) followSplit(book Tx, g *Goal) {
	actor, parts := cmp.Or(p.Actor, flow.EngineActor), PartsIn(p.Outputs)
	if p.Status.IsFinal() {
		g.Splitting = ""
		book.Record(Act{Type: "goal_split", Actor: actor, At: p.At, Goal: g, Result: string(p.Status)})
	}
	if p.Status != flow.Succeeded || len(parts) == 0 {
		book.Save(g)
		return
	}
	g.replaceWith(book, parts, Step{Actor: actor, At: p.At})
	g.Take(book, Step{To: Cancelled, Actor: actor, At: p.At, Reason: "split into " + Join(g.SplitInto, ", ")})
}

// replaceWith puts new goals in the place of g. They join its feature and take its dependencies, and what depended on g depends on them.
func (g *Goal) replaceWith(book Tx, parts []Part, by Step) {
	feature := g.Feature
	order := g.Order
	state := Todo
	params := book.Brief(g.ID).Params
	if feature == "" {
		feature = strings.TrimSpace(fmt.Sprintf("%.*s", MaxFeature, g.ID.String()+": "+g.Title))
		order = book.LastOrder(g.Project, feature)
	} else {
		book.MakeRoom(g, len(parts)+1)
	}
	g.SplitInto = nil
	if g.State == Backlog {
		state = Backlog
	}
	for i, part := range parts {
		child := Goal{
			Project:   g.Project,
			Title:     part.Title,
			State:     state,
			Priority:  g.Priority,
			DependsOn: g.DependsOn,
			Feature:   feature,
			Order:     order + i + 1,
			Workflow:  g.Workflow,
			Mode:      g.Mode,
			QA:        g.QA,
			CreatedBy: g.CreatedBy,
			CreatedAt: by.At,
			MovedAt:   by.At,
			SplitFrom: g.ID,
		}
		child.Add(book, Brief{Description: part.Description, Acceptance: part.Acceptance, Params: params}, by.Actor)
		g.SplitInto = append(g.SplitInto, child.ID)
	}
	for _, id := range book.Dependants(g.ID) {
		if other, _ := book.Goal(id); other.State != Done {
			other.DependsOn = append(slices.DeleteFunc(other.DependsOn, func(needed ID) bool { return needed == g.ID }), g.SplitInto...)
			book.Save(&other)
			book.SaveDependencies(&other)
		}
	}
}
