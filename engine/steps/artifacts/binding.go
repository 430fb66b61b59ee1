package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/steps"
	"sluice/templates"
)

// knownPaths returns those of the artifacts that the step consumes or is bound to.
func (a attempt) knownPaths() map[string]bool {
	known := map[string]bool{}
	for _, artifact := range slices.Concat(a.Action.Consumes, a.BoundFiles()) {
		known[artifact.Path] = true
	}
	return known
}

// unknownFiles lists what lies among the artifacts that the step is bound to, and is none of them.
func (a attempt) unknownFiles(root *os.Root) ([]string, error) {
	known := a.knownPaths()
	names, err := matchExisting(root, a.Binding.Globs)
	isKnown := func(name string) bool { return known[name] || templates.MatchesAny(a.Binding.Ignored, name) }
	return slices.DeleteFunc(names, isKnown), err
}

// checkForStrays refuses a file that would ship with a folder of artifacts, and that no step kept.
func (a attempt) checkForStrays() error {
	isBound := a.Binding != nil && a.Ships && a.Binding.IsFirst
	isDeployByName := a.Evidence != nil && a.Action.Consumes != nil
	if !isBound && !isDeployByName {
		return nil
	}
	root, err := a.OpenProjectDir()
	if err != nil {
		return err
	}
	defer root.Close()
	if isDeployByName {
		if err := a.checkForUnconsumed(root); err != nil {
			return err
		}
	}
	if !isBound {
		return nil
	}
	strays, err := a.unknownFiles(root)
	if len(strays) > 0 {
		return fmt.Errorf("%s lies among the artifacts that this step may ship, and no node before it kept that file; "+
			"remove it, or list it under the artifacts of the node that makes it", strays[0])
	}
	return err
}

// checkForUnconsumed keeps a deploy that names what it ships from shipping more than its receipt lists.
func (a attempt) checkForUnconsumed(root *os.Root) error {
	consumed := map[string]bool{}
	for _, artifact := range a.Action.Consumes {
		consumed[artifact.Path] = true
	}
	globs := map[string][]string{}
	for _, producer := range a.Node.Consumed {
		globs[producer.Name()] = producer.Globs()
	}
	if given := a.Origin.Consumes; given != nil {
		globs["the nodes that its call consumes"] = given.Globs
	}
	for _, producer := range slices.Sorted(maps.Keys(globs)) {
		names, err := matchExisting(root, globs[producer])
		if i := slices.IndexFunc(names, func(name string) bool { return !consumed[name] }); i >= 0 {
			return fmt.Errorf("%s lies among the artifacts of %s, but is none that this node consumes; "+
				"remove it, or consume the node that keeps it", names[i], producer)
		}
		if err != nil {
			return fmt.Errorf("the artifacts of %s: %w", producer, err)
		}
	}
	return nil
}

// stampArtifacts notes the size and time of each file among the artifacts, so that only what a step touches is read again.
func (a attempt) stampArtifacts() (map[string]string, error) {
	root, err := a.OpenProjectDir()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, err := matchExisting(root, a.Binding.Globs)
	stamps := make(map[string]string, len(names))
	for _, name := range names {
		stamps[name] = stampOf(root, name)
	}
	return stamps, err
}

func stampOf(root *os.Root, name string) string {
	info, err := root.Lstat(name)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (a attempt) reviewArtifacts(result *flow.Result, before map[string]string) error {
	root, err := a.OpenProjectDir()
	if err != nil {
		return err
	}
	defer root.Close()
	isOwn := func(name string) bool { return templates.MatchesAny(a.Node.Artifacts, name) }
	isUntouched := func(name string) bool { return before[name] == stampOf(root, name) }
	added, err := a.noteAdditions(before)
	if err != nil {
		return err
	}
	if len(added) > 0 {
		if result.KeptAt.IsZero() {
			result.KeptAt = time.Now().UTC()
		}
		kept, err := keepFiles(root, added, a.Binding.Globs, a.ArtifactsDir(), a.Masker.ForData())
		result.Artifacts = append(result.Artifacts, kept...)
		if err != nil {
			return err
		}
	}
	for _, artifact := range a.Binding.Files {
		if isOwn(artifact.Path) || isUntouched(artifact.Path) || templates.MatchesAny(a.Binding.Unguarded, artifact.Path) {
			continue
		}
		if err := Compare(root, artifact.Artifact); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("it changed %s, which %s kept and a later step may ship; "+
				"to ship it as changed, list it under the artifacts of %s", artifact.Path, artifact.Node, a.Node.ID)
		}
	}
	return nil
}

// GuardBinding looks at what a step does to the artifacts that it is bound to.
// A file that the step adds among them becomes an artifact of its own. To change one of them, the step must declare it:
// otherwise the next step would put the file back, and undo the change in silence.
func GuardBinding(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if a.Binding == nil {
			return next.Run(ctx, a)
		}
		return attempt{a}.runGuarded(ctx, next)
	})
}

func (a attempt) runGuarded(ctx context.Context, next steps.Executor) (flow.Result, error) {
	if err := a.removeOwnAdditions(); err != nil {
		return steps.Failure("what this step last added among the artifacts cannot be removed: %v", err), nil
	}
	before, err := a.stampArtifacts()
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	result, err := next.Run(ctx, a.Attempt)
	if err != nil {
		return result, err
	}
	// An attempt that was stopped keeps nothing, but the next attempt must know what it added.
	if result.Outcome == "" {
		_, _ = a.noteAdditions(before) // If this fails, the step that ships is stopped for those files.
		return result, nil
	}
	problem := a.reviewArtifacts(&result, before)
	if home.IsFull(problem) {
		return result, problem
	}
	// A step that ships has taken effect, and to fail it now would have it run twice or rolled back.
	if !a.Ships {
		steps.Fail(&result, problem)
	}
	return result, nil
}
