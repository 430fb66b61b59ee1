package steps

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"sluice/engine/agents"
	"sluice/engine/containers"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/templates"
)

// StepID names a step of a run. It is all that is needed to find the step's processes after a crash.
type StepID struct {
	Run    string
	Number int
	// Service is set if the id is that of a service which the step started.
	Service string
}

// Mark returns the mark that the step's processes carry.
func (id StepID) Mark() proc.Mark {
	if id.Service != "" {
		return proc.MarkOf(id.Run+"/"+id.Service, id.Number)
	}
	return proc.MarkOf(id.Run, id.Number)
}

// Files names the step's files in Sluice's state.
func (id StepID) Files(dir home.Dir) home.Step {
	if id.Service != "" {
		return dir.Step(id.Run, id.Number).Service(id.Service)
	}
	return dir.Step(id.Run, id.Number)
}

// Machine is Sluice's state directory and its environment.
type Machine struct {
	Home    home.Dir
	Environ []string
}

// Runtime is a place where the processes of steps run, such as the host or the sandbox.
type Runtime interface {
	// Accepts reports whether the runtime is the right place for a step. It must refuse a step that it cannot isolate as required.
	Accepts(config SessionConfig) bool
	// Check says why the runtime does not work on this machine, or returns nil.
	Check() error
	// Open prepares what the processes of one attempt share, such as their files and their home folder.
	Open(x *Execution, config SessionConfig) (Session, error)
	// Reap ends whatever the steps have left running, and returns once all of it is dead.
	// It is called after a crash, so it can rely on nothing but the ids and the state directory.
	// A step that ran elsewhere is no error.
	Reap(ctx context.Context, machine Machine, ids ...StepID) error
}

// SessionConfig says what an attempt needs of a runtime.
type SessionConfig struct {
	// Node is nil for setup.
	Node *templates.Node
	// MustIsolate is the state machine's decision that the step may reach only its workspace and what its node names.
	MustIsolate bool
	// HasOpenNetwork is set if the step is isolated only because its project has no host access. No allow-list then applies.
	HasOpenNetwork bool
	// IsAfterAgent is set if an agent may have changed the code that the step runs.
	IsAfterAgent bool
	// ReadOnly keeps an isolated step from writing its workspace.
	ReadOnly bool
	// Dir is where the processes start. Without it, they start in the project's folder.
	Dir string
	// Variables are added to the environment that the processes inherit.
	Variables []string
	// Tools go first on the PATH of the processes. An isolated step may read them.
	Tools Toolset
	// Image is set if the processes run in a container.
	Image *containers.Image
	// Services lists what the processes may reach, whatever their network is.
	Services []Endpoint
	// IsService asks for a network that nothing else is in, if the processes are isolated or in a container.
	IsService bool
	// UsesLauncher lets isolated processes start Sluice's own binary.
	UsesLauncher bool
	// PrivateHome gives the processes a home folder of their own, even if they are not isolated.
	PrivateHome bool
	// NeedsScratch asks for the step's scratch folder. It may then hold keys, so Close removes it before returning.
	NeedsScratch bool
	// Program is the name or path of a program that must be able to start, wherever it is installed.
	Program string
	// ProgramFiles lists further files that the program needs. Only absolute paths count.
	ProgramFiles []string
}

// Session starts the processes of one attempt.
type Session interface {
	// Info describes the session.
	Info() SessionInfo
	// Start starts a process, which is stopped when ctx ends. The caller must wait for it.
	// The error is ErrStopped if ctx ended first, and a *StartError if the step itself is at fault.
	Start(ctx context.Context, spec Spec) (Handle, error)
	// Close removes what Open prepared.
	Close()
}

// SessionInfo says where a session's processes find their files.
type SessionInfo struct {
	// Home is the private home folder, or "" if the processes have the user's.
	Home string
	// OutputFile is where a process may write its outputs.
	OutputFile string
	// HasOwnNetwork is set if the machine's loopback is not that of the processes.
	HasOwnNetwork bool
	// Gateway is an isolated agent's way to its model. It is nil on the host.
	Gateway agents.Gateway
}

// Spec describes a process.
type Spec struct {
	// Name is what the shell calls itself in its messages.
	Name string
	// Args is a command that runs without a shell. If Args is nil, Shell runs Script.
	Args   []string
	Script string
	Shell  []string
	// Env is added to the session's environment.
	Env    []string
	Stdin  io.Reader
	Stdout io.Writer
	// Stderr may be nil. What the process prints there then goes to Stdout.
	Stderr io.Writer
	// Socket, if it is set, is the process's input in place of Stdin.
	Socket *os.File
	// Terminal, if it is set, is its input and its output. Only a launcher takes one, and closes it.
	Terminal *os.File
	// Await is optional. It is called when all is ready for the start, and reports whether to go on.
	Await func(context.Context) bool
	// Permit is set for a process that must not take effect twice. It returns the latest time to start, or zero for any time.
	Permit func(context.Context) (time.Time, error)
}

// Handle is a process that has started.
type Handle interface {
	// Wait returns how the process ended. If it was stopped through its context, the result has no outcome.
	Wait() (flow.Result, error)
	// Stop ends every process of the step, daemons included, and returns once they are dead.
	Stop() error
}

// ErrStopped says that a process was not started, because its step had been stopped.
var ErrStopped = errors.New("stopped")

// StartError says why a step's program could not start. It fails the step, and is no fault of Sluice.
type StartError struct {
	Reason string
	// ExitCode is what a shell would have exited with.
	ExitCode int
}

// Error implements error.
func (e *StartError) Error() string { return e.Reason }

// OpenSession opens a session on the first runtime that accepts the step. The caller closes it.
func (x *Execution) OpenSession(config SessionConfig) (Session, error) {
	if x.LacksHostAccess != nil && x.LacksHostAccess() {
		if err := x.withholdHostAccess(&config); err != nil {
			return nil, err
		}
	}
	runtime, err := x.Registry.runtimeFor(config)
	if err != nil {
		return nil, err
	}
	return runtime.Open(x, config)
}

// RunProcess starts a process and waits for it. A program that cannot start gives a failure, not an error.
func RunProcess(ctx context.Context, session Session, spec Spec) (flow.Result, error) {
	handle, err := session.Start(ctx, spec)
	if refused, isRefused := errors.AsType[*StartError](err); isRefused {
		return flow.Result{Outcome: templates.Failure, Reason: refused.Reason, ExitCode: &refused.ExitCode}, nil
	}
	if errors.Is(err, ErrStopped) {
		return Stopped, nil
	}
	if err != nil {
		return flow.Result{}, err
	}
	return handle.Wait()
}
