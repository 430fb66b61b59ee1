package runtimes

import (
	"path/filepath"
	"slices"

	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/sandbox/egress"
	"sluice/engine/steps"
	"sluice/engine/toolchains"
)

// OpenInstaller opens the session in which a tool installer works for a step. It has no more reach than the project:
// without host access, it is sandboxed, and can write only the folder that it installs into.
func OpenInstaller(x *steps.Execution, command toolchains.Command) (steps.Session, error) {
	s := &session{dir: command.Dir, env: command.Env, mark: x.StepID.Mark()}
	if x.LacksHostAccess == nil || !x.LacksHostAccess() {
		return s, nil
	}
	if err := sandbox.Check(false); err != nil {
		return nil, err
	}
	scratch := x.Files.Scratch()
	policy := sandbox.Policy{
		Workspace:  command.Dir,
		Dir:        command.Dir,
		Scratch:    scratch,
		State:      string(x.Home),
		Pools:      x.Home.Pools(),
		Layer:      sandbox.Layer{Dir: filepath.Join(command.Dir, "layer"), Run: x.Origin.ID, Writer: sandbox.Agent},
		Caches:     x.Home.Caches(),
		Checkout:   x.Home.Folder(x.Origin.Project),
		Programs:   command.Args[:1],
		Network:    sandbox.HostNetwork,
		ClosedPort: x.ClosedPort,
	}
	// The step's own sandbox needs the scratch folder next, so it is removed at once.
	s.cleanUp = func() { _ = sandbox.RemoveAll(scratch) }
	box, err := sandbox.New(policy, proc.Inherit(x.Environ, nil))
	if err != nil {
		s.Close()
		return nil, err
	}
	s.env = slices.Concat(command.Env, []string{"TMPDIR=" + proc.Variables(box.Env)["TMPDIR"]})
	s.confinement = &confinement{x: x, box: box, proxy: egress.New(egress.Config{}), why: "the project has no host access"}
	return s, nil
}
