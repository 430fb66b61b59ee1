package shells

import (
	"context"
	"slices"
	"time"

	"sluice/engine/driver"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// longestShell bounds a shell that was forgotten, in place of the step's own timeout.
const longestShell = templates.Duration(24 * time.Hour)

// pastStep is an attempt as the run's record has it.
type pastStep struct {
	name    string
	state   *flow.State
	version *pin.Version
	// launch is what the shell is started with. Its node has no secrets, and secrets names those that the step had.
	launch  flow.Launch
	secrets []string
	// before is the files that the step started on.
	before flow.Snapshot
	// used is empty if the step has not ended.
	used       flow.Used
	setupTools map[string]string

	isServed, lacksHostAccess bool
}

// inputs returns those that the step had as variables. An agent gets them only through its prompt.
func (s *pastStep) inputs() expr.Values {
	if s.launch.Node.IsAgent() {
		return nil
	}
	return s.state.Origin.Inputs
}

// findLog returns the log of the latest attempt of a node. Without a node, it returns that of the first failure, or else the last log.
func (svc *Service) findLog(ctx context.Context, id, node string) (runs.Log, error) {
	run, err := svc.Runs.Get(ctx, id)
	if err != nil {
		return runs.Log{}, err
	}
	if err := run.CheckNode(node); err != nil {
		return runs.Log{}, err
	}
	isOther := func(log runs.Log) bool { return !log.IsOf(node) || log.Step == flow.PrepareStep || log.Service != "" }
	failed, err := svc.Runs.FailedLogs(ctx, id)
	if err != nil {
		return runs.Log{}, err
	}
	if failed = slices.DeleteFunc(failed, isOther); len(failed) > 0 {
		return failed[0], nil
	}
	logs, err := svc.Runs.Logs(ctx, id)
	if err != nil {
		return runs.Log{}, err
	}
	logs = slices.DeleteFunc(logs, isOther)
	if len(logs) == 0 && node != "" {
		return runs.Log{}, errs.Refusef("%s has not run a step in run %s", node, id)
	}
	if len(logs) == 0 {
		return runs.Log{}, errs.Refusef("run %s has not run a step", id)
	}
	return logs[len(logs)-1], nil
}

func (svc *Service) findStep(ctx context.Context, id, node string) (*pastStep, error) {
	log, err := svc.findLog(ctx, id, node)
	if err != nil {
		return nil, err
	}
	step := &pastStep{name: log.Name()}
	step.state, err = svc.Host.Store.Load(ctx, log.Run)
	if err != nil {
		return nil, err
	}
	if err := svc.readRoot(ctx, step); err != nil {
		return nil, err
	}
	definition, err := step.version.DefinitionOf(&step.state.Origin)
	if err != nil {
		return nil, err
	}
	started, err := svc.readEvents(ctx, step, log)
	if err != nil {
		return nil, err
	}
	n := definition.Workflow.Nodes[started.Node]
	if n == nil || !n.Kind.StartsProcess() {
		return nil, errs.Refusef("%s runs no command; name a node that does", step.name)
	}
	step.describe(n, started)
	step.setupTools, err = flow.New(definition, step.state).SetupTools()
	return step, err
}

// readRoot fills in what follows from the outermost run: the pinned files, and the project's host access.
func (svc *Service) readRoot(ctx context.Context, step *pastStep) error {
	host := svc.Host
	root, err := host.Store.Origin(ctx, step.state.Origin.Root())
	if err != nil {
		return err
	}
	files, err := host.Store.Files(ctx, root.Version.Digest)
	if err != nil {
		return err
	}
	step.version, err = pin.Restore(files, root)
	if err != nil {
		return err
	}
	head, err := host.Store.Head(ctx, root.ID)
	if err != nil {
		return err
	}
	step.isServed = driver.IsServed(root, head.Lease)
	if !step.isServed {
		return nil
	}
	hasAccess, err := host.HasHostAccess(ctx, root.Project)
	step.lacksHostAccess = !hasAccess
	return err
}

// readEvents fills in the step's action and what it ran with, and returns the event that started it.
// The state has only a node's latest visit, which a loop or a resume may have reset.
func (svc *Service) readEvents(ctx context.Context, step *pastStep, log runs.Log) (started flow.Event, err error) {
	actions := map[string][]flow.Action{}
	filter := store.EventFilter{Types: []string{"node_started", "step_started", "step_ended"}}
	err = runs.Feed{Events: svc.Host.Store.Events}.Each(ctx, log.Run, filter, func(event flow.Event) error {
		switch data := event.Data.(type) {
		case flow.NodeStarted:
			if event.Seq < log.Step {
				actions[event.Node] = data.Actions
			}
		case flow.StepStarted:
			if event.Seq == log.Step {
				started = event
			}
		case flow.StepEnded:
			if data.Step == log.Step {
				step.used = data.Result.Used
			}
		}
		return nil
	})
	if err != nil {
		return started, err
	}
	start, isFound := started.Data.(flow.StepStarted)
	if !isFound {
		return started, errs.NotFoundf("run %s has no step %d", log.Run, log.Step)
	}
	// A visit that a rewind has copied did not start in this run's log.
	tasks := step.state.Node(started.Node).Tasks
	if ofVisit := actions[started.Node]; start.Item < len(ofVisit) {
		step.launch.Action = ofVisit[start.Item]
	} else if start.Item < len(tasks) {
		step.launch.Action = tasks[start.Item].Action
	}
	return started, nil
}

// describe fills in the rest of the launch.
func (s *pastStep) describe(n *templates.Node, event flow.Event) {
	started := event.Data.(flow.StepStarted)
	node := *n
	node.Secrets = nil
	node.Timeout = new(longestShell)
	s.secrets = n.Secrets
	s.before = started.Snapshot

	launch := &s.launch
	launch.Node = &node
	launch.Item = started.Item
	launch.Step = event.Seq
	launch.Visit = started.Visit
	launch.Attempt = started.Attempt
	launch.Sandboxed = started.Sandboxed
	// The record does not say whether an agent had started by then. If one ever did, the shell has the stricter network.
	launch.IsAfterAgent = s.state.Run.AgentRan || s.state.Origin.AfterAgent
	launch.HasOpenNetwork = started.Sandboxed && !n.NeedsSandbox(launch.IsAfterAgent || s.state.Origin.Untrusted)
}
