package steps

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
)

// Attempt is one try of a node: what the state machine ordered, and the means to carry it out.
type Attempt struct {
	*Execution
	flow.Launch
	// Resolved is set by the outermost wrapper, once the step's tools and images are on this machine.
	Resolved Resolved
	// Endpoints is set once its services are ready.
	Endpoints []Endpoint
	// OnEnd, if a wrapper sets it, is given the attempt's final result once its log is whole. A nested attempt's is not called.
	OnEnd func(context.Context, flow.Result) error
	// SourcesKey is set for a step with sources. It is a digest of all that the step's result may depend on.
	SourcesKey string
	// artifactsDir, if it is set, takes the artifacts in place of the step's own folder.
	artifactsDir string
}

// Run makes one attempt of a node, with the executor of its kind. An error means that nobody knows the result.
func (e Env) Run(ctx context.Context, launch flow.Launch) (flow.Result, error) {
	a := &Attempt{Launch: launch}
	result, err := e.Execute(ctx, launch.Step, a.TimeLimit(), func(ctx context.Context, x *Execution) (flow.Result, error) {
		a.Execution = x
		return x.Registry.Run(ctx, a)
	})
	if err == nil && a.OnEnd != nil {
		err = a.OnEnd(context.WithoutCancel(ctx), result)
	}
	if launch.Metered || launch.Node.IsAgent() {
		// The time is rounded up, so that a step which used all that was left of a budget leaves none.
		result.Spend.Millis = time.Since(a.clock.started).Milliseconds() + 1
	}
	return result, err
}

// TimeLimit returns the node's timeout, or the time that the budget has left if that is shorter.
func (a *Attempt) TimeLimit() TimeLimit {
	timeout := a.Node.AttemptTimeout()
	left := a.Allowance.Time
	if left <= 0 || left >= timeout {
		return Timeout(timeout)
	}
	exceeded := &LimitError{Outcome: templates.Timeout, Reason: "it used up the time that the budget had left"}
	// A step that may safely run again does so if a person raises the budget.
	if a.Node.IsIdempotent() && (a.Delivery == nil || a.Delivery.IsIdempotent()) {
		exceeded.FailureClass = flow.FailureBudget
	}
	return TimeLimit{Duration: left, Exceeded: exceeded}
}

// Nested returns an attempt of another node that runs as a part of this one, and writes to the same log.
// The nested attempt gets the given inputs, and keeps its artifacts in the given folder.
func (a *Attempt) Nested(launch flow.Launch, inputs expr.Values, artifactsDir string) *Attempt {
	origin := *a.Origin
	origin.Inputs = inputs
	execution := *a.Execution
	execution.Origin = &origin
	return &Attempt{Execution: &execution, Launch: launch, artifactsDir: artifactsDir}
}

// IsNested reports whether the attempt runs as a part of another.
func (a *Attempt) IsNested() bool { return a.artifactsDir != "" }

// ArtifactsDir returns the folder in which the attempt's artifacts are kept.
func (a *Attempt) ArtifactsDir() string { return cmp.Or(a.artifactsDir, a.Files.Artifacts()) }

// BoundFiles lists the artifacts that the step gets without naming them.
func (a *Attempt) BoundFiles() []flow.Consumed {
	if a.Binding == nil {
		return nil
	}
	return a.Binding.Files
}

// SessionConfig returns what every attempt needs of a runtime. Each of the given inputs becomes a variable.
func (a *Attempt) SessionConfig(inputs expr.Values) (SessionConfig, error) {
	variables := a.BaseVariables()
	for name, value := range a.Action.Variables(inputs) {
		variables = append(variables, name+"="+value)
	}
	variables = a.WithAddresses(variables)
	for _, name := range a.Node.Secrets {
		value, err := a.Secret(name)
		if err != nil {
			return SessionConfig{}, err
		}
		variables = append(variables, name+"="+value)
	}
	dir, err := a.WorkingDir()
	if err != nil {
		return SessionConfig{}, err
	}
	variables = append(variables,
		"PWD="+dir,
		"SLUICE_NODE="+a.Node.ID,
		"SLUICE_ATTEMPT="+strconv.Itoa(a.Attempt),
		"SLUICE_IDEMPOTENCY_KEY="+a.idempotencyKey(),
	)
	variables = append(variables, a.Deployment.Variables()...)
	variables = append(variables, ServiceVariables(a.Endpoints)...)
	if a.Comment != "" {
		variables = append(variables, "SLUICE_COMMENT="+a.Comment)
	}
	return SessionConfig{
		Node:           a.Node,
		MustIsolate:    a.Sandboxed,
		HasOpenNetwork: a.HasOpenNetwork,
		IsAfterAgent:   a.IsAfterAgent,
		Variables:      variables,
		Tools:          a.Resolved.Tools,
		Image:          a.Resolved.Image,
		Services:       a.Endpoints,
		Dir:            dir,
	}, nil
}

// WorkingDir returns the folder in which the step's processes start. It fails if the node's dir is no folder in the workspace.
func (a *Attempt) WorkingDir() (string, error) {
	if a.Action.Dir == "" {
		return a.Workspace.Dir, nil
	}
	root, err := a.OpenProjectDir()
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Stat(a.Action.Dir); err != nil || !info.IsDir() {
		where := "the workspace"
		if a.Action.Sources != nil {
			where = "its sources"
		}
		return "", fmt.Errorf("dir: there is no folder %s in %s", a.Action.Dir, where)
	}
	return filepath.Join(a.Workspace.Dir, a.Action.Dir), nil
}

// idempotencyKey is the same for every attempt of one visit and item.
func (a *Attempt) idempotencyKey() string {
	key := fmt.Sprintf("%s-%s-%d", a.Origin.ID, a.Node.ID, a.Visit)
	if a.Node.FansOut() {
		key += fmt.Sprintf(".%d", a.Item)
	}
	return key
}

// NewSpec returns what every process of the attempt has in common. The process prints to the step's log.
func (a *Attempt) NewSpec() Spec {
	spec := Spec{Name: a.Node.ID, Stdout: a.Log}
	if !a.Node.IsIdempotent() {
		spec.Permit = a.Permit
	}
	if a.Committed != nil {
		spec.Await = a.awaitCommit
	}
	return spec
}

// awaitCommit waits until the step's start is stored, and reports whether its process may start.
func (a *Attempt) awaitCommit(ctx context.Context) (isCommitted bool) {
	a.OffTheClock(func() {
		select {
		case <-a.Committed:
			isCommitted = true
		case <-ctx.Done():
		}
	})
	return isCommitted
}

// NotStarted logs why the step did not start, and returns that failure.
func (a *Attempt) NotStarted(problem error) flow.Result {
	a.Logf("The step did not start: %v.", problem)
	return Failure("%v", problem)
}
