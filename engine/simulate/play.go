package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// mostEvents ends a case that goes on and on, such as one with nested loops of 1,000 rounds.
const mostEvents = 500_000

// DefaultStart is when a case starts, unless it says otherwise.
var DefaultStart = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

// player gives a stage what a case says, each thing at its time.
type player struct {
	*stage
	*Case
	// unscripted answers the requests that the case does not.
	unscripted func(*flow.Request) *Decision

	results map[*attempt]scheduled
	// attempts and decisions count what has been used of the case's lists.
	attempts, decisions map[string]int
	usedSteps           map[string]bool
	// answered holds the requests that need no further decision: all their approvers have been tried, or they are left to expire.
	answered map[string]Choice
	// callbacks holds what is to be posted to each address that a wait has.
	callbacks map[flow.CallbackID]scheduled
	cancelAt  time.Time
	refusals  []string
}

type scheduled struct {
	*Result
	endsAt time.Time
}

// begin returns the player of a case, or why its run does not start.
func (c *Case) begin(version *pin.Version) (*player, error) {
	if version.IfStarted != nil {
		return nil, version.IfStarted
	}
	w, given := version.Entry.Workflow, map[string]any{}
	for name, value := range c.Inputs {
		given[name] = value.Source.Value()
		if value.Source.Kind == yamldoc.Scalar {
			given[name] = value.Source.Text
		}
	}
	inputs, err := w.BindInputs(given)
	if err != nil {
		return nil, fmt.Errorf("%s", strings.ReplaceAll(err.Error(), "; give it with --param ", "; give it under inputs, as "))
	}
	tracked := cmp.Or(c.Run.TrackedBranch, version.Entry.Project.Branch, "main")
	origin := flow.Origin{
		ID:            "test",
		Workflow:      w.Name,
		File:          w.File.Path,
		Version:       flow.Version{Digest: version.Digest},
		Inputs:        inputs,
		Actor:         cmp.Or(c.Run.Actor, "tester"),
		Meta:          c.Run.Meta,
		Mode:          cmp.Or(c.Mode, version.Mode()),
		Floor:         c.Mode,
		Branch:        cmp.Or(c.Run.Branch, tracked),
		TrackedBranch: tracked,
		Workspace:     flow.Workspace{Kind: cmp.Or(w.Workspace, templates.Worktree), Owner: "test"},
	}
	origin.Base = c.Run.Base
	if c.Run.Tag != "" {
		origin.Tag = c.Run.Tag
		origin.Branch = ""
	}
	if c.Run.ScheduledAt != "" {
		origin.ScheduledAt, err = time.Parse(time.RFC3339, c.Run.ScheduledAt)
		if err != nil {
			return nil, fmt.Errorf("scheduled_at: %.80q is not a time such as 2027-01-04T09:00:00Z", c.Run.ScheduledAt)
		}
	}
	if c.Run.PullRequest != 0 || c.Run.Fork {
		origin.PullRequest = &flow.PullRequest{Number: max(c.Run.PullRequest, 1), IsFork: c.Run.Fork}
		origin.Untrusted = true
	}
	start, _ := time.Parse(time.RFC3339, c.At) // It has been checked.
	return newPlayer(c, version.Entry, origin, cmp.Or(start, DefaultStart)), nil
}

func newPlayer(c *Case, definition flow.Definition, origin flow.Origin, start time.Time) *player {
	p := &player{
		stage: newStage(definition, origin, start.UTC().Truncate(time.Millisecond)), Case: c, results: map[*attempt]scheduled{},
		attempts: map[string]int{}, decisions: map[string]int{}, usedSteps: map[string]bool{}, answered: map[string]Choice{},
		callbacks: map[flow.CallbackID]scheduled{},
	}
	p.pushed = c.Run.Pushed
	if c.CancelAfter != nil {
		p.cancelAt = p.now.Add(time.Duration(*c.CancelAfter))
	}
	p.answerCall = func(r *run, call flow.StartChild) (flow.ChildReport, bool) {
		result, isGiven := p.nextResult(r, call.Node, r.State.Node(call.Node.ID).Tasks[call.Item].Action)
		return result.report(call), isGiven
	}
	return p
}

// play goes on until the run has ended, or waits for what the case does not give.
func (p *player) play() error {
	_ = p.feed(p.root(), flow.Tick{})
	resumes := p.Resumes
	if p.ResumeFrom != "" {
		resumes = max(resumes, 1)
	}
	for p.failure == nil {
		switch at, act := p.next(); {
		case len(p.entries) > mostEvents:
			return fmt.Errorf("the run has not ended after %d events", mostEvents)
		case act != nil:
			if at.After(p.now) {
				p.now = at
			}
			act()
		case resumes > 0:
			resumes--
			p.refusedIf(p.feed(p.root(), flow.Resume{Actor: p.root().State.Origin.Actor, Reopen: true, From: p.ResumeFrom}))
		default:
			return nil
		}
	}
	return p.failure
}

func (p *player) refusedIf(err error) {
	if err != nil {
		p.refusals = append(p.refusals, err.Error())
	}
}

// next returns what happens next. Within one instant, steps end first, in the order in which they started.
// Timers come after them, and people last.
func (p *player) next() (at time.Time, act func()) {
	consider := func(when time.Time, what func()) {
		if !when.IsZero() && (act == nil || when.Before(at) && at.After(p.now)) {
			at, act = when, what
		}
	}
	for _, a := range p.running {
		if a.isStopped {
			return p.now, func() { p.finish(a) }
		}
		consider(p.schedule(a).endsAt, func() { p.finish(a) })
	}
	consider(p.nextCallback())
	work, expiry := p.nextTimers()
	tick, mayExpire := func() { p.feedAll(flow.Tick{}) }, false
	consider(work, tick)
	for _, r := range p.live() {
		for _, request := range r.Requests() {
			mayExpire = mayExpire || p.answered[request.ID] == Expire
			if p.answered[request.ID] != "" {
				continue
			}
			if d := p.decisionFor(r, request); d != nil {
				consider(request.OpenedAt.Add(time.Duration(d.After)), func() { p.decide(r, request, d) })
			}
		}
	}
	if !p.root().State.Run.Status.IsFinal() {
		consider(p.cancelAt, p.cancel)
	}
	// Time passes only for the sake of something else, so that a case can end with a request open.
	if act != nil || mayExpire {
		consider(expiry, tick)
	}
	return at, act
}

func (p *player) cancel() {
	p.cancelAt = time.Time{}
	p.refusedIf(p.feed(p.root(), flow.Cancel{Actor: p.root().State.Origin.Actor, Force: flow.StopSteps}))
}

// nextResult takes the next of the results that the case gives a node, under the most exact of its names.
func (p *player) nextResult(r *run, n *templates.Node, action flow.Action) (result *Result, isGiven bool) {
	step := flow.StepName(n.ID, action.Label())
	for _, name := range []string{r.itemPath + step, r.itemPath + n.ID, r.path + step, r.path + n.ID} {
		if results := p.Steps[name]; results != nil {
			used := p.attempts[r.itemPath+step]
			p.usedSteps[name], p.attempts[r.itemPath+step] = true, used+1
			return results[min(used, len(results)-1)], true
		}
	}
	return &Result{}, false
}

func (p *player) schedule(a *attempt) scheduled {
	if _, isKnown := p.results[a]; !isKnown {
		result, _ := p.nextResult(a.run, a.Node, a.Action)
		length, _ := result.length(a)
		p.results[a] = scheduled{result, p.now.Add(length)}
	}
	return p.results[a]
}

func (p *player) finish(a *attempt) {
	given := p.schedule(a)
	delete(p.results, a)
	if a.isStopped {
		p.end(a, flow.Result{Reason: "stopped"})
		return
	}
	p.files.apply(a.run, given.edit(a.Node))
	if given.Outcome == Interrupted {
		p.restart()
		return
	}
	// A kill between the commit and the launch would lose what the result starts, so that is left to the next driver.
	p.isUnattended = given.Restart
	p.end(a, given.of(a))
	if given.Restart {
		p.restart()
	}
}

// answersAll reports whether a node's decisions are a plain approve, which is given as often as it is asked for.
func (list Decisions) answersAll() bool {
	return len(list) == 1 && list[0].Choice == Choice(flow.Approve) && len(list[0].Source.Entries()) == 1
}

func (p *player) decisionFor(r *run, request *flow.Request) *Decision {
	list, used := p.Decisions[r.path+request.Node], p.decisions[r.path+request.Node]
	switch {
	case list.answersAll():
		return list[0]
	case used < len(list):
		return list[used]
	case p.unscripted != nil:
		return p.unscripted(request)
	default:
		return nil
	}
}

func (p *player) decide(r *run, request *flow.Request, d *Decision) {
	name := r.path + request.Node
	p.decisions[name]++
	if d.Restart {
		p.restart()
	}
	if d.Choice == Expire || d.By == "" {
		p.answered[request.ID] = d.Choice
	}
	decision := flow.Decision{Request: request.ID, Choice: flow.Choice(d.Choice), Actor: d.By, Groups: d.Groups, Comment: d.Comment}
	decision.Outputs = d.filledIn(request)
	switch {
	case d.Choice == Expire && request.ExpiresAt.IsZero():
		p.refusals = append(p.refusals, "the request of "+name+" has no timeout, and cannot expire")
	case d.Choice == Expire:
	case d.By != "":
		p.refusedIf(p.feed(r, decision))
	default:
		p.refusedIf(p.decideAsApprovers(r, request, decision))
	}
}

// decideAsApprovers has one person after another decide, of those who may, until the request is closed.
func (p *player) decideAsApprovers(r *run, request *flow.Request, decision flow.Decision) error {
	people := slices.Concat(request.Approvers...)
	isPerson := func(name string) bool { return !strings.HasPrefix(name, templates.GroupPrefix) }
	groups := slices.DeleteFunc(slices.Clone(people), isPerson)
	// A quorum may need more people than are named. "" stands for a stranger, and a group for another of its members.
	for range request.Quorum {
		people = append(people, "")
		people = append(people, groups...)
	}
	for i, person := range people {
		decision.Actor, decision.Groups = person, nil
		if group, isGroup := strings.CutPrefix(person, templates.GroupPrefix); isGroup {
			decision.Actor, decision.Groups = fmt.Sprint("approver-", i+1), []string{group}
		} else if person == "" {
			decision.Actor = fmt.Sprint("approver-", i+1)
		}
		open := r.State.Node(request.Node).Request
		if open == nil || open.ID != request.ID {
			break
		}
		if open.Excludes(decision) != "" {
			continue
		}
		if err := p.feed(r, decision); err != nil {
			return err
		}
	}
	return nil
}

// unused words what the case gives and the run never asked for. A missing gate must not go unnoticed.
func (p *player) unused() (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Decisions)) {
		if used := p.decisions[name]; used < len(p.Decisions[name]) {
			notes = append(notes, fmt.Sprintf("decisions: %s was asked for %d of its %d", name, used, len(p.Decisions[name])))
		}
	}
	if !p.cancelAt.IsZero() {
		notes = append(notes, "cancel_after: the run had ended by then")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Steps)) {
		// Only a run tells whether an item, or a step of a plan, exists.
		if !p.usedSteps[name] && (name != withoutItems(name) || strings.Contains(name, "/"+templates.StepsNode+"/")) {
			notes = append(notes, "steps: "+name+" never ran")
		}
	}
	return notes
}
