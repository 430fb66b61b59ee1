package flow

import (
	"slices"

	"sluice/templates"
)

// Reuse names a step with sources, and lists the other steps that can affect its result. Package steps/reuse works out its key from that.
type Reuse struct {
	// Name is the same for this step in every run. Folder is that name too, or that of its group.
	Name   string `json:"name"`
	Folder string `json:"folder"`
	// Group is the run of the group whose steps share the folder, or "".
	Group string `json:"group,omitempty"`
	// Never says why the step's result cannot stand for another run of it, or is "".
	Never string `json:"never,omitempty"`
	// Earlier lists the steps before it in that group. It needs what they leave in the folder, and in the group's services.
	Earlier []EarlierStep `json:"earlier,omitempty"`
	// ServicesOnAllFiles names its services that are processes in the workspace, and not in its folder.
	ServicesOnAllFiles []string `json:"services_on_all_files,omitempty"`
	// Preparers lists the steps before it that use the same services, outside its folder.
	Preparers []Preparer `json:"preparers,omitempty"`
}

// EarlierStep is an attempt that succeeded.
type EarlierStep struct {
	Node   string `json:"node"`
	Item   int    `json:"item,omitempty"`
	Action Action `json:"action"`
}

// Preparer is a node that may have left something in a service, such as a database's tables.
type Preparer struct {
	Node string `json:"node"`
	// Text is all that it did. Sources is nil if it could read any file.
	Text    string     `json:"text"`
	Sources [][]string `json:"sources,omitempty"`
}

// reuseView works out the Reuse of a step.
type reuseView struct{ *runView }

// of returns nil for a step without sources.
func (v reuseView) of(n *templates.Node, action Action) *Reuse {
	if action.Sources == nil || !n.Kind.StartsProcess() {
		return nil
	}
	origin := &v.State.Origin
	group := StepName(origin.File, origin.Item)
	reuse := &Reuse{Name: group + "/" + StepName(n.ID, action.itemName())}
	reuse.Folder = reuse.Name
	// Services of these scopes start and end with the folder.
	ownScope := NodeScope
	if n.Sources == nil {
		reuse.Folder = group
		reuse.Group = origin.ID
		reuse.Earlier, reuse.Never = v.earlierInGroup(n)
		ownScope = WorkflowScope
	}
	for _, service := range action.Equipment.Services {
		if service.Scope > ownScope && service.Image == "" && !service.HasNoFiles {
			reuse.ServicesOnAllFiles = append(reuse.ServicesOnAllFiles, service.Name)
		}
	}
	for _, at := range v.sharingServices(n, action, ownScope) {
		reuse.Preparers = append(reuse.Preparers, reuseView{at.run}.preparersOf(at.node)...)
		if mayBeNeededLater(n, at.node) {
			reuse.Never = "later steps may need what it leaves in its services"
		}
	}
	if v.callbacksFor(n, action) != nil {
		reuse.Never = "it is given a callback's address"
	}
	if why := v.whyNever(n); why != "" {
		reuse.Never = why
	}
	return reuse
}

func (v reuseView) whyNever(n *templates.Node) string {
	switch {
	case n.Ships() || slices.ContainsFunc(v.calls(), isShippingCall):
		return "it ships"
	case n.Secrets != nil:
		return "it has secrets"
	case !n.IsIdempotent():
		return "it is not idempotent"
	default:
		return ""
	}
}

// earlierInGroup lists the steps that lead to a node. If one has failed, the folder holds more than those would leave.
func (v reuseView) earlierInGroup(n *templates.Node) (earlier []EarlierStep, never string) {
	for _, other := range v.Workflow.InRunningOrder() {
		s := v.node(other)
		if !other.Kind.StartsProcess() || !v.Workflow.Precedes(other, n) || s.Ended == NodeSkipped || s.Ended == NodeNotReached {
			continue
		}
		if s.Ended != NodeSucceeded {
			never = other.ID + ", before it in its group, has not succeeded"
			continue
		}
		for item, task := range s.Tasks {
			earlier = append(earlier, EarlierStep{Node: other.ID, Item: item, Action: task.Action})
		}
	}
	return earlier, never
}

// sharingServices returns the node, and the groups around it, as far out as it shares a service with the steps beside them.
func (v reuseView) sharingServices(n *templates.Node, action Action, ownScope int) (frames []frame) {
	widest := NodeScope
	for _, service := range action.Equipment.Services {
		widest = max(widest, service.Scope)
	}
	runs := v.withCallers()
	for scope := ownScope + 1; scope <= widest && scope <= len(runs); scope++ {
		at := frame{run: runs[scope-1], node: n}
		if scope > WorkflowScope {
			at.node = runs[scope-2].callIn(at.run)
		}
		frames = append(frames, at)
	}
	return frames
}

// mayBeNeededLater reports whether a node after a step, or after the group around it, may need what the step leaves in a service.
// A check may fill a database for the next check. It is not taken to do so for a deploy, or nothing before a deploy could be reused.
func mayBeNeededLater(step, around *templates.Node) bool {
	mayNeed := func(later *templates.Node) bool {
		return later.Kind.Verifies() || step.Kind.Builds() && later.Kind.StartsProcess()
	}
	return slices.ContainsFunc(templates.Following(around), func(later *templates.Node) bool {
		return later != around && (mayNeed(later) || later.IsGroup() && later.IsOrCalls(mayNeed))
	})
}

func (v reuseView) preparersOf(n *templates.Node) (preparers []Preparer) {
	for _, other := range v.Workflow.Order {
		s := v.node(other)
		usesServices := other.Kind.StartsProcess() || other.IsGroup()
		if !usesServices || !s.Acting || !v.Workflow.Precedes(other, n) {
			continue
		}
		actions := s.actions()
		preparer := Preparer{Node: other.ID, Text: string(s.Ended) + "\n" + Describe(other, actions)}
		if other.IsGroup() {
			preparer.Text += string(canonical(other.Called.Text().Value()))
		}
		for _, action := range actions {
			for _, file := range action.Consumes {
				preparer.Text += "\n" + file.SHA256
			}
			if action.Sources != nil {
				preparer.Sources = append(preparer.Sources, action.Sources)
			}
		}
		preparers = append(preparers, preparer)
	}
	return preparers
}

// reusedFrom lists the runs whose results the tasks of a visit took over.
func reusedFrom(tasks []*Task) (runs []string) {
	for _, task := range tasks {
		if run := task.ReusedFrom(); run != "" {
			runs = union(runs, []string{run})
		}
	}
	return runs
}

// ReusedFrom returns the run whose result a task took over, or "".
func (t *Task) ReusedFrom() string {
	if t.Result == nil {
		return ""
	}
	return t.Result.ReusedFrom
}

// ReusedFrom returns the run whose result the node's last task took over, if none of its tasks had to run.
func (n *Node) ReusedFrom() (run string) {
	for _, task := range n.Tasks {
		if run = task.ReusedFrom(); run == "" {
			break
		}
	}
	return run
}

// ofWholeRun returns "" if any step of the run had to run. Otherwise it returns the run whose result its last step took over.
func (v reuseView) ofWholeRun() (run string) {
	for _, n := range v.Workflow.Order {
		s := v.node(n)
		if !n.Kind.HasAttempts() || len(s.Tasks) == 0 {
			continue
		}
		if run = s.ReusedFrom(); run == "" {
			break
		}
	}
	return run
}
