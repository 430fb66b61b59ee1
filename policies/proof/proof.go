// Package proof shows that some nodes start only after a gate, with nothing written since.
// Where that is not so, it finds the shortest path that shows it.
//
// It assumes that any outcome, any timing and either answer to a condition is possible.
// So it may refuse a sound workflow, but it never accepts an unsound one.
package proof

import (
	"cmp"
	"slices"

	"sluice/templates"
)

// MaxNodes bounds a workflow that has something to prove, since the work grows with the square of its size.
const MaxNodes = 5000

const (
	// More breaches of one claim than this are the same mistake over again.
	mostBreaches = 5
	// Of the suspects that break a claim at a node, the paths of this many are compared, those nearest to it first.
	mostCompared = 4
)

// Claim says that every node that it guards starts only after a node of the gate's kind has succeeded, with no writing step since.
type Claim struct {
	Gate templates.Kind
	// Harmless names steps that are taken not to write.
	Guards, Harmless func(*templates.Workflow, *templates.Node) bool
	// HasOwnGate names the nodes that pass such a gate as they start, as a deployment does whose environment has approvers.
	// It may be nil.
	HasOwnGate func(*templates.Workflow, *templates.Node) bool
}

// The endings of a step that are no outcome.
const (
	Skipped    = "skipped"
	NotReached = "not_reached"
)

// Step is one node on a path. In a called workflow its name is call/node.
type Step struct {
	Node string `json:"node"`
	// Ending is an outcome, Skipped or NotReached. The guarded node has none.
	Ending string `json:"ending,omitempty"`
	Loops  bool   `json:"loops,omitempty"`
	Writes bool   `json:"writes,omitempty"`
}

// Breach is a path to a guarded node that does not keep a claim.
type Breach struct {
	// At is the guarded node, or the call that leads to it.
	At   *templates.Node
	Path []Step
	// Writer names the step that no gate follows. With none, no gate is passed at all.
	Writer string
	// RestsOnCaller is set if a workflow that passes the gate and then calls this one would keep the claim.
	RestsOnCaller bool
}

// Check returns the breaches in a valid workflow and those that it calls.
func (c Claim) Check(w *templates.Workflow) []Breach {
	p := prover{c, map[called]*findings{}}
	return p.examine(w, cmp.Or(w.Workspace, templates.Worktree), false).breaches
}

type called struct {
	*templates.Workflow
	workspace templates.Workspace
}

type prover struct {
	Claim
	known map[called]*findings
}

// findings is all that a caller needs to know of a workflow.
type findings struct {
	role
	// guarded is some guarded node in it, by its path.
	guarded  string
	breaches []Breach
	// inherent is a breach that no caller can prevent, and open one that it can.
	inherent, open *Breach
}

func (p prover) examine(w *templates.Workflow, workspace templates.Workspace, isCalled bool) *findings {
	key := called{w, workspace}
	if p.known[key] != nil {
		return p.known[key]
	}
	e := newExamination()
	p.known[key] = e.findings
	roles, hasGate := make([]role, len(w.Order)), false
	for _, n := range w.Order {
		roles[n.Index] = p.roleOf(w, n, workspace, e)
		e.writes = e.writes || roles[n.Index].writes
		hasGate = hasGate || roles[n.Index].passes
	}
	if e.guarded != "" || hasGate && isCalled {
		e.model = newModel(w, roles, p.Gate, isCalled)
		e.interrogate()
		e.report(w.Order)
	}
	return e.findings
}

// roleOf returns what a node means to the claim. It notes in e what is guarded.
func (p prover) roleOf(w *templates.Workflow, n *templates.Node, workspace templates.Workspace, e *examination) (r role) {
	if n.Called != nil {
		r = p.roleOfCall(w, n, workspace, e)
	} else {
		r.passes = n.Kind == p.Gate && hasWork(n)
		r.writes = n.Kind.Builds() && (n.Offered == nil || !n.Offered.Observes) || n.IsWritingAgent() || n.Kind.Delivers()
		// Of a step with sources, only the artifacts reach the workspace.
		r.writes = r.writes && (!n.HasSources() || n.Artifacts != nil)
		r.keeps = n.Kind.Delivers() // A delivery leaves other files behind only if it fails.
	}
	if p.Guards(w, n) {
		r.guard = new(unguarded)
		e.guarded = cmp.Or(e.guarded, n.ID)
		e.named = append(e.named, n)
	}
	// A step beside it could still write once it has been let through, so it must not start early.
	if r.guard != nil && p.HasOwnGate != nil && p.HasOwnGate(w, n) {
		r.guard = new(early)
	}
	r.writes = r.writes && !p.Harmless(w, n)
	return r
}

// hasWork is false for a node whose for_each or matrix may be empty. Such a check may check nothing.
func hasWork(n *templates.Node) bool { return !n.MayHaveNoItems() }

// roleOfCall examines the workflow that a node calls, and returns what it means to the caller.
func (p prover) roleOfCall(w *templates.Workflow, n *templates.Node, workspace templates.Workspace, e *examination) role {
	kind := n.CalledWorkspace(workspace)
	inner := p.examine(n.Called, kind, true)
	e.inner[n] = inner
	if inner.guarded != "" {
		e.guarded = cmp.Or(e.guarded, n.ID+"/"+inner.guarded)
	}

	r := role{passes: inner.passes, writes: inner.writes, keeps: inner.passes || inner.keeps && n.Retry == nil}
	hasOwnFiles := n.WorksOnACopy() || kind != workspace
	if hasOwnFiles {
		seesTheFiles := p.Gate == templates.KindApproval || kind != templates.NoWorkspace && kind != templates.InPlace
		r = role{passes: inner.passes && !inner.writes && seesTheFiles}
	}
	r.passes = r.passes && hasWork(n)
	if inner.open == nil {
		if inner.guarded != "" && !hasOwnFiles {
			r.guard = new(early)
		}
		return r
	}
	r.guard = new(unguarded)
	// In two cases the caller's gates do not help: a retry starts on what the first attempt has written,
	// and the checkout is not what those gates saw.
	retriesOnOwnWrites := r.writes && n.Retry != nil && !p.Harmless(w, n)
	usesTheCheckout := hasOwnFiles && kind == templates.InPlace
	if inner.inherent == nil && (retriesOnOwnWrites || usesTheCheckout) {
		e.inner[n] = &findings{guarded: inner.guarded, open: inner.open, inherent: inner.open}
	}
	return r
}

// offence is a suspect after which a guarded node can start as it must not.
type offence struct {
	suspect *templates.Node
	at      wire
}

// examination is the work on one workflow.
type examination struct {
	*findings
	*model
	// named holds the nodes that the claim guards itself, and inner what each call came to.
	named     []*templates.Node
	inner     map[*templates.Node]*findings
	offenders map[*templates.Node][]offence
}

func newExamination() *examination {
	return &examination{findings: &findings{}, inner: map[*templates.Node]*findings{}, offenders: map[*templates.Node][]offence{}}
}

func (e *examination) interrogate() {
	var guarded, writers, timed []*templates.Node
	for _, n := range slices.Backward(e.sorted) {
		isGuarded := e.roles[n.Index].guard != nil
		if isGuarded {
			guarded = append(guarded, n)
		}
		if isGuarded || slices.ContainsFunc(n.Transitions, (*templates.Transition).IsLoop) {
			timed = append(timed, n)
		}
		if e.roles[n.Index].writes {
			writers = append(writers, n)
		}
	}
	e.findOvertakers(timed, writers)
	e.passes, e.keeps = true, true
	for batch := range slices.Chunk(append([]*templates.Node{nil}, writers...), 64) {
		e.ask(batch)
		lapses := e.values[e.success[unguarded]] & (1<<len(batch) - 1)
		e.passes = e.passes && lapses == 0
		e.keeps = e.keeps && lapses&^e.ofTheStart == 0
		for _, n := range guarded {
			level := *e.roles[n.Index].guard
			now, later := e.now[n.Index].start[level], e.later[n.Index].start[level]
			for bit := 0; bit < len(batch) && len(e.offenders[n]) < mostCompared; bit++ {
				if suspect := batch[bit]; e.values[now]>>bit&1 != 0 && suspect != n && e.mayOvertake(suspect, n) {
					e.offenders[n] = append(e.offenders[n], offence{suspect, now})
				} else if e.values[later]>>bit&1 != 0 {
					e.offenders[n] = append(e.offenders[n], offence{suspect, later})
				}
			}
		}
	}
}

func (e *examination) report(order []*templates.Node) {
	for _, n := range order {
		inherent, open := e.breachesAt(n)
		e.inherent, e.open = cmp.Or(e.inherent, inherent), cmp.Or(e.open, open)
		shortest := cmp.Or(open, inherent)
		if shortest == nil || len(e.breaches) >= mostBreaches && (inherent == nil || inherent != e.inherent) {
			continue
		}
		if inherent != nil && len(inherent.Path) < len(shortest.Path) {
			shortest = inherent
		}
		shortest.RestsOnCaller = inherent == nil
		e.breaches = append(e.breaches, *shortest)
	}
}

// breachesAt returns the shortest breach at a node that no caller can prevent, and a breach that a caller can. Either may be nil.
func (e *examination) breachesAt(n *templates.Node) (inherent, open *Breach) {
	if inner := e.inner[n]; inner != nil && inner.inherent != nil {
		inherent = &Breach{At: n, Path: within(n, inner.inherent.Path), Writer: prefixed(n, inner.inherent.Writer)}
	}
	for _, offence := range e.offenders[n] {
		isFirstOfItsKind := offence.suspect == nil && e.open == nil || offence.suspect != nil && e.inherent == nil
		if len(e.breaches) >= mostBreaches && !isFirstOfItsKind {
			continue
		}
		breach := e.trace(n, offence)
		if offence.suspect == nil {
			open = breach
		} else if inherent == nil || len(breach.Path) < len(inherent.Path) {
			inherent = breach
		}
	}
	return inherent, open
}

func (e *examination) trace(n *templates.Node, o offence) *Breach {
	e.ask([]*templates.Node{o.suspect})
	breach := &Breach{At: n, Path: e.derive().path(o.at)}
	if o.suspect != nil {
		breach.Writer = o.suspect.ID
	}
	switch inner := e.inner[n]; {
	case slices.Contains(e.named, n):
		breach.Path = append(breach.Path, Step{Node: n.ID})
	case inner.open != nil:
		breach.Path = append(breach.Path, within(n, inner.open.Path)...)
	default:
		breach.Path = append(breach.Path, Step{Node: prefixed(n, inner.guarded)})
	}
	return breach
}

func prefixed(call *templates.Node, name string) string {
	if name == "" {
		return ""
	}
	return call.ID + "/" + name
}

func within(call *templates.Node, path []Step) []Step {
	path = slices.Clone(path)
	for i := range path {
		path[i].Node = prefixed(call, path[i].Node)
	}
	return path
}
