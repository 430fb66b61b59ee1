// Package runtimes holds the places where a step's processes run: the host, and the sandbox.
//
// Both start a local process that carries its step's mark (see package proc), so Reap finds it with no stored process id.
// They differ in the files and the environment that the process gets, and in whether it is confined.
package runtimes

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/engine/workspace"
	"sluice/templates"
)

// Host runs processes with all that the user has.
type Host struct{}

// Accepts implements steps.Runtime.
func (Host) Accepts(config steps.SessionConfig) bool { return !config.MustIsolate }

// Check implements steps.Runtime.
func (Host) Check() error { return nil }

// Open implements steps.Runtime.
func (Host) Open(x *steps.Execution, config steps.SessionConfig) (steps.Session, error) {
	s := newSession(x)
	if config.PrivateHome {
		// The sandbox's home and environment are used, but nothing is confined.
		if _, err := s.prepareSandbox(x, config); err != nil {
			return nil, err
		}
		return s, nil
	}
	s.env = slices.Concat(x.Inherited, x.Workspace.HostVariables(), config.Variables)
	if config.NeedsScratch {
		if err := os.Mkdir(x.Files.Scratch(), home.Private); err != nil {
			return nil, err
		}
		s.cleanUp = scratchRemover(x, config)
	}
	return s, nil
}

// Reap implements steps.Runtime.
func (Host) Reap(_ context.Context, ids ...steps.StepID) error { return endMarked(ids) }

// Sandbox confines processes to their workspace and to what their node names. See package sandbox.
type Sandbox struct{}

// Accepts implements steps.Runtime.
func (Sandbox) Accepts(config steps.SessionConfig) bool { return config.MustIsolate }

// Check implements steps.Runtime.
func (Sandbox) Check() error { return sandbox.Check(false) }

// Open implements steps.Runtime.
func (Sandbox) Open(x *steps.Execution, config steps.SessionConfig) (steps.Session, error) {
	s := newSession(x)
	confinement, err := s.prepareSandbox(x, config)
	if err != nil {
		return nil, err
	}
	s.confinement = confinement
	// The rest of Sluice's state is closed to the step.
	s.scriptFile = filepath.Join(x.Files.Scratch(), "script")
	s.info.OutputFile = filepath.Join(x.Files.Scratch(), "output")
	return s, nil
}

// Reap implements steps.Runtime.
func (Sandbox) Reap(_ context.Context, ids ...steps.StepID) error { return endMarked(ids) }

func endMarked(ids []steps.StepID) error {
	marks := make([]proc.Mark, len(ids))
	for i, id := range ids {
		marks[i] = proc.MarkOf(id.Run, id.Number)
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
	confinement *sandbox.Sandbox
	// cleanUp is nil if there is nothing to remove.
	cleanUp func()
}

func newSession(x *steps.Execution) *session {
	return &session{
		info:       steps.SessionInfo{OutputFile: x.Files.Output()},
		workspace:  x.Workspace,
		dir:        x.Workspace.Dir,
		mark:       proc.MarkOf(x.StepID.Run, x.StepID.Number),
		scriptFile: x.Files.Script(),
	}
}

// OpenProbe opens a session on the host that belongs to no run. Its processes start in dir, with a home folder of their own.
// The caller removes dir.
func OpenProbe(dir string, inherited []string) (steps.Session, error) {
	policy := sandbox.Policy{Workspace: dir, Dir: dir, Scratch: filepath.Join(dir, "own"), Caches: filepath.Join(dir, "caches")}
	prepared, err := sandbox.New(policy, inherited)
	if err != nil {
		return nil, err
	}
	return &session{info: steps.SessionInfo{Home: prepared.Home}, dir: dir, env: prepared.Env, mark: proc.MarkOf(dir, 0)}, nil
}

func (s *session) Info() steps.SessionInfo { return s.info }

func (s *session) Close() {
	if s.cleanUp != nil {
		s.cleanUp()
	}
}

// prepareSandbox makes the step's scratch folder, and gives the session the sandbox's home and environment.
func (s *session) prepareSandbox(x *steps.Execution, config steps.SessionConfig) (*sandbox.Sandbox, error) {
	s.cleanUp = scratchRemover(x, config)
	prepared, err := sandbox.New(policyOf(x, config), x.Inherited, config.Variables...)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.env = prepared.Env
	s.info.Home = prepared.Home
	return prepared, nil
}

func scratchRemover(x *steps.Execution, config steps.SessionConfig) func() {
	if config.NeedsScratch {
		return func() { _ = sandbox.RemoveAll(x.Files.Scratch()) } // What is left is removed with the run's logs.
	}
	return func() { x.Discard(x.Files.Scratch()) }
}

func policyOf(x *steps.Execution, config steps.SessionConfig) sandbox.Policy {
	var checkout git.Repo
	if source := x.Workspace.Repository().Source; source != nil {
		checkout = *source
	}
	policy := sandbox.Policy{
		Workspace:  x.Workspace.Root(),
		Dir:        x.Workspace.Dir,
		Scratch:    x.Files.Scratch(),
		State:      string(x.Home),
		Caches:     x.Home.Caches(),
		Checkout:   cmp.Or(checkout.WorkTree, x.Home.Folder(x.Origin.Project)),
		ClosedPort: x.ClosedPort,
		Opened:     x.WritablePaths,
		ReadOnly:   config.ReadOnly,
	}
	// A worktree has a repository of its own.
	if x.Workspace.Kind == templates.InPlace {
		policy.GitDir = checkout.CommonDir
	}
	if config.Program != "" {
		// The inherited PATH is searched, since the node's own PATH must open nothing. Starting the program says if it is missing.
		program, _ := LookPath(config.Program, x.Workspace.Dir, x.Inherited)
		policy.Programs = append([]string{program}, config.ProgramFiles...)
	}
	if config.Node != nil && config.Node.Sandbox != nil {
		declared := config.Node.Sandbox
		policy.Read = declared.Read
		policy.Write = declared.Write
		policy.Offline = declared.Network != nil && !*declared.Network
	}
	return policy
}
