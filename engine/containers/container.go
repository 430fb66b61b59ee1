package containers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/engine/home"
	"sluice/engine/launcher"
	"sluice/engine/proc"
)

const (
	// removeTime is how long the engine may take to remove a container.
	removeTime = time.Minute
	// exitTime is how long a launcher has to exit, on top of the time that it gives its commands.
	exitTime = 2 * time.Second
)

// Container is a running container, whose first process is a launcher.
type Container struct {
	*launcher.Client

	engine Engine
	// dir holds the launcher's socket and the path of the engine. It exists for as long as the container may.
	dir   string
	grace time.Duration
	// ended is closed once the engine's run command has ended. problem then says why, if it failed.
	ended      chan struct{}
	problem    error
	complaints complaints
}

// The files in a container's folder.
const (
	engineFile = "engine"
	socketFile = "socket"
)

// name returns what the engine calls the container, which is the end of its folder's name.
func (c *Container) name() string { return strings.TrimPrefix(filepath.Ext(c.dir), ".") }

// Start starts a container for a step, and returns once its launcher has connected. The caller stops and removes it.
func (e Engine) Start(ctx context.Context, files home.Step, spec Spec, options launcher.Options) (*Container, error) {
	dir := files.Container(strings.ToLower(rand.Text()[:16]))
	c := &Container{engine: e, dir: dir, grace: options.Grace, ended: make(chan struct{})}
	if err := os.Mkdir(dir, home.Private); err != nil {
		return nil, err
	}
	listener, err := c.prepareFolder()
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	defer listener.Close()
	if err := c.run(ctx, spec, options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := c.accept(ctx, listener); err != nil {
		// A container that is still starting then finds no socket, and exits.
		_ = listener.Close()
		_ = c.Remove() // The failure to start says more.
		return nil, err
	}
	return c, nil
}

// prepareFolder records which engine has the container, for Reap, and opens the launcher's socket.
func (c *Container) prepareFolder() (*net.UnixListener, error) {
	if err := os.WriteFile(filepath.Join(c.dir, engineFile), []byte(c.engine.Program), 0o600); err != nil {
		return nil, err
	}
	folder, err := os.Open(c.dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	// The path of a socket may be only 107 bytes long, so it is named from the open folder.
	shortPath := fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketFile)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: shortPath})
	if err != nil {
		return nil, fmt.Errorf("opening the container's socket: %w", err)
	}
	listener.SetUnlinkOnClose(false)
	// An image may run as any user. On the machine, the folder keeps other users out.
	if err := os.Chmod(shortPath, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// run starts the engine's run command. That carries no mark and outlives Sluice, so that it can still remove the container.
func (c *Container) run(ctx context.Context, spec Spec, options launcher.Options) error {
	program, mounts, err := launcherProgram()
	if err != nil {
		return err
	}
	options.Socket = ownDir + "/" + socketFile
	socket := Mount{Source: filepath.Join(c.dir, socketFile), Target: options.Socket, IsReadOnly: true}
	spec.Mounts = slices.Concat(spec.Mounts, mounts, []Mount{socket})
	runOptions, err := c.engine.runOptions(ctx, spec)
	if err != nil {
		return err
	}
	args := slices.Concat(
		[]string{"run", "--name=" + c.name(), "--entrypoint=" + program[0]}, runOptions,
		[]string{spec.Image.ID}, program[1:], options.Args(),
	)
	cmd := c.engine.command(context.WithoutCancel(ctx), args...)
	cmd.Stderr = &c.complaints
	if err := proc.Start(cmd, proc.NoMark); err != nil {
		return err
	}
	go func() {
		defer close(c.ended)
		err := cmd.Wait()
		c.problem = c.engine.explain(err, c.complaints.String())
	}()
	return nil
}

// Warnings returns what the engine has said so far, such as that it ignores a limit on this machine.
func (c *Container) Warnings() string { return c.complaints.String() }

// complaints keeps the start of what an engine prints. It is safe for concurrent use.
type complaints struct {
	lock sync.Mutex
	text strings.Builder
}

func (c *complaints) Write(data []byte) (int, error) {
	const longest = 64 << 10
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.text.Len() < longest {
		c.text.Write(data)
	}
	return len(data), nil
}

func (c *complaints) String() string {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.text.String()
}

// accept takes the first connection, which is the launcher's: nothing else runs in the container yet.
func (c *Container) accept(ctx context.Context, listener *net.UnixListener) error {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-c.ended:
		case <-waiting.Done():
		}
		_ = listener.Close() // This ends the wait below.
	}()
	socket, err := listener.AcceptUnix()
	if err == nil {
		c.Client = launcher.NewClient(socket)
		return nil
	}
	select {
	case <-c.ended:
		return fmt.Errorf("the container did not start: %w", cmp.Or(c.problem, launcher.ErrGone))
	default:
		return fmt.Errorf("waiting for the container: %w", cmp.Or(ctx.Err(), err))
	}
}

// Stop ends every process in the container, and returns once they are dead.
func (c *Container) Stop() error {
	if c.Close(c.grace + exitTime) {
		return nil
	}
	return c.engine.remove(c.name())
}

// Remove waits until the engine has removed a container that was stopped, and deletes the container's folder.
func (c *Container) Remove() error {
	hasRemovedItself := false
	select {
	case <-c.ended:
		hasRemovedItself = c.problem == nil
	case <-time.After(c.grace + exitTime):
	}
	if !hasRemovedItself {
		if err := c.engine.remove(c.name()); err != nil {
			return err
		}
	}
	return os.RemoveAll(c.dir)
}

var errNoAnswer = errors.New("the engine does not answer")

// remove kills and removes a container. One that does not exist is no error.
func (e Engine) remove(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTime)
	defer cancel()
	// Podman would ask the container to stop first, and wait ten seconds for that.
	_, _ = e.ask(ctx, "kill", "--", name) // A container that has ended needs no signal.
	_, removeErr := e.ask(ctx, "rm", "--force", "--volumes", "--", name)
	if removeErr == nil {
		return nil
	}
	// The engine may be removing it already. It is enough that it no longer runs.
	running, err := e.ask(ctx, "ps", "--quiet", "--filter", "name="+name)
	if err != nil {
		return fmt.Errorf("removing the container %s: %w: %w", name, errNoAnswer, err)
	}
	if len(bytes.TrimSpace(running)) > 0 {
		return fmt.Errorf("removing the container %s: %w", name, removeErr)
	}
	return nil
}

// Reap removes the containers that a step has left. It starts no engine for a step that had none.
func Reap(files home.Step, environ []string) error {
	for _, dir := range files.Containers() {
		c := &Container{dir: dir}
		// A container is started only after this file has been written.
		program, _ := os.ReadFile(filepath.Join(dir, engineFile))
		if len(program) > 0 {
			// The launcher has ended the container by itself. So an engine that is down, as after a restart, need not hold up the run.
			err := engineAt(string(program), environ).remove(c.name())
			if err != nil && !errors.Is(err, errNoAnswer) {
				return err
			}
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return nil
}
