package steps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/engine/blobstore"
	"sluice/engine/capacity"
	"sluice/engine/containers"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/sandbox"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/templates"
)

// Env is what the steps of one run work with.
type Env struct {
	Registry *Registry
	Origin   *flow.Origin
	Version  *pin.Version
	Home     home.Dir
	// Workspace is not safe for concurrent use. Only setup and a merge have it to themselves, and may change it.
	Workspace *workspace.Workspace
	// Environ is Sluice's own environment.
	Environ []string
	// Inherited is the part of Environ that steps get.
	Inherited []string
	// Secrets holds the values of the project's secrets.
	Secrets map[string]string
	// Fetched takes the values that the commands of secrets give. It is nil if the project has no such secret.
	Fetched *secrets.Fetched
	// Masker knows the secrets and the agents' keys.
	Masker *secrets.Masker
	// Addresses replaces the placeholders of the callbacks that the step is given. It is nil if there are none.
	Addresses *strings.Replacer
	// ClosedPort is a TCP port that an isolated step may not connect to, or 0.
	ClosedPort int
	// WritablePaths lists what any isolated step of the run may write outside the workspace.
	WritablePaths []string
	// LacksHostAccess reports whether every process must be sandboxed, whatever the project's files say. It may be nil.
	LacksHostAccess func() bool

	// Echo, if it is set, gets a copy of what is written to the log of a step. Services' logs are not copied.
	Echo io.Writer
	// Images and Services are the driver's.
	Images   *containers.Cache
	Services Services
	// Enclosing holds the Env of each run in which one of the step's refills takes place, by the refill's depth.
	Enclosing map[int]Env
	// SetupTools holds the versions of the tools that setup gets, by name. SetupProblem says why those could not be worked out.
	SetupTools   map[string]string
	SetupProblem error

	// Store holds the merge queue and the event logs.
	Store *store.Store
	// Lease is the driver's. Its fence tells this driver's steps from those of a driver that was lost.
	Lease store.Lease
	// Blobs takes logs and artifacts to other machines. It is nil on SQLite.
	Blobs *blobstore.Files
	// Permit is set in a run that another machine could take over. See Spec.Permit.
	Permit func(context.Context) (time.Time, error)
	// Committed is set if the step was launched before its start was committed. The channel is closed after that commit.
	Committed <-chan struct{}
	// Queue is the machine's. The driver has waited in it for every step but those that a merge repeats.
	Queue   *capacity.Queue
	Reusing Reusing
	// Tidying counts the removals that go on after their step has ended.
	Tidying *sync.WaitGroup
	// WaitsForRoom is set if a full disk holds a log up. Otherwise a full disk stops the run.
	WaitsForRoom bool
}

// WritablePaths lists what the sandboxes of a version's nodes may write outside the workspace.
func WritablePaths(version *pin.Version) (paths []string) {
	for n := range version.Nodes() {
		if n.Sandbox == nil {
			continue
		}
		for _, name := range n.Sandbox.Write {
			if templates.IsOutside(name) && !slices.Contains(paths, name) {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// OpenProjectDir opens the project's folder in the workspace. It fails if a step has replaced the folder with a link that leads out.
func (e *Env) OpenProjectDir() (*os.Root, error) {
	top, err := os.OpenRoot(e.Workspace.Root())
	if err != nil {
		return nil, err
	}
	if e.Origin.Workspace.Kind == templates.NoWorkspace {
		return top, nil
	}
	defer top.Close()
	return top.OpenRoot(path.Clean(e.Origin.Workspace.Prefix))
}

// Secret returns the value of one of the project's secrets. Its error says how to store one that is missing.
func (e *Env) Secret(name string) (string, error) {
	if e.Secrets[name] == "" {
		return "", fmt.Errorf("the secret %s has no value; sluice secrets set %[1]s stores one", name)
	}
	return e.Secrets[name], nil
}

// WithAddresses returns the variables or the arguments of a process, with the addresses of callbacks in them.
func (e *Env) WithAddresses(texts []string) []string {
	if e.Addresses == nil {
		return texts
	}
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = e.Addresses.Replace(text)
	}
	return texts
}

// BaseVariables returns the variables that every process of the run gets, on top of those that it inherits.
func (e *Env) BaseVariables() []string {
	return []string{"PWD=" + e.Workspace.Dir, "SLUICE_RUN=" + e.Origin.WorkflowRun()}
}

// Discard removes a folder without making the next step wait.
// The folder is renamed first, since a merge makes several under one name.
func (e *Env) Discard(dir string) {
	renamed := dir + rand.Text()[:8]
	if err := os.Rename(dir, renamed); err != nil {
		return
	}
	e.Tidying.Go(func() {
		_ = CatchPanic(func() error { return sandbox.RemoveAll(renamed) }) // What is left is removed with the run's logs.
	})
}

// RemoveTemporaryFiles removes what an attempt that lost its driver left behind. Those files can hold keys.
func RemoveTemporaryFiles(files home.Step) error {
	problems := []error{os.RemoveAll(files.Output())}
	for _, dir := range []string{files.Scratch(), files.Rebuilt(), files.Fetching()} {
		problems = append(problems, sandbox.RemoveAll(dir))
	}
	return errors.Join(problems...)
}
