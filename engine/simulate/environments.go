package simulate

import (
	"slices"

	"sluice/engine/flow"
	"sluice/templates"
)

// lookAtEnvironment answers as if the pinned project file were the tracked branch's, and nothing had been deployed before the run.
func (s *stage) lookAtEnvironment(r *run, query flow.EnvironmentQuery) flow.EnvironmentFacts {
	origin := &r.State.Origin
	branch := origin.Branch
	// A tag is taken to be on the tracked branch.
	if branch == "" {
		branch = origin.TrackedBranch
	}
	facts := flow.EnvironmentFacts{
		Settings:         r.Project,
		TrackedBranch:    origin.TrackedBranch,
		Branches:         []string{branch},
		WorkflowBranches: []string{origin.TrackedBranch},
		Latest:           r.State.Node(query.Node).Continues,
		CommitTree:       s.root().State.Run.FirstTree,
	}
	if origin.Tag != "" {
		facts.Tags = []string{origin.Tag}
	}
	// A workflow can be tested before the project has declared its environments.
	if len(r.Project.Environments) == 0 {
		facts.Settings = &templates.Project{Environments: map[string]*templates.Environment{query.Environment: {}}}
	}
	terms := r.Project.Environments[query.Environment]
	if terms == nil || terms.After == "" {
		return facts
	}
	var events []flow.Event
	for _, entry := range s.entries {
		events = append(events, entry.Event)
	}
	facts.HasPassed, facts.Nearest = flow.HasJustPassed(append(events, query.Unstored...), terms.After, query.Release)
	// If the workflow does not deploy to the earlier environment itself, another one is taken to have done so.
	facts.HasPassed = facts.HasPassed || !deploysTo(s.root().Workflow, terms.After)
	return facts
}

func deploysTo(w *templates.Workflow, environment string) bool {
	return slices.ContainsFunc(w.Order, func(n *templates.Node) bool {
		return n.IsOrCalls(func(step *templates.Node) bool { return step.FixedEnvironment() == environment })
	})
}
