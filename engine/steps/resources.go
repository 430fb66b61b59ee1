package steps

import (
	"context"
	"fmt"
	"math"
	"syscall"

	"sluice/engine/capacity"
	"sluice/engine/flow"
	"sluice/engine/proc"
	"sluice/templates"
)

// Work is a part of a step. If ctx ends first, its result has no outcome.
type Work func(ctx context.Context) (flow.Result, error)

// killedExitCode is how a shell reports a command that got SIGKILL.
const killedExitCode = 128 + int(syscall.SIGKILL)

// WithinResources holds the processes of some work to the declared resources, and to the limits that every step has.
// Work that goes over a limit is killed, and fails with that reason.
func (x *Execution) WithinResources(ctx context.Context, declared templates.Resources, work Work) (flow.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var exceeded string
	limits := proc.Limits{Cores: int(math.Ceil(declared.CPU)), Memory: int64(declared.Memory)}
	watch := proc.Limit(x.StepID.Mark(), limits, func(breach proc.Breach) {
		exceeded = describeBreach(breach, declared)
		stop(&LimitError{Outcome: templates.Failure, Reason: exceeded})
	})
	defer watch.End() // The work may panic.
	result, err := work(ctx)
	watch.End()

	wasKilled := result.ExitCode != nil && *result.ExitCode == killedExitCode
	if exceeded == "" && wasKilled && watch.SawMemoryRunOut() {
		exceeded = "the machine ran out of memory, and the kernel killed a process of the step; resources.memory reserves memory for a step"
	}
	if exceeded != "" && result.Outcome != templates.Success {
		result.Outcome = templates.Failure
		result.Reason = exceeded
	}
	return result, err
}

func describeBreach(breach proc.Breach, declared templates.Resources) string {
	switch {
	case breach.Processes > 0:
		return fmt.Sprintf("it started too many processes: a step may have %d", breach.Processes)
	case breach.Tasks > 0:
		return fmt.Sprintf("it started too many processes: on this machine, a step may have %d processes and threads", breach.Tasks)
	case declared.Memory > 0:
		return fmt.Sprintf("it ran out of memory: it used more than the %s that resources.memory allows", declared.Memory)
	default:
		return fmt.Sprintf("it ran out of memory: it used more than %s, which is nearly all that the machine has", templates.Size(breach.Memory))
	}
}

// InTurn waits for capacity on the machine, and then does the work of a node as a part of this step. A nil node stands for setup.
// It is for a step that holds no capacity itself. The wait does not count towards its time limit.
func (x *Execution) InTurn(ctx context.Context, n *templates.Node, work Work) (flow.Result, error) {
	// Other merges wait for this one, so it goes first.
	request := capacity.Request{Project: x.Origin.Project, Rank: capacity.First, Node: n}
	var ticket *capacity.Ticket
	x.OffTheClock(func() {
		ticket = x.Queue.Await(ctx, request, func(why string) { x.Logf("Queued: %s.", why) })
	})
	if ticket == nil {
		return Stopped, nil
	}
	defer ticket.Leave()
	return work(ctx)
}
