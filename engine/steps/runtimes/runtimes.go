// Package runtimes holds the places where a step's processes run: the host, the sandbox, and a container.
//
// The first two start a local process that carries its step's mark (see package proc), so Reap finds it with no stored process id.
// They differ in the files and the environment that the process gets, and in whether it is confined.
// In a container, a launcher (see package launcher) starts the process.
package runtimes

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/engine/workspace"
)

// Host runs processes with all that the user has.
type Host struct{}

// Accepts implements steps.Runtime.
func (Host) Accepts(config steps.SessionConfig) bool { return !config.MustIsolate }

// Check implements steps.Runtime.
func (Host) Check() error { return nil }

// Open implements steps.Runtime.
func (Host) Open(x *steps.Execution, config steps.SessionConfig) (steps.Session, error) {
	s := newSession(x, config)
	if config.PrivateHome {
		// The sandbox's home and environment are used, but nothing is confined.
		policy := policyOf(x, config)
		policy.IsUnconfined = true
		if _, err := s.prepareSandbox(x, config, policy); err != nil {
			return nil, err
		}
		return s, nil
	}
	s.env = config.Tools.Apply(slices.Concat(x.Inherited, x.Workspace.HostVariables(), config.Variables))
	if config.NeedsScratch {
		if err := os.Mkdir(x.Files.Scratch(), home.Private); err != nil {
			return nil, err
		}
		s.cleanUp = scratchRemover(x, config)
	}
	return s, nil
}

// Reap implements steps.Runtime.
func (Host) Reap(_ context.Context, _ steps.Machine, ids ...steps.StepID) error {
	return endMarked(ids)
}

func endMarked(ids []steps.StepID) error {
	marks := make([]proc.Mark, len(ids))
	for i, id := range ids {
		marks[i] = id.Mark()
	}
	return proc.End(marks...)
}

// session starts local processes.
type session struct {
	// workspace is nil for a probe.
	workspace *workspace.Workspace
	info      steps.SessionInfo
	dir       string
	env       []string
	mark      proc.Mark
	// scriptFile takes a script that cannot be passed as an argument.
	scriptFile string
	// confinement is nil on the host.
	confinement *confinement
	// cleanUp is nil if there is nothing to remove.
	cleanUp func()
}

func newSession(x *steps.Execution, config steps.SessionConfig) *session {
	return &session{
		info:       steps.SessionInfo{OutputFile: x.Files.Output()},
		workspace:  x.Workspace,
		dir:        cmp.Or(config.Dir, x.Workspace.Dir),
		mark:       x.StepID.Mark(),
		scriptFile: x.Files.Script(),
	}
}

// OpenProbe opens a session on the host that belongs to no run. Its processes start in dir, with a home folder of their own.
// The caller removes dir.
func OpenProbe(dir string, inherited []string) (steps.Session, error) {
	policy := sandbox.Policy{Workspace: dir, Dir: dir, Scratch: filepath.Join(dir, "own"), IsUnconfined: true}
	prepared, err := sandbox.New(policy, inherited)
	if err != nil {
		return nil, err
	}
	return &session{info: steps.SessionInfo{Home: prepared.Home}, dir: dir, env: prepared.Env, mark: proc.MarkOf(dir, 0)}, nil
}

func (s *session) Info() steps.SessionInfo { return s.info }

func (s *session) Close() {
	if s.confinement != nil {
		s.confinement.close()
	}
	if s.cleanUp != nil {
		s.cleanUp()
	}
}

// prepareSandbox makes the step's scratch folder, and gives the session the sandbox's home and environment.
func (s *session) prepareSandbox(x *steps.Execution, config steps.SessionConfig, policy sandbox.Policy) (*sandbox.Sandbox, error) {
	s.cleanUp = scratchRemover(x, config)
	prepared, err := sandbox.New(policy, x.Inherited, config.Variables...)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.env = config.Tools.Apply(prepared.Env)
	s.info.Home = prepared.Home
	return prepared, nil
}

func scratchRemover(x *steps.Execution, config steps.SessionConfig) func() {
	if config.NeedsScratch {
		return func() { _ = sandbox.RemoveAll(x.Files.Scratch()) } // What is left is removed with the run's logs.
	}
	return func() { x.Discard(x.Files.Scratch()) }
}
