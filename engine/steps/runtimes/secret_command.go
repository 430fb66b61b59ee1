package runtimes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/sandbox/egress"
	"sluice/engine/steps"
)

// OpenSecretCommand opens the session in which a secret's command works for a step. It starts in an empty folder, which Close removes.
// It has no more reach than the project: without host access it is sandboxed, and sees nothing that a step has written.
func OpenSecretCommand(x *steps.Execution, tools steps.Toolset, variables []string) (steps.Session, error) {
	own := x.Files.Fetching()
	s := &session{dir: filepath.Join(own, "empty"), mark: x.StepID.Mark()}
	if err := os.MkdirAll(s.dir, home.Private); err != nil {
		return nil, fmt.Errorf("making its folder: %w", err)
	}
	s.cleanUp = func() { _ = sandbox.RemoveAll(own) } // What is left is removed with the run's logs.
	s.scriptFile = filepath.Join(own, "script")
	variables = append(slices.Clip(variables), "PWD="+s.dir)
	if x.LacksHostAccess == nil || !x.LacksHostAccess() {
		s.env = tools.Apply(slices.Concat(x.Inherited, variables))
		return s, nil
	}
	if err := s.confineSecretCommand(x, tools, variables); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) confineSecretCommand(x *steps.Execution, tools steps.Toolset, variables []string) error {
	if err := sandbox.Check(false); err != nil {
		return fmt.Errorf("the project has no host access, and this machine has no sandbox: %w", err)
	}
	own := x.Files.Fetching()
	policy := sandbox.Policy{
		Workspace:  s.dir,
		Dir:        s.dir,
		Scratch:    filepath.Join(own, "scratch"),
		State:      string(x.Home),
		Pools:      x.Home.Pools(),
		Layer:      sandbox.Layer{Dir: filepath.Join(own, "layer"), Run: x.Origin.ID, Writer: sandbox.Agent},
		Caches:     x.Home.Caches(),
		Checkout:   x.Home.Folder(x.Origin.Project),
		Provided:   tools.Dirs,
		Network:    sandbox.HostNetwork,
		ClosedPort: x.ClosedPort,
	}
	// This leaves out what inherit_env names.
	box, err := sandbox.New(policy, proc.Inherit(x.Environ, nil), variables...)
	if err != nil {
		return err
	}
	s.env = tools.Apply(box.Env)
	s.scriptFile = filepath.Join(policy.Scratch, "script")
	s.confinement = &confinement{x: x, box: box, proxy: egress.New(egress.Config{}), why: "the project has no host access"}
	return nil
}
