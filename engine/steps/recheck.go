package steps

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/receipts"
	"sluice/engine/sandbox"
	"sluice/expr"
	"sluice/templates"
)

var passed = flow.Result{Outcome: templates.Success}

// round is one run of a change's builds and checks on combined files.
type round struct {
	*landing
	tree string
	// withheld lists the inputs that the steps do not get.
	withheld []string
	// rebuilt holds what each build has kept in this round, by the build's name.
	rebuilt map[string][]flow.Consumed
	// kept counts the folders of rebuilt artifacts.
	kept int
}

// needsPerson returns the result with which a merge stops to ask, if it would have to repeat a build that is not idempotent,
// or to run setup on code that nobody has approved with no sandbox. One answer is good for one round.
func (l *landing) needsPerson(cause string) (result flow.Result, asks bool) {
	if l.Delivery.MayRebuild && l.rounds == 0 {
		return result, false
	}
	var questions []string
	if names := l.Delivery.BuildsWithEffects(); len(names) > 0 {
		verb := "is"
		if len(names) > 1 {
			verb = "are"
		}
		questions = append(questions, fmt.Sprintf("the builds must run again, and %s %s not idempotent", strings.Join(names, ", "), verb))
	}
	advice := ""
	if len(questions) > 0 {
		advice = " With idempotent: true, a build that edits no tracked file runs again unasked."
	}
	if problem := l.setupLacksSandbox(); problem != nil {
		questions = append(questions, fmt.Sprintf("setup must run again on code that nobody has approved, with no sandbox (%v)", problem))
	}
	if len(questions) == 0 {
		return result, false
	}
	result = failure("%s, so %s. Approve to run that again.%s", cause, strings.Join(questions, "; and "), advice)
	result.FailureClass = flow.FailureRebuild
	return result, true
}

// setupLacksSandbox says why setup cannot have the sandbox that it needs after an agent, or returns nil.
func (l *landing) setupLacksSandbox() error {
	if l.Version.Entry.Project.Setup == nil || !l.Delivery.Exposed {
		return nil
	}
	return sandbox.Check(false)
}

// recheck runs the builds, and the checks that passed on the run's own tree, on another tree.
// It uses the run's workspace, without what setup and the steps have left there.
func (l *landing) recheck(ctx context.Context, tree string, withheld []string) (flow.Result, error) {
	l.rounds++
	r := &round{landing: l, tree: tree, withheld: withheld, rebuilt: map[string][]flow.Consumed{}}
	defer l.discard(l.files.Rebuilt())
	if result, err := r.prepare(ctx); err != nil || result.Outcome != templates.Success {
		return result, err
	}
	l.rechecks = slices.DeleteFunc(l.rechecks, func(check receipts.Check) bool { return check.Tree == tree })
	for _, step := range l.Delivery.Repeats {
		repeat := r.check
		if step.IsBuild {
			repeat = r.build
		}
		if result, err := repeat(ctx, step); err != nil || result.Outcome != templates.Success {
			return result, err
		}
	}
	if !slices.ContainsFunc(l.rechecksOn(tree), func(check receipts.Check) bool { return check.Result == string(flow.Passed) }) {
		return failure("no check passes on the change together with %s", l.branch), nil
	}
	return passed, nil
}

// returnToOwnFiles gives the workspace the run's own tree again, with its own artifacts and ignored files.
func (l *landing) returnToOwnFiles(ctx context.Context) error {
	return l.Workspace.BringBack(context.WithoutCancel(ctx), l.Delivery.Tree)
}

// prepare makes the workspace what a fresh one would be for the tree.
func (r *round) prepare(ctx context.Context) (flow.Result, error) {
	steady := context.WithoutCancel(ctx)
	if err := r.Workspace.SetAside(steady); err != nil {
		return flow.Result{}, err
	}
	if err := r.Workspace.Switch(steady, r.tree); err != nil {
		return flow.Result{}, err
	}
	if err := r.setStaleCachesAside(steady); err != nil {
		return flow.Result{}, err
	}
	// Setup may build or generate from any file, so what it made of other files is never good enough.
	if r.Version.Entry.Project.Setup != nil {
		result, err := r.setUpAgain(ctx)
		if err != nil || result.Outcome != templates.Success {
			return result, err
		}
	}
	return passed, r.Workspace.MatchCheckout(steady)
}

// setStaleCachesAside takes away each cache that a fresh run of the tree would not get, since its files differ.
func (r *round) setStaleCachesAside(ctx context.Context) error {
	entry := r.Version.Entry
	for _, declared := range entry.Project.CachesFor(entry.Workflow) {
		wanted, err := r.identify(ctx, declared, r.tree)
		if err != nil {
			continue // No run uses such a cache, and its paths may hold tracked files.
		}
		// A step may have installed what the run's own change asked for, so that change counts as well as the branch's.
		isStale := slices.ContainsFunc([]string{r.Workspace.Base, r.Delivery.Tree}, func(earlier string) bool {
			held, err := r.identify(ctx, declared, earlier)
			return err != nil || held.id != wanted.id
		})
		if !isStale {
			continue
		}
		if err := r.Workspace.SetCacheAside(wanted.paths); err != nil {
			return fmt.Errorf("setting the cache %s aside: %w", declared.Key, err)
		}
	}
	return nil
}

func (r *round) setUpAgain(ctx context.Context) (flow.Result, error) {
	// Where there is no sandbox, a person has allowed this round.
	isSandboxed := r.Delivery.Exposed && r.setupLacksSandbox() == nil
	r.say("▸ setup")
	r.Workspace.Enter(templates.KindCheck)
	result, err := r.within(ctx, r.Site, r.setupLaunch(r.Step, isSandboxed), "")
	r.Workspace.Leave(templates.KindCheck)
	if err != nil {
		return result, err
	}
	if result.Outcome.Failed() {
		name := "setup"
		if isSandboxed {
			name = "setup, which runs in the sandbox here,"
		}
		result = failure("%s fails on the change together with %s: %s", name, r.branch, result.Reason)
	}
	// What setup changed in tracked files is not what lands.
	return result, r.Workspace.Switch(context.WithoutCancel(ctx), r.tree)
}

// check runs a check again. Its result is a success if the round may go on.
func (r *round) check(ctx context.Context, step flow.PastStep) (flow.Result, error) {
	result, isSameTree, err := r.repeat(ctx, step, templates.KindCheck)
	if err != nil || result.Outcome == "" {
		return result, err
	}
	if !isSameTree {
		return failure("%s changed the combined files while it checked them", step.Name), nil
	}
	r.noteRecheck(step.Proof, r.tree, result)
	if result.Outcome != templates.Success && !step.Optional {
		return failure("%s fails on the change together with %s: %s", step.Name, r.branch, result.Reason), nil
	}
	return passed, nil
}

// build runs a build again. Its result is a success if the round may go on.
func (r *round) build(ctx context.Context, step flow.PastStep) (flow.Result, error) {
	result, isSameTree, err := r.repeat(ctx, step, templates.KindRun)
	switch {
	case err != nil || result.Outcome == "":
		return result, err
	case result.Outcome != templates.Success && !step.Optional:
		return failure("%s fails on the change together with %s: %s", step.Name, r.branch, result.Reason), nil
	case !isSameTree && !step.IsEdit:
		return failure("%s changed the combined files when it ran again, so those are not what it would have made", step.Name), nil
	}
	// An edit is in the change already, and must not land twice.
	return passed, r.Workspace.Switch(context.WithoutCancel(ctx), r.tree)
}

// repeat runs a step as it ran before, every item of it, and reports whether it left the tree as it was.
func (r *round) repeat(ctx context.Context, step flow.PastStep, kind templates.Kind) (result flow.Result, isSameTree bool, err error) {
	node, err := r.nodeOf(step)
	if err != nil {
		return result, false, err
	}
	if node == nil || node.Kind != kind {
		return result, false, fmt.Errorf("%s is no %s step of this version, and cannot run again", step.Name, kind)
	}
	var shipper string
	if i := slices.IndexFunc(node.Producers, (*templates.Node).Ships); i >= 0 {
		shipper = node.Producers[i].ID
	}
	switch {
	case node.Ships():
		return failure("it ships, and a merge never repeats such a step; start a new run from the tip of %s", r.branch), true, nil
	case shipper != "":
		return failure("it consumes %s, which ships and so is never built again; start a new run from the tip of %s", shipper, r.branch), true, nil
	case step.IsBuild && node.Lock != "" && node.Lock != r.Node.Lock:
		return failure("it takes the lock %s, which %s does not hold; give them one lock", node.Lock, r.Node.ID), true, nil
	}
	r.Workspace.Enter(kind)
	result, err = r.runItems(ctx, step, *node)
	r.Workspace.Leave(kind)
	if err != nil || result.Outcome == "" {
		return result, false, err
	}
	now, err := r.Workspace.Snapshot(context.WithoutCancel(ctx))
	return result, now.Tree == r.tree, err
}

func (l *landing) nodeOf(step flow.PastStep) (*templates.Node, error) {
	definition, err := l.Version.Definition(step.File)
	if err != nil {
		return nil, err
	}
	return definition.Workflow.Nodes[step.Node], nil
}

func (r *round) runItems(ctx context.Context, step flow.PastStep, n templates.Node) (result flow.Result, err error) {
	origin := *r.Origin
	origin.Inputs = maps.Clone(step.Inputs)
	maps.DeleteFunc(origin.Inputs, func(name string, _ any) bool { return slices.Contains(r.withheld, name) })
	site := r.Site
	site.Origin = &origin
	// Whether it may run with no sandbox was asked when it first ran.
	sandboxed := n.NeedsSandbox(r.Delivery.Exposed) && (n.Sandbox == nil || !n.Sandbox.Off) && sandbox.Check(false) == nil
	var kept []flow.Consumed
	// Even a build that fails has no old artifacts to give.
	r.rebuilt[step.Name] = nil
	for item, action := range step.Actions {
		r.say("▸ %s", flow.StepName(step.Name, action.Label()))
		action.Consumes = r.withRebuilt(step, action.Consumes)
		launch := flow.Launch{Node: &n, Item: item, Step: r.Step, Visit: r.Visit, Action: action, Sandboxed: sandboxed}
		if result, err = r.runWithRetries(ctx, site, launch); err != nil || result.Outcome != templates.Success {
			return result, err
		}
		if step.Outputs != nil && expr.Text(orNone(step.Outputs[item])) != expr.Text(orNone(result.Outputs)) {
			return failure("%s gives other outputs now, and the steps after it were given the earlier ones", step.Name), nil
		}
		for _, artifact := range result.Artifacts {
			kept = append(kept, flow.Consumed{Artifact: artifact, Node: n.ID, Step: r.kept})
		}
	}
	r.rebuilt[step.Name] = kept
	return result, nil
}

func orNone(values expr.Values) expr.Values {
	if values == nil {
		return expr.Values{}
	}
	return values
}

func (r *round) runWithRetries(ctx context.Context, site Site, launch flow.Launch) (flow.Result, error) {
	retry := launch.Node.Retry
	for launch.Attempt = 1; ; launch.Attempt++ {
		r.kept++
		result, err := r.within(ctx, site, launch, path.Join(r.files.Rebuilt(), strconv.Itoa(r.kept)))
		if err != nil || !result.Outcome.Failed() || retry == nil || retry.When != nil || launch.Attempt > retry.Max {
			return result, err
		}
	}
}

// producerOf returns the name, as the merge knows it, of the node that kept one of the files that a step consumes.
func producerOf(step flow.PastStep, file flow.Consumed) string {
	return strings.TrimSuffix(step.Name, step.Node) + file.Node
}

// withRebuilt replaces the artifacts that a step consumed with those that their nodes have kept in this round.
func (r *round) withRebuilt(step flow.PastStep, consumed []flow.Consumed) (files []flow.Consumed) {
	isReplaced := map[string]bool{}
	for _, file := range consumed {
		producer := producerOf(step, file)
		rebuilt, wasRepeated := r.rebuilt[producer]
		if !wasRepeated {
			files = append(files, file)
		} else if !isReplaced[producer] {
			isReplaced[producer] = true
			files = append(files, rebuilt...)
		}
	}
	return files
}

// within runs a command as a part of the merge, with its own time limit. Its artifacts go to a folder that lasts for the round,
// so that they never replace those that people approved.
func (r *round) within(ctx context.Context, site Site, launch flow.Launch, keepIn string) (flow.Result, error) {
	limit := launch.Node.AttemptTimeout()
	limited, stop := context.WithTimeout(ctx, limit)
	defer stop()
	part := *r.attempt
	part.Site, part.Launch = site, launch
	part.keepIn = keepIn
	result, err := bound((*attempt).command)(&part, limited)
	if result.Outcome == "" && ctx.Err() == nil {
		result = failure("%s", flow.TimeoutReason(limit))
	}
	return result, err
}
