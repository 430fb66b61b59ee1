package runtimes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"sluice/engine/containers"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/launcher"
	"sluice/engine/proc"
	"sluice/engine/sandbox/egress"
	"sluice/engine/steps"
	"sluice/templates"
)

// Container runs processes in a container of the step's image. See package containers.
// If the step must be isolated, the container has the network that the sandbox would have had.
type Container struct{}

// Accepts implements steps.Runtime.
func (Container) Accepts(config steps.SessionConfig) bool { return config.Image != nil }

// Check implements steps.Runtime. A step has an image only once an engine has provided that.
func (Container) Check() error { return nil }

// Reap implements steps.Runtime.
func (Container) Reap(_ context.Context, machine steps.Machine, ids ...steps.StepID) error {
	var problems []error
	for _, id := range ids {
		problems = append(problems, containers.Reap(id.Files(machine.Home), machine.Environ))
	}
	return errors.Join(problems...)
}

// containerSession starts a container for each process.
type containerSession struct {
	x      *steps.Execution
	config steps.SessionConfig
	engine containers.Engine
	spec   containers.Spec
	// expected holds, by path, the parts of the workspace that are mounted one by one.
	expected map[string]os.FileInfo
	// proxy forwards the ports of services. With hasProxy, it is also the container's only way out.
	proxy    *egress.Proxy
	hasProxy bool
	info     steps.SessionInfo
	env      []string
	dir      string
}

// Open implements steps.Runtime.
func (Container) Open(x *steps.Execution, config steps.SessionConfig) (steps.Session, error) {
	engine, err := containers.Find(x.Environ)
	if err != nil {
		return nil, err
	}
	s := &containerSession{x: x, config: config, engine: engine, expected: map[string]os.FileInfo{}}
	s.spec = containers.Spec{Image: config.Image, CPU: config.Node.Resources.CPU, Memory: int64(config.Node.Resources.Memory)}
	if config.IsService {
		s.spec.KeepsImageUser = true
		s.dir = cmp.Or(config.Image.Dir, "/")
	} else if err := s.prepareFiles(); err != nil {
		return nil, err
	}
	s.env = append(s.env, config.Variables...)
	s.info.HasOwnNetwork = true
	s.prepareNetwork()
	return s, nil
}

// prepareFiles mounts the workspace, and a scratch folder for the step's home and its outputs. Both keep their paths.
func (s *containerSession) prepareFiles() error {
	x := s.x
	if err := s.mountWorkspace(); err != nil {
		return err
	}
	scratch := x.Files.Scratch()
	s.info = steps.SessionInfo{Home: filepath.Join(scratch, "home"), OutputFile: filepath.Join(scratch, "output")}
	if err := os.MkdirAll(s.info.Home, home.Private); err != nil {
		return err
	}
	s.spec.Mounts = append(s.spec.Mounts, containers.Mount{Source: scratch, Target: scratch})
	s.dir = cmp.Or(s.config.Dir, x.Workspace.Dir)
	// The variables that every other step inherits are about this machine's files.
	s.env = append(proc.Matching(x.Inherited, x.Version.Entry.Project.InheritEnv), "HOME="+s.info.Home)
	return nil
}

// prepareNetwork gives the container the engine's network only if nothing has to be kept from it, or it from others.
func (s *containerSession) prepareNetwork() {
	config := s.config
	declared := config.Node.Network()
	isOpen := !config.MustIsolate || declared.IsOpen || config.HasOpenNetwork
	mustClosePort := config.MustIsolate && s.x.ClosedPort != 0
	switch {
	case declared.IsClosed:
	case isOpen && !config.IsService && !mustClosePort:
		s.spec.HasNetwork = true
		s.env = slices.Concat(proc.Matching(s.x.Inherited, []string{"*_PROXY", "*_proxy"}), s.env)
	default:
		s.hasProxy = true
		javaOptions := proc.Variables(slices.Concat(config.Image.Env, s.env))["JAVA_TOOL_OPTIONS"]
		s.env = append(s.env, egress.Variables(javaOptions)...)
	}
	s.proxy = egress.New(egressConfig(s.x, config, s.hasProxy, isOpen))
}

func (s *containerSession) Info() steps.SessionInfo { return s.info }

func (s *containerSession) Close() {
	s.proxy.Close()
	s.x.Discard(s.x.Files.Scratch())
}

func (s *containerSession) startLauncher(ctx context.Context, options launcher.Options, log io.Writer) (*Launcher, error) {
	container, err := s.engine.Start(ctx, s.x.Files, s.spec, options)
	if err != nil {
		return nil, err
	}
	// Some engines go on without a limit that they cannot keep, and only say so.
	if s.spec.CPU > 0 || s.spec.Memory > 0 {
		fmt.Fprint(log, container.Warnings())
	}
	stop := sync.OnceValue(func() error {
		if err := container.Stop(); err != nil {
			return err
		}
		// Nothing runs in it any more, so the next step need not wait for the engine.
		s.x.Tidying.Go(func() {
			_ = steps.CatchPanic(container.Remove) // What is left is an ended container.
		})
		return nil
	})
	if err := s.connect(container); err != nil {
		stopErr := stop()
		return nil, errors.Join(err, stopErr)
	}
	scriptFile := filepath.Join(s.x.Files.Scratch(), "script")
	return &Launcher{Client: container.Client, env: s.env, dir: s.dir, scriptFile: scriptFile, Stop: stop}, nil
}

// connect makes sure of a new container's mounts, and opens the ports of the proxy and of the services in it.
func (s *containerSession) connect(container *containers.Container) error {
	if err := s.verifyMounts(container); err != nil {
		return err
	}
	ports := s.proxy.ServicePorts()
	if s.hasProxy {
		ports = s.proxy.Ports()
	}
	for _, port := range ports {
		listener, err := container.Listen(port)
		if err != nil {
			return fmt.Errorf("in the container, %w", err)
		}
		s.proxy.Serve(listener)
	}
	return nil
}

func (s *containerSession) Start(ctx context.Context, spec steps.Spec) (steps.Handle, error) {
	l, err := s.startLauncher(ctx, launcher.Options{Signal: syscall.SIGTERM, Grace: proc.Grace}, s.x.Log)
	if err != nil && ctx.Err() != nil {
		return nil, steps.ErrStopped
	}
	if err != nil {
		return nil, &steps.StartError{Reason: err.Error(), ExitCode: exitCannotStart}
	}
	process, err := l.start(ctx, spec)
	if err != nil {
		stopErr := l.Stop()
		return nil, cmp.Or(stopErr, err)
	}
	return &containerProcess{launched: process, session: s}, nil
}

// containerProcess is the process of a step, whose container ends with it.
type containerProcess struct {
	*launched
	session *containerSession
}

func (p *containerProcess) Wait() (flow.Result, error) {
	result, err := p.launched.Wait()
	stopErr := p.Stop()
	s := p.session
	wasKilled := result.ExitCode != nil && *result.ExitCode == signalBase+int(syscall.SIGKILL)
	if memory := s.config.Node.Resources.Memory; wasKilled && memory > 0 {
		result.Reason = fmt.Sprintf("it was killed, as it is when it uses more than the %s that resources.memory allows", memory)
	}
	if s.config.MustIsolate {
		s.x.Sandbox.EndProcess(result.Outcome == templates.Success, whySandboxed(s.x, s.config))
	}
	return result, errors.Join(err, stopErr)
}
