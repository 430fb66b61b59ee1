package delivery

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/receipts"
	"sluice/engine/steps"
	"sluice/engine/steps/setup"
	"sluice/engine/workspace"
	"sluice/expr"
	"sluice/templates"
)

var passed = flow.Result{Outcome: templates.Success}

// needsPerson returns the result with which a merge stops to ask, if it would have to repeat a build that is not idempotent,
// or to run setup on code that nobody has approved with no sandbox. One answer is good for one round.
func (m *merger) needsPerson(cause string) (result flow.Result, asks bool) {
	if m.Delivery.MayRebuild && m.rounds == 0 {
		return result, false
	}
	var questions []string
	if names := m.Delivery.BuildsWithEffects(); len(names) > 0 {
		verb := "is"
		if len(names) > 1 {
			verb = "are"
		}
		question := fmt.Sprintf("the builds must run again, and %s %s not idempotent", strings.Join(names, ", "), verb)
		questions = append(questions, question)
	}
	advice := ""
	if len(questions) > 0 {
		advice = " With idempotent: true, a build that edits no tracked file runs again unasked."
	}
	if problem := m.setupLacksSandbox(); problem != nil {
		question := fmt.Sprintf("setup must run again on code that nobody has approved, with no sandbox (%v)", problem)
		questions = append(questions, question)
	}
	if len(questions) == 0 {
		return result, false
	}
	result = steps.Failure("%s, so %s. Approve to run that again.%s", cause, strings.Join(questions, "; and "), advice)
	result.FailureClass = flow.FailureRebuild
	return result, true
}

// setupLacksSandbox says why setup cannot have the sandbox that it needs after an agent, or returns nil.
func (m *merger) setupLacksSandbox() error {
	if m.Version.Entry.Project.Setup == nil || !m.Delivery.Exposed {
		return nil
	}
	return m.Registry.CheckIsolation(nil)
}

// recheck runs the builds, and the checks that passed on the run's own tree, on another tree.
// It uses the run's workspace, without what setup and the steps have left there.
func (m *merger) recheck(ctx context.Context, tree string, withheld []string) (flow.Result, error) {
	m.rounds++
	r := &recheck{merger: m, tree: tree, withheld: withheld, rebuilt: map[string][]flow.Consumed{}}
	defer m.Discard(m.Files.Rebuilt())
	// The run's own services were started from other files, and hold what its steps have left in them.
	services, stopServices := m.Services.Apart()
	defer stopServices()
	r.services = services
	defer r.freeFolders()
	if result, err := r.prepare(ctx); err != nil || result.Outcome != templates.Success {
		return result, err
	}
	m.rechecks = slices.DeleteFunc(m.rechecks, func(check receipts.Check) bool { return check.Tree == tree })
	for _, step := range m.Delivery.Repeats {
		repeat := r.check
		if step.IsBuild {
			repeat = r.build
		}
		if result, err := repeat(ctx, step); err != nil || result.Outcome != templates.Success {
			return result, err
		}
	}
	if !slices.ContainsFunc(m.rechecksOn(tree), func(check receipts.Check) bool { return check.Result == string(flow.Passed) }) {
		return steps.Failure("no check passes on the change together with %s", m.branch), nil
	}
	return passed, nil
}

// returnToOwnFiles gives the workspace the run's own tree again, with its own artifacts and ignored files.
func (m *merger) returnToOwnFiles(ctx context.Context) error {
	return m.Workspace.BringBack(context.WithoutCancel(ctx), m.Delivery.Tree)
}

// prepare makes the workspace what a fresh one would be for the tree.
func (r *recheck) prepare(ctx context.Context) (flow.Result, error) {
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

// setStaleCachesAside takes away each cache that a fresh run of the tree would not get, since its files differ
// or since an earlier version of the change has written to it.
func (r *recheck) setStaleCachesAside(ctx context.Context) error {
	entry := r.Version.Entry
	for _, declared := range entry.Project.CachesFor(entry.Workflow) {
		wanted, err := r.Workspace.IdentifyCache(ctx, declared, r.Origin.Item, r.tree)
		if err != nil {
			continue // No run uses such a cache, and its paths may hold tracked files.
		}
		// A step may have installed what the run's own change asked for, so that change counts as well as the branch's.
		isStale := slices.ContainsFunc([]string{r.Workspace.Base, r.Delivery.Tree}, func(earlier string) bool {
			held, err := r.Workspace.IdentifyCache(ctx, declared, r.Origin.Item, earlier)
			return err != nil || held.Version != wanted.Version
		})
		if !isStale && !r.Delivery.HasOldLeftovers {
			continue
		}
		if err := r.Workspace.SetCacheAside(wanted.Paths); err != nil {
			return fmt.Errorf("setting the cache %s aside: %w", declared.Key, err)
		}
	}
	return nil
}

func (r *recheck) setUpAgain(ctx context.Context) (flow.Result, error) {
	// Where there is no sandbox, a person has allowed this round.
	isSandboxed := r.Delivery.Exposed && r.setupLacksSandbox() == nil
	r.Logf("▸ setup")
	r.Workspace.Enter(workspace.Checking)
	result, err := r.runPart(ctx, nil, setup.TimeLimit, func(ctx context.Context) (flow.Result, error) {
		return setup.Run(ctx, r.Execution, isSandboxed)
	})
	r.Workspace.Leave(workspace.Checking)
	if err != nil {
		return result, err
	}
	if result.Outcome.Failed() {
		name := "setup"
		if isSandboxed {
			name = "setup, which runs in the sandbox here,"
		}
		result = steps.Failure("%s fails on the change together with %s: %s", name, r.branch, result.Reason)
	}
	// What setup changed in tracked files is not what lands.
	return result, r.Workspace.Switch(context.WithoutCancel(ctx), r.tree)
}

// check runs a check again. Its result is a success if the round may go on.
func (r *recheck) check(ctx context.Context, step flow.PastStep) (flow.Result, error) {
	result, isSameTree, err := r.repeat(ctx, step)
	if err != nil || result.Outcome == "" {
		return result, err
	}
	if !isSameTree {
		return steps.Failure("%s changed the combined files while it checked them", step.Name), nil
	}
	step.ReusedFrom = r.reusedFrom
	r.noteRecheck(step.CheckResult, r.tree, result)
	if result.Outcome != templates.Success && !step.Optional {
		failure := steps.Failure("%s fails on the change together with %s: %s", step.Name, r.branch, result.Reason)
		failure.FailedTests = flow.TestsAt(step.Name, result.FailedTests)
		return failure, nil
	}
	return passed, nil
}

// build runs a build again. Its result is a success if the round may go on.
func (r *recheck) build(ctx context.Context, step flow.PastStep) (flow.Result, error) {
	result, isSameTree, err := r.repeat(ctx, step)
	switch {
	case err != nil || result.Outcome == "":
		return result, err
	case result.Outcome != templates.Success && !step.Optional:
		return steps.Failure("%s fails on the change together with %s: %s", step.Name, r.branch, result.Reason), nil
	case !isSameTree && !step.IsEdit:
		const reason = "%s changed the combined files when it ran again, so those are not what it would have made"
		return steps.Failure(reason, step.Name), nil
	}
	// An edit is in the change already, and must not land twice.
	return passed, r.Workspace.Switch(context.WithoutCancel(ctx), r.tree)
}

// repeat runs a step as it ran before, every item of it, and reports whether it left the tree as it was.
func (r *recheck) repeat(ctx context.Context, step flow.PastStep) (result flow.Result, isSameTree bool, err error) {
	node, err := r.nodeOf(step)
	if err != nil {
		return result, false, err
	}
	kind, fits, activity := repeatAs(step)
	if node == nil || !fits(node.Kind) {
		return result, false, fmt.Errorf("%s is no %s step of this version, and cannot run again", step.Name, kind)
	}
	var shipper string
	if i := slices.IndexFunc(node.Consumed, func(p templates.Producer) bool { return p.Node.Ships() }); i >= 0 {
		shipper = node.Consumed[i].Name()
	}
	lock := node.Lock
	if len(step.Actions) > 0 {
		lock = step.Actions[0].LockOf(node)
	}
	switch {
	case node.Ships():
		const reason = "it ships, and a merge never repeats such a step; start a new run from the tip of %s"
		return steps.Failure(reason, r.branch), true, nil
	case shipper != "":
		const reason = "it consumes %s, which ships and so is never built again; start a new run from the tip of %s"
		return steps.Failure(reason, shipper, r.branch), true, nil
	case lock != "" && lock != r.Action.LockOf(r.Node) && (step.IsBuild || node.ComputedLock != nil):
		return steps.Failure("it takes the lock %s, which %s does not hold; give them one lock", lock, r.Node.ID), true, nil
	}
	r.Workspace.Enter(activity)
	result, err = r.runItems(ctx, step, *node)
	r.Workspace.Leave(activity)
	if err != nil || result.Outcome == "" {
		return result, false, err
	}
	now, err := r.Workspace.Snapshot(context.WithoutCancel(ctx))
	return result, now.Tree == r.tree, err
}

// repeatAs says what a repeated step is called in messages, which kinds of node it can be, and how the files that it creates count.
func repeatAs(step flow.PastStep) (name templates.Kind, fits func(templates.Kind) bool, activity workspace.Activity) {
	if step.IsBuild {
		return templates.KindRun, templates.Kind.Builds, workspace.Editing
	}
	return templates.KindCheck, templates.Kind.Verifies, workspace.Checking
}

func (m *merger) nodeOf(step flow.PastStep) (*templates.Node, error) {
	definition, err := m.Version.Definition(step.File)
	if err != nil {
		return nil, err
	}
	return definition.Workflow.Nodes[step.Node], nil
}

func (r *recheck) runItems(ctx context.Context, step flow.PastStep, n templates.Node) (result flow.Result, err error) {
	inputs := maps.Clone(step.Inputs)
	maps.DeleteFunc(inputs, func(name string, _ any) bool { return slices.Contains(r.withheld, name) })
	// Whether the step may run with no sandbox was asked when it first ran.
	sandboxed := r.Registry.WouldIsolate(&n, r.Delivery.Exposed)
	var kept []flow.Consumed
	var reusedFrom []string
	// Even a build that fails has no old artifacts to give.
	r.rebuilt[step.Name] = nil
	r.reusedFrom = nil
	for item, action := range step.Actions {
		r.Logf("▸ %s", flow.StepName(step.Name, action.Label()))
		action.Consumes = r.withRebuilt(step, action.Consumes)
		launch := flow.Launch{Node: &n, Item: item, Step: r.Step, Visit: r.Visit, Action: action, Sandboxed: sandboxed}
		launch.IsAfterAgent = r.Delivery.Exposed
		launch.RepeatOf = step.Name
		launch.Tree = r.tree
		launch.Reuse = r.reuseOf(step, item)
		if result, err = r.runWithRetries(ctx, launch, inputs); err != nil || result.Outcome != templates.Success {
			return result, err
		}
		if step.Outputs != nil && expr.Text(orNone(step.Outputs[item])) != expr.Text(orNone(result.Outputs)) {
			return steps.Failure("%s gives other outputs now, and the steps after it were given the earlier ones", step.Name), nil
		}
		if result.ReusedFrom != "" && !slices.Contains(reusedFrom, result.ReusedFrom) {
			reusedFrom = append(reusedFrom, result.ReusedFrom)
		}
		for _, artifact := range result.Artifacts {
			kept = append(kept, flow.Consumed{Artifact: artifact, Node: n.ID, Step: r.kept})
		}
	}
	r.rebuilt[step.Name] = kept
	r.reusedFrom = reusedFrom
	return result, nil
}

// reuseOf returns nil for a step without sources. The earlier steps of its group get this round's artifacts too.
func (r *recheck) reuseOf(step flow.PastStep, item int) *flow.Reuse {
	if step.Reuse == nil {
		return nil
	}
	reuse := *step.Reuse[item]
	reuse.Earlier = slices.Clone(reuse.Earlier)
	for i, earlier := range reuse.Earlier {
		reuse.Earlier[i].Action.Consumes = r.withRebuilt(step, earlier.Action.Consumes)
	}
	return &reuse
}

// freeFolders ends the round for the groups with sources, so that the next starts in clean folders.
func (r *recheck) freeFolders() {
	for _, step := range r.Delivery.Repeats {
		for _, reuse := range step.Reuse {
			r.Reusing.Folders.Forget(reuse.Group)
		}
	}
}

func orNone(values expr.Values) expr.Values {
	if values == nil {
		return expr.Values{}
	}
	return values
}

func (r *recheck) runWithRetries(ctx context.Context, launch flow.Launch, inputs expr.Values) (flow.Result, error) {
	retry := launch.Node.Retry
	for launch.Attempt = 1; ; launch.Attempt++ {
		// The artifacts go to a folder that lasts for the round, so that they never replace those that people approved.
		r.kept++
		nested := r.Nested(launch, inputs, path.Join(r.Files.Rebuilt(), strconv.Itoa(r.kept)))
		nested.Services = r.services
		result, err := r.runPart(ctx, launch.Node, launch.Node.AttemptTimeout(), func(ctx context.Context) (flow.Result, error) {
			defer r.Reusing.ForgetFacts()
			return r.Registry.Run(ctx, nested)
		})
		mayRetry := retry != nil && retry.When == nil && launch.Attempt <= retry.Max
		if err != nil || !result.Outcome.Failed() || !mayRetry {
			return result, err
		}
	}
}

// runPart runs a node's step again, or with nil the setup, once the machine has capacity for it.
func (r *recheck) runPart(ctx context.Context, n *templates.Node, limit time.Duration, work steps.Work) (flow.Result, error) {
	return r.InTurn(ctx, n, func(ctx context.Context) (flow.Result, error) { return withTimeout(ctx, limit, work) })
}

// withTimeout gives a part of the merge its own time limit.
func withTimeout(ctx context.Context, limit time.Duration, work func(context.Context) (flow.Result, error)) (flow.Result, error) {
	limited, stop := context.WithTimeout(ctx, limit)
	defer stop()
	result, err := work(limited)
	if result.Outcome == "" && ctx.Err() == nil {
		result = steps.Failure("%s", flow.TimeoutReason(limit))
	}
	return result, err
}

// producerOf returns the name, as the merge knows it, of the node that kept one of the files that a step consumes.
// repeats holds all the steps that the merge runs again.
func producerOf(repeats []flow.PastStep, step flow.PastStep, file flow.Consumed) string {
	if !file.CrossesACall() {
		return strings.TrimSuffix(step.Name, step.Node) + file.Node
	}
	if i := slices.IndexFunc(repeats, func(build flow.PastStep) bool { return build.HasKept(file) }); i >= 0 {
		return repeats[i].Name
	}
	return ""
}

// withRebuilt replaces the artifacts that a step consumed with those that their nodes have kept in this round.
func (r *recheck) withRebuilt(step flow.PastStep, consumed []flow.Consumed) (files []flow.Consumed) {
	isReplaced := map[string]bool{}
	for _, file := range consumed {
		producer := producerOf(r.Delivery.Repeats, step, file)
		rebuilt, wasRepeated := r.rebuilt[producer]
		if !wasRepeated {
			files = append(files, file)
		} else if !isReplaced[producer] {
			isReplaced[producer] = true
			for _, again := range rebuilt {
				again.Node = file.Node
				files = append(files, again)
			}
		}
	}
	return files
}

// recheck is one round of a change's builds and checks, on combined files.
type recheck struct {
	*merger
	tree string
	// withheld lists the inputs that the steps do not get.
	withheld []string
	// rebuilt holds what each build has kept in this round, by the build's name.
	rebuilt map[string][]flow.Consumed
	// kept counts the folders of rebuilt artifacts.
	kept int
	// services starts those of the round's steps.
	services steps.Services
	// reusedFrom lists the runs whose results the latest step took over.
	reusedFrom []string
}

// staleStep names a step whose leftovers may be those of other files than the run's own, or returns "".
// The merge then builds and checks from clean, even if its branch stands still.
func (m *merger) staleStep(ctx context.Context) string {
	if m.Delivery.StaleBuild != "" {
		return m.Delivery.StaleBuild
	}
	if m.Delivery.HasOldLeftovers {
		return "an earlier step"
	}
	isClear := map[string]bool{"": true, m.Delivery.Tree: true}
	for _, step := range m.Delivery.Repeats {
		isCheckWithEffects := !step.IsBuild && step.HasEffects
		if isClear[step.RanFirstOn] || step.IsEdit || isCheckWithEffects {
			continue
		}
		// A tree that this machine never had is from before the workspace was made here, and has left nothing in it.
		if diff, err := m.Workspace.Diff(ctx, step.RanFirstOn, m.Delivery.Tree); err == nil && len(diff.Deleted) > 0 {
			return step.Name
		}
		isClear[step.RanFirstOn] = true
	}
	return ""
}
