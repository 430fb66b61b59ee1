package flow

import (
	"slices"

	"sluice/policies"
	"sluice/templates"
)

// refillView works out which earlier steps have filled a step's shared services, and which of them may run again.
type refillView struct{ *runView }

// neededBy lists the fillers whose data a step's services lack, in the order in which they ran.
func (v refillView) neededBy(n *templates.Node, action Action) (refills []Refill) {
	if v.world.ServicesHold == nil || !n.Kind.StartsProcess() {
		return nil
	}
	frames := v.reuse().sharingServices(n, action, NodeScope)
	var scope string
	for depth, at := range slices.Backward(frames) {
		isOfThisRun := func(service Service) bool { return service.Scope == depth+WorkflowScope }
		if slices.ContainsFunc(action.Equipment.Services, isOfThisRun) {
			scope = at.run.State.Origin.ID
		}
		// The steps of a group with sources run the earlier ones again by themselves.
		if at.run.inherited().Sources != nil {
			continue
		}
		outer := v.asOfNow(at.run, depth)
		isLost := func(id TaskID) bool { return !v.world.ServicesHold(scope, id) }
		for _, earlier := range outer.Workflow.InRunningOrder() {
			if !outer.Workflow.Precedes(earlier, at.node) {
				continue
			}
			for _, filler := range outer.fillersAt(earlier, isLost) {
				if filler.WhyNotAgain == "" {
					filler.WhyNotAgain = outer.whyNotOnTheseFiles(filler, v.artifacts().isPartOfShipping(n))
				}
				refills = append(refills, Refill{Filler: filler, Depth: depth, Scope: scope, Launch: outer.launchOf(filler)})
			}
		}
	}
	return refills
}

// asOfNow returns a view of one of the callers in the present world. Its own world is that of its last fact, if it has had one.
func (v refillView) asOfNow(caller *runView, depth int) refillView {
	now := *caller
	now.world = v.world
	now.world.Callers = v.world.Callers[depth:]
	return refillView{&now}
}

// fillersAt returns those of the fillers of a node that are wanted: its own items, or the steps in it if it is a group.
func (v refillView) fillersAt(n *templates.Node, isWanted func(TaskID) bool) (fillers []Filler) {
	s := v.node(n)
	if s.Phase != Settled || !s.Acting {
		return nil
	}
	for item, task := range s.Tasks {
		name := StepName(n.ID, task.Action.Label())
		if task.Child != nil {
			for _, filler := range task.Child.Fillers {
				if isWanted(filler.TaskID) {
					filler.Name = name + "/" + filler.Name
					filler.Groups = append([]string{n.ID}, filler.Groups...)
					fillers = append(fillers, filler)
				}
			}
			continue
		}
		id := TaskID{Run: v.State.Origin.ID, Node: n.ID, Item: item}
		hasRun := task.Result != nil && task.Result.Outcome == templates.Success && task.ReusedFrom() == ""
		if !n.Kind.Builds() || !hasRun || !isWanted(id) {
			continue
		}
		filler := Filler{TaskID: id, Name: name, WhyNotAgain: v.whyNotAgain(n, task)}
		if filler.WhyNotAgain == "" {
			filler.Action = task.Action
			filler.Outputs = task.Result.Outputs
			filler.Sandboxed = v.policy().step(n).Sandboxed
			filler.Tree = s.Before
		}
		fillers = append(fillers, filler)
	}
	return fillers
}

// whyNotAgain says why a step that has succeeded must not run again by itself, or returns "".
func (v refillView) whyNotAgain(n *templates.Node, task *Task) string {
	// Only in a worktree is it known which files a step has left.
	result := task.Result
	mayHaveBuilt := v.workspaceKind() != templates.Worktree || len(result.Artifacts) > 0 || result.LeftFiles && !result.LeftOnlyCaches
	switch {
	case !n.IsIdempotent():
		return "it is not idempotent"
	case n.Ships() || slices.ContainsFunc(v.calls(), isShippingCall):
		return "it ships"
	case task.Action.LockOf(n) != "":
		return "it takes a lock"
	case mayHaveBuilt && leadsToShipping(v.callStack(n)):
		return "it may have made files that will ship"
	case !v.isAllowedAgain(n, task.Action):
		return "the rules do not allow it unasked"
	default:
		return ""
	}
}

// isAllowedAgain reports whether the rules allow a step as things stand now, or a person has approved it on these very files.
func (v refillView) isAllowedAgain(n *templates.Node, action Action) bool {
	facts := v.policy().facts(n, action)
	facts.Checks = v.evidence().sortedChecks()
	effect := v.Policies.Judge(policies.Before, facts).Effect
	s := v.node(n)
	return effect == policies.Allow || effect == policies.Ask && s.Grant != nil && s.Before == v.tree()
}

// whyNotOnTheseFiles says why a filler must not run again on other files than those that it had, or returns "".
// It could edit what is about to ship. And a step in a group was judged when that group ended, perhaps before an agent wrote its code.
func (v refillView) whyNotOnTheseFiles(filler Filler, isAboutToShip bool) string {
	mayMeetAgentsCode := len(filler.Groups) > 0 && v.FollowsAgent(nil)
	if filler.Tree != v.tree() && (isAboutToShip || mayMeetAgentsCode) {
		return "the files have changed since it started"
	}
	return ""
}

// launchOf returns nil for a filler that must not run again.
func (v refillView) launchOf(filler Filler) *Launch {
	if filler.WhyNotAgain != "" {
		return nil
	}
	workflow := v.Workflow
	for _, group := range filler.Groups {
		workflow = workflow.Nodes[group].Called
	}
	n := workflow.Nodes[filler.Node]
	return &Launch{
		Node:           n,
		Item:           filler.Item,
		Visit:          1,
		Attempt:        1,
		Action:         filler.Action,
		Tree:           v.tree(),
		Sandboxed:      filler.Sandboxed,
		HasOpenNetwork: filler.Sandboxed && !n.NeedsSandbox(v.isExposed(n)),
		IsAfterAgent:   v.FollowsAgent(n),
		Reuse:          v.reuse().of(n, filler.Action),
	}
}

// forCaller lists the fillers of a group or a plan that has used the services of the workflow around it.
func (v refillView) forCaller() (fillers []Filler) {
	if len(v.State.Origin.Equipment.Services) == 0 {
		return nil
	}
	// The caller can run a step again only if it has all that the step had.
	isApart := v.ownsWorkspace() || v.Workflow.IsPlan || len(v.Workflow.Equipment().Services) > 0
	for _, n := range v.Workflow.InRunningOrder() {
		for _, filler := range v.fillersAt(n, func(TaskID) bool { return true }) {
			if filler.WhyNotAgain == "" && (isApart || filler.Action.Sources != nil) {
				filler = Filler{TaskID: filler.TaskID, Name: filler.Name, WhyNotAgain: "the group or plan in which it ran is gone"}
			}
			filler.Action.Equipment = filler.Action.Equipment.seenFromOutside()
			fillers = append(fillers, filler)
		}
	}
	return fillers
}
