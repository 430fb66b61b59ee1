package agents

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"sluice/lazy"
)

// cliAdapter is what sets one coding agent's command line apart from the others.
type cliAdapter struct {
	// support is what it offers, given that the output of help names all of flags.
	support     Support
	help, flags []string
	howToSignIn string
	// signIn picks what it needs of the user's environment and state, and confine sets what it may do.
	signIn  func(*setup)
	confine func(*setup, job) error
	// connect lets it reach its model from the sandbox, and hides its keys.
	connect func(*connection)
	// start returns its arguments and standard input.
	start func(*setup, job) (arguments []string, stdin string)
	// read takes a line of standard output. The rest are optional.
	read        func(*turn, []byte)
	readStderr  func(*turn, string)
	readRecords func(t *turn, home string)
	explainExit func(*turn, int)
}

// job is one call, with where and how it is made.
type job struct {
	Settings
	Env
	Call
}

// anyCommand says that the agent's shell is not limited at all.
func (c Call) anyCommand() bool { return c.Commands == nil && !c.ReadOnly }

// refuseRepositoryCode is for code in the repository that a CLI would run with no way to turn it off, if path names any.
// It is let through only where it gains nothing that the role lacks.
func (j job) refuseRepositoryCode(runtime, path string) error {
	if path == "" || j.Commands == nil && (!j.ReadOnly || j.Sandboxed) {
		return nil
	}
	name, _ := filepath.Rel(j.Dir, path)
	return fmt.Errorf("%s would run what %s holds, whatever this role may do: remove that, or choose another runtime", runtime, name)
}

// prepare fills the site's home. The caller ends with keepRefreshed.
func (d cliAdapter) prepare(job job) (*setup, error) {
	setup := d.setup(job.Environ, job.Settings)
	if err := d.confine(setup, job); err != nil {
		return nil, err
	}
	if job.Gateway != nil {
		d.connect(&connection{setup: setup, gateway: job.Gateway})
		if exposed := setup.exposed(); len(exposed) > 0 {
			(&progress{call: job.Call}).notice("The agent's commands can read " + strings.Join(exposed, " and ") +
				". Sluice cannot keep this kind of sign-in outside the sandbox, as it does an API key.")
		}
	}
	return setup, setup.install(job.Home)
}

func (d cliAdapter) setup(environ []string, settings Settings) *setup {
	setup := newSetup(environ, settings)
	d.signIn(setup)
	return setup
}

// cli is a coding agent that takes a prompt on standard input and prints events as lines of JSON.
type cli struct {
	Settings
	cliAdapter
}

func (c cli) Program() string { return c.commandLine()[0] }

func (c cli) commandLine(arguments ...string) []string {
	if len(c.Command) == 0 {
		return append([]string{c.Runtime}, arguments...)
	}
	return slices.Concat(c.Command, arguments)
}

func (c cli) Credentials(environ []string) []string { return c.setup(environ, c.Settings).secrets() }

const probeTimeout = time.Minute

var versionNumber = lazy.Regexp(`\d+\.\d+[\w.+-]*`)

func (c cli) Discover(ctx context.Context, site Env) (Support, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	setup := c.setup(site.Environ, c.Settings)
	if setup.err != nil {
		return Support{}, setup.err
	}
	probe := func(arguments ...string) (string, error) {
		var stdout, stderr capped
		line := c.commandLine(arguments...)
		code, err := site.Exec(ctx, Process{
			Args:   line,
			Env:    setup.switchesIn(site.Home),
			Stdin:  strings.NewReader(""),
			Stdout: &stdout,
			Stderr: &stderr,
		})
		switch {
		case ctx.Err() != nil:
			return "", fmt.Errorf("%s did not finish: %w", strings.Join(line, " "), ctx.Err())
		case err != nil:
			return "", fmt.Errorf("%s could not start (%w): install it, or give its path as the role's command", c.Program(), err)
		case code != 0:
			return "", fmt.Errorf("%s failed (%s): install it again", strings.Join(line, " "), exitText(code, oneLine(stderr.text())))
		}
		return stdout.text() + "\n" + stderr.text(), nil
	}
	version, err := probe("--version")
	if err != nil {
		return Support{}, err
	}
	support := c.support
	support.Version = versionNumber().FindString(version)
	support.SignIn = setup.signsInWith()
	help, err := probe(c.help...)
	if err != nil {
		return Support{}, err
	}
	listed := regexp.MustCompile(`--[\w-]+`).FindAllString(help, -1)
	missing := slices.DeleteFunc(slices.Clone(c.flags), func(flag string) bool { return slices.Contains(listed, flag) })
	if len(missing) > 0 {
		installed := cmp.Or(support.Version, "as installed")
		return support, fmt.Errorf("%s %s has no %s: update it", c.Runtime, installed, strings.Join(missing, ", "))
	}
	return support, nil
}

func (c cli) Run(ctx context.Context, site Env, call Call) Result {
	job := job{c.Settings, site, call}
	setup, err := c.prepare(job)
	if err != nil {
		return Result{FailureClass: FailureOther, Reason: err.Error()}
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	turn := newTurn(call, setup.model, stop)
	defer turn.stopper.Stop()
	defer setup.keepRefreshed(site.Home, &turn.progress)
	stdout := turn.stream(maxEvent, func(line []byte) { c.read(turn, line) })
	stderr := turn.stream(maxAnswer, func(line []byte) { c.handleStderr(turn, string(line)) })
	arguments, stdin := c.start(setup, job)
	code, err := site.Exec(running, Process{
		Args:   c.commandLine(arguments...),
		Env:    setup.env(site.Home),
		Stdin:  strings.NewReader(stdin),
		Stdout: stdout,
		Stderr: stderr,
	})
	stoppedHere := running.Err() != nil && ctx.Err() == nil
	stdout.flush()
	stderr.flush()
	turn.endMessage()
	if c.readRecords != nil {
		c.readRecords(turn, site.Home)
	}

	var result Result
	switch {
	case err == nil:
		if c.explainExit != nil {
			c.explainExit(turn, code)
		}
		result = turn.result(c.Runtime, c.howToSignIn, code)
		result.ExitCode = &code
	case stoppedHere:
		result = turn.result(c.Runtime, c.howToSignIn, 0)
	default:
		result = interrupted(ctx, c.Runtime, err)
	}
	result.Usage = turn.usage
	return result
}
