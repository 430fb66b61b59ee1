package reuse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/engine/workspace/sources"
	"sluice/lazy"
	"sluice/templates"
)

// folder is the leased folder of a step, or of a group for as long as the group runs.
type folder struct {
	*sources.Folder
	// mutex is held while the folder is filled, and while earlier steps are run after all.
	mutex sync.Mutex
	// files is the digest of the sources that it has been filled with.
	files string
	// ran holds the steps that have run in it.
	ran map[string]bool
	// isDirty is set once a step has failed in it, or has run twice. What that left may help a later step to pass.
	isDirty bool
	// caches names the caches that the next user may keep. It is emptied by a step that may have left them half written.
	caches string
}

// Close implements io.Closer.
func (f *folder) Close() error {
	defer f.Release()
	if f.files == "" || f.caches == "" {
		return nil
	}
	return f.KeepCaches(f.caches)
}

var notInAFolderName = lazy.Regexp(`[^A-Za-z0-9]+`)

// folderName is readable, since the path shows in logs. The tracked branch has folders of its own, which no other code touches.
func (s *step) folderName() string {
	readable := strings.TrimPrefix(s.Reuse.Folder, templates.SourceFile(s.Node.Owner.Path()))
	readable = strings.Trim(notInAFolderName().ReplaceAllString(readable, "-"), "-")
	return fmt.Sprintf("%.40s-%.10s", readable, digestOf([]any{s.Reuse.Folder, s.Reusing.IsTracked}))
}

func (s *step) leaseFolder() (*folder, error) {
	leased, err := s.Workspace.Sources().LeaseFolder(s.folderName())
	if err != nil {
		return nil, err
	}
	return &folder{Folder: leased}, nil
}

// run runs the step in its folder, and brings its artifacts and reports back to the workspace.
func (s *step) run(ctx context.Context, next steps.Executor) (flow.Result, error) {
	var f *folder
	var err error
	if s.Reuse.Group != "" {
		f, err = steps.Remember(s.Reusing.Folders, s.Reuse.Group, s.leaseFolder)
	} else if f, err = s.leaseFolder(); err == nil {
		defer f.Close()
	}
	if err != nil {
		return s.NotStarted(err), nil
	}
	if result, err := s.prepare(ctx, f); err != nil || result.Outcome != templates.Success {
		return result, err
	}
	within := s.in(f, s.Attempt)
	within.SourcesKey = s.inputs.key()
	// A step that ships is bound to the artifacts before it. Any other gets only those that it consumes.
	if !s.Ships {
		within.Binding = nil
	}
	result, err := artifacts.Provide(artifacts.GuardBinding(next)).Run(ctx, within)
	if err == nil && result.Outcome != "" {
		steps.Fail(&result, s.checkSourcesUnchanged(context.WithoutCancel(ctx), f))
	}
	if result.Outcome == templates.Failure {
		s.Logf("The step had only its sources: %.500s", strings.Join(s.Action.Sources, ", "))
	}
	isClean := f.noteEnd(s.Node, s.Item, result)
	if err != nil {
		return result, err
	}
	return result, s.bringBack(within, &result, isClean)
}

// in returns an attempt that has a folder as its workspace.
func (s *step) in(f *folder, a *steps.Attempt) *steps.Attempt {
	execution := *a.Execution
	execution.Workspace = s.Workspace.Sources().In(f.Folder)
	within := *a
	within.Execution = &execution
	return &within
}

var ready = flow.Result{Outcome: templates.Success}

// prepare fills the folder if need be, and runs the earlier steps of the group that have not run in it.
func (s *step) prepare(ctx context.Context, f *folder) (flow.Result, error) {
	s.OffTheClock(f.mutex.Lock)
	defer f.mutex.Unlock()
	if err := s.fill(context.WithoutCancel(ctx), f); err != nil {
		return s.NotStarted(fmt.Errorf("making its folder: %w", err)), nil
	}
	hasRunEarlier := false
	for _, earlier := range s.Reuse.Earlier {
		if f.ran[stepID(earlier.Node, earlier.Item)] {
			continue
		}
		hasRunEarlier = true
		if result, err := s.runEarlier(ctx, f, earlier); err != nil || result.Outcome != templates.Success {
			return result, err
		}
	}
	if hasRunEarlier {
		s.Logf("▸ %s", flow.StepName(s.Node.ID, s.Action.Label()))
	}
	return ready, nil
}

var errSourcesChanged = errors.New("the group's sources have changed since its first step; " +
	"let the group need the step that changes them")

func (s *step) fill(ctx context.Context, f *folder) error {
	digest := sources.Digest(s.files.Files)
	if f.files == digest {
		return nil
	}
	if f.files != "" {
		return errSourcesChanged
	}
	side := s.Workspace.Sources()
	content := sources.Content{Sources: s.files.Files, Conversions: side.Conversions(), Setup: s.setup}
	// The digest leaves some files out, and another branch's code could have written those.
	content.Setup.Digest += s.Reusing.Scope
	// What an earlier version of an agent's code left must not help the next.
	if caches := s.caches(); len(caches.paths) > 0 && !s.IsAfterAgent && !s.Ships {
		content.CachePaths = s.files.Beside(caches.paths)
		content.Caches = digestOf([]string{s.Reusing.Scope, caches.version})
	}
	if err := f.Fill(ctx, side.Repo(f.Folder), content); err != nil {
		return err
	}
	f.files = digest
	f.caches = content.Caches
	f.ran = map[string]bool{}
	return nil
}

// runEarlier runs a step of the group whose result was reused, or whose folder has gone since it ran.
func (s *step) runEarlier(ctx context.Context, f *folder, earlier flow.EarlierStep) (result flow.Result, err error) {
	a := s.in(f, s.attemptOf(earlier))
	name := flow.StepName(earlier.Node, earlier.Action.Label())
	if !a.Node.IsIdempotent() {
		const reason = "it needs what %s left in the group's folder, which is gone, and %[1]s is not idempotent; start a new run"
		return s.NotStarted(fmt.Errorf(reason, name)), nil
	}
	s.Logf("▸ %s, since %s needs what it leaves", name, s.Node.ID)
	defer s.Discard(a.ArtifactsDir())
	s.OffTheClock(func() {
		limited, stop := context.WithTimeout(ctx, a.Node.AttemptTimeout())
		defer stop()
		result, err = s.Registry.Run(limited, a)
	})
	if result.Outcome == "" && ctx.Err() == nil {
		result = steps.Failure("%s", flow.TimeoutReason(a.Node.AttemptTimeout()))
	}
	f.note(a.Node, earlier.Item, result)
	if result.Outcome.Failed() {
		return steps.Failure("%s fails when it runs again before this step: %s", name, result.Reason), err
	}
	return flow.Result{Outcome: result.Outcome}, err
}

func stepID(node string, item int) string { return fmt.Sprint(node, " ", item) }

// noteEnd records how a step ended, and reports whether the folder is still as a first run would leave it.
func (f *folder) noteEnd(n *templates.Node, item int, result flow.Result) (isClean bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.note(n, item, result)
	return !f.isDirty
}

func (f *folder) note(n *templates.Node, item int, result flow.Result) {
	id := stepID(n.ID, item)
	f.isDirty = f.isDirty || f.ran[id] || result.Outcome != templates.Success
	f.ran[id] = result.Outcome == templates.Success
	isOrdinaryFailure := n.Kind.Verifies() && result.Outcome == templates.Failure && !result.WasKilled()
	if result.Outcome != templates.Success && !isOrdinaryFailure {
		f.caches = ""
	}
}

func (s *step) checkSourcesUnchanged(ctx context.Context, f *folder) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	changed, err := f.Changed(ctx, s.Workspace.Sources().Repo(f.Folder))
	if err != nil {
		return fmt.Errorf("comparing its sources: %w", err)
	}
	if len(changed) == 0 {
		return nil
	}
	for i, name := range changed {
		changed[i] = s.listing.FromProject(name)
	}
	return fmt.Errorf("it changed its sources, which a step with sources may only read: %s", listOf(slices.Compact(changed)))
}
