package runtimes

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/agents"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/sandbox/egress"
	"sluice/engine/steps"
	"sluice/templates"
)

// Sandbox confines processes to their workspace and to what their node names. See packages sandbox and egress.
type Sandbox struct{}

// Accepts implements steps.Runtime.
func (Sandbox) Accepts(config steps.SessionConfig) bool { return config.MustIsolate }

// Check implements steps.Runtime.
func (Sandbox) Check() error { return sandbox.Check(false) }

// Open implements steps.Runtime.
func (Sandbox) Open(x *steps.Execution, config steps.SessionConfig) (steps.Session, error) {
	s := newSession(x, config)
	policy := policyOf(x, config)
	box, err := s.prepareSandbox(x, config, policy)
	if err != nil {
		return nil, err
	}
	c := &confinement{x: x, box: box, why: whySandboxed(x, config), keepsNothing: config.UsesLauncher}
	c.hasAllowList = box.HasOwnNetwork() && policy.Network == sandbox.OwnNetwork
	c.proxy = egress.New(egressConfig(x, config, c.hasAllowList, config.Node.Network().IsOpen || config.HasOpenNetwork))
	if c.hasAllowList {
		s.env = append(s.env, egress.Variables(proc.Variables(s.env)["JAVA_TOOL_OPTIONS"])...)
	}
	s.confinement = c
	s.info.Gateway = c
	s.info.HasOwnNetwork = box.HasOwnNetwork()
	// The rest of Sluice's state is closed to the step.
	s.scriptFile = filepath.Join(x.Files.Scratch(), "script")
	s.info.OutputFile = filepath.Join(x.Files.Scratch(), "output")
	return s, nil
}

// Reap implements steps.Runtime.
func (Sandbox) Reap(_ context.Context, _ steps.Machine, ids ...steps.StepID) error {
	return endMarked(ids)
}

// confinement is the sandbox of one session, and its way to the network.
type confinement struct {
	x     *steps.Execution
	box   *sandbox.Sandbox
	proxy *egress.Proxy
	// hasAllowList is set if all of the step's traffic goes through the proxy.
	hasAllowList bool
	// why says why the step is sandboxed.
	why string
	// hasEnded is set while the latest process has ended by itself.
	hasEnded bool
	// keepsNothing is set for a service or a shell, whose writes to the tool caches are discarded.
	keepsNothing bool
}

// egressConfig says what a step may reach. hasProxy says that all of its traffic goes through Sluice, and isOpen that any host is allowed.
func egressConfig(x *steps.Execution, config steps.SessionConfig, hasProxy, isOpen bool) egress.Config {
	settings := egress.Config{Environ: x.Inherited, ClosedPort: x.ClosedPort, Record: x.Sandbox.AddHost, Services: map[int]egress.Dialer{}}
	for _, service := range config.Services {
		settings.Services[service.Port] = service.Dial
	}
	if !hasProxy {
		return settings
	}
	settings.AllowsAll = isOpen
	settings.Known = egress.Registries(x.Inherited)
	for _, text := range slices.Concat(x.Version.Entry.Project.Network, config.Node.Network().Hosts) {
		host, _ := templates.ParseHost(text) // The files were checked when they were read.
		settings.Listed = append(settings.Listed, host)
	}
	return settings
}

// ports lists what Sluice listens on in the network of the next process.
func (c *confinement) ports() []int {
	if !c.hasAllowList {
		return c.proxy.ServicePorts()
	}
	return c.proxy.Ports()
}

// Allow implements agents.Gateway.
func (c *confinement) Allow(address string) { c.proxy.Allow(address) }

// Relay implements agents.Gateway.
func (c *confinement) Relay(baseURL string, hidden []agents.Key) (string, error) {
	var keys []egress.Key
	for _, key := range hidden {
		keys = append(keys, egress.Key(key))
	}
	// With a closed network, the step gets an address at which nothing listens.
	if c.box.HasOwnNetwork() {
		return c.proxy.Relay(baseURL, keys)
	}
	return c.proxy.RelayOnHost(baseURL, keys)
}

func (c *confinement) endProcess(result flow.Result, hasEnded bool) {
	c.hasEnded = hasEnded
	c.x.Sandbox.EndProcess(result.Outcome == templates.Success, c.why)
}

func (c *confinement) close() {
	c.proxy.Close()
	if err := c.box.Finish(c.hasEnded && !c.keepsNothing); err != nil {
		c.x.Logf("The layer over the tool caches could not be brought up to date: %v.", err)
	}
	c.x.Discard(c.box.OwnLayer())
}

// isAfterAgent reports whether an agent may have changed the code. Setup has no node that could say so.
// It is sandboxed only for that, for untrusted code, or for lack of host access.
func isAfterAgent(x *steps.Execution, config steps.SessionConfig) bool {
	return config.IsAfterAgent || config.Node == nil && !config.HasOpenNetwork && !x.Origin.Untrusted
}

func whySandboxed(x *steps.Execution, config steps.SessionConfig) string {
	switch {
	case config.HasOpenNetwork:
		return "the project has no host access"
	case config.Node != nil && config.Node.IsAgent():
		return "it is an agent"
	case x.Origin.Untrusted:
		return "its code is from outside the tracked branch"
	case isAfterAgent(x, config):
		return "it follows an agent"
	default:
		return "its node has a sandbox key"
	}
}

func policyOf(x *steps.Execution, config steps.SessionConfig) sandbox.Policy {
	var checkout git.Repo
	if source := x.Workspace.Repository().Source; source != nil {
		checkout = *source
	}
	policy := sandbox.Policy{
		Workspace:  x.Workspace.Root(),
		Dir:        x.Workspace.Dir,
		Start:      config.Dir,
		Scratch:    x.Files.Scratch(),
		State:      string(x.Home),
		Pools:      x.Home.Pools(),
		Layer:      sandbox.Layer{Dir: x.Workspace.ToolLayer(), Run: x.Origin.Workspace.Owner, Writer: writerOf(x, config)},
		Caches:     x.Home.Caches(),
		Checkout:   cmp.Or(checkout.WorkTree, x.Home.Folder(x.Origin.Project)),
		Network:    networkOf(config),
		ClosedPort: x.ClosedPort,
		Opened:     x.WritablePaths,
		Provided:   config.Tools.Dirs,
		ReadOnly:   config.ReadOnly,
	}
	// Any other workspace has a repository of its own.
	if x.Workspace.Kind == templates.InPlace {
		policy.GitDir = checkout.CommonDir
	}
	if config.UsesLauncher {
		binary, _ := os.Executable() // Starting the launcher says if it is missing.
		policy.Provided = append(slices.Clip(policy.Provided), binary)
	}
	if config.Program != "" {
		// The inherited PATH is searched, since the node's own PATH must open nothing. Starting the program says if it is missing.
		program, _ := proc.LookPath(config.Program, x.Workspace.Dir, x.Inherited)
		policy.Programs = append([]string{program}, config.ProgramFiles...)
	}
	if config.Node != nil && config.Node.Sandbox != nil {
		policy.Read = config.Node.Sandbox.Read
		policy.Write = config.Node.Sandbox.Write
	}
	return policy
}

func writerOf(x *steps.Execution, config steps.SessionConfig) sandbox.Writer {
	switch {
	case config.Node != nil && config.Node.IsAgent():
		return sandbox.Agent
	case isAfterAgent(x, config):
		return sandbox.AfterAgent
	default:
		return sandbox.Project
	}
}

func networkOf(config steps.SessionConfig) sandbox.Network {
	switch declared := config.Node.Network(); {
	case declared.IsClosed:
		return sandbox.NoNetwork
	case (declared.IsOpen || config.HasOpenNetwork) && !config.IsService:
		return sandbox.HostNetwork
	default:
		return sandbox.OwnNetwork
	}
}
