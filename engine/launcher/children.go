package launcher

import (
	"errors"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"sluice/engine/proc"
	"sluice/engine/sandbox/enter"
)

// A shell exits with these codes when it cannot run a command.
const (
	exitCannotStart = 126
	exitNotFound    = 127
)

// everyProcess is what kill takes for all the processes that the caller can see, but for itself.
const everyProcess = -1

// children holds the commands that a launcher has started. Each leads a process group.
type children struct {
	lock sync.Mutex
	// waiting holds where to send the status of each command that has not ended.
	waiting map[int]chan syscall.WaitStatus
	// groups lists the process groups that may still have members.
	groups   []int
	isEnding bool
}

func newChildren() *children {
	c := &children{waiting: map[int]chan syscall.WaitStatus{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	// Only the closing of its socket ends a launcher. Otherwise a command's "kill 1" would take the result away.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		for range ended {
			c.reap()
		}
	}()
	return c
}

// reap collects every process that has ended. As a container's first process, the launcher inherits all orphans.
func (c *children) reap() {
	c.lock.Lock()
	defer c.lock.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil) // Its only error here is that there are no children.
		if pid <= 0 {
			break
		}
		if waiter, isWaitedFor := c.waiting[pid]; isWaitedFor {
			waiter <- status
			delete(c.waiting, pid)
		}
	}
	// The number of an empty group may be given to another process.
	c.groups = slices.DeleteFunc(c.groups, func(group int) bool { return !isAlive(-group) })
}

func isAlive(target int) bool { return !errors.Is(syscall.Kill(target, 0), syscall.ESRCH) }

func notStarted(code int, problem string) Exit {
	return Exit{Status: syscall.WaitStatus(code << 8), Problem: problem}
}

// run starts a command with the given input, output and errors, and waits for it.
func (c *children) run(command Command, files []*os.File) Exit {
	command.Env = withOwnEnvironment(command.Env)
	args := command.Args
	program, err := proc.LookPath(args[0], command.Dir, command.Env)
	if err != nil && command.Fallback != nil {
		args = command.Fallback
		program, err = proc.LookPath(args[0], command.Dir, command.Env)
	}
	if err != nil {
		return notStarted(exitNotFound, err.Error())
	}
	if !command.StartBy.IsZero() && !time.Now().Before(command.StartBy) {
		return notStarted(enter.TooLate, "its time to start had passed")
	}
	attributes := &syscall.ProcAttr{Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: command.HasTerminal}}
	for _, file := range files {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	ended, err := c.start(program, args, attributes)
	if err != nil {
		return notStarted(exitCannotStart, "could not start: "+err.Error())
	}
	// The command's pipes must close when the command closes them.
	closeAll(files)
	return Exit{Status: <-ended}
}

// withOwnEnvironment adds variables to the launcher's, which in a container are the image's. Each name is left only once.
func withOwnEnvironment(added []string) (env []string) {
	variables := proc.Variables(slices.Concat(os.Environ(), added))
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

func (c *children) start(program string, args []string, attributes *syscall.ProcAttr) (<-chan syscall.WaitStatus, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.isEnding {
		return nil, ErrGone
	}
	pid, err := syscall.ForkExec(program, args, attributes)
	if err != nil {
		return nil, &os.PathError{Op: "exec", Path: program, Err: err}
	}
	ended := make(chan syscall.WaitStatus, 1)
	c.waiting[pid] = ended
	c.groups = append(c.groups, pid)
	return ended, nil
}

// end signals the commands, gives them some time to end, and kills what is left.
func (c *children) end(first syscall.Signal, grace time.Duration) {
	c.lock.Lock()
	c.isEnding = true
	var targets []int
	for _, group := range c.groups {
		targets = append(targets, -group)
	}
	c.lock.Unlock()
	// In a container, every other process descends from a command.
	if os.Getpid() == 1 {
		targets = []int{everyProcess}
	}
	targets = signalAndWait(targets, first, grace)
	signalAndWait(targets, syscall.SIGKILL, grace)
}

// signalAndWait returns the targets that are still alive after a time.
func signalAndWait(targets []int, sent syscall.Signal, within time.Duration) []int {
	for _, target := range targets {
		_ = syscall.Kill(target, sent) // What is gone needs no signal.
	}
	deadline := time.Now().Add(within)
	for {
		targets = slices.DeleteFunc(targets, func(target int) bool { return !isAlive(target) })
		if len(targets) == 0 || time.Now().After(deadline) {
			return targets
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// forbidCoreFiles keeps a command that is ended with SIGQUIT from leaving a core file in the workspace.
func forbidCoreFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_CORE, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	limit.Cur = 0
	return os.NewSyscallError("setrlimit", syscall.Setrlimit(syscall.RLIMIT_CORE, &limit))
}
