package sandbox

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"sluice/engine/sandbox/enter"
)

// Layer takes what steps write to the tool caches, so that the user's own are never written. Its folder holds:
//
//	kept/CACHE         what lasts for as long as the folder
//	run-RUN.ID/CACHE   what the steps of one run have written since its latest agent
//	step-ID/CACHE      what one step is writing
//
// A step sees these on top of the user's cache. Two overlays must not share an upper layer, and steps run side by side.
// So each step writes to a folder of its own, which is moved into one of the other two when the step ends.
type Layer struct {
	// Dir is the folder. One process uses it at a time.
	Dir string
	// Run is the id of the run.
	Run string
	// Writer says whose code the step runs.
	Writer Writer
}

// Writer says whose code writes to a layer, and so how long that lasts.
type Writer int

// The writers.
const (
	// Project is the code that the workspace was given. What it writes is kept.
	Project Writer = iota
	// AfterAgent is code that an agent may have changed. What it writes lasts until the run or its next agent ends.
	AfterAgent
	// Agent is an agent. What it writes is discarded.
	Agent
)

// stepPrefix starts the names of the folders that this process's steps write to. Any others were left by a crash.
var stepPrefix = sync.OnceValue(func() string { return "step-" + rand.Text()[:8] })

// rearranging keeps two steps from changing the folders of a layer at once.
var rearranging sync.Mutex

func (l Layer) kept() string      { return filepath.Join(l.Dir, "kept") }
func (l Layer) runPrefix() string { return "run-" + l.Run + "." }

// forRun returns the run's folder, or "" if no agent has started.
func (l Layer) forRun() string {
	entries, _ := os.ReadDir(l.Dir) // What cannot be listed cannot be written either, and that is reported.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), l.runPrefix()) {
			return filepath.Join(l.Dir, entry.Name())
		}
	}
	return ""
}

func (l Layer) makeForRun() (string, error) {
	path := filepath.Join(l.Dir, l.runPrefix()+rand.Text()[:8])
	return path, os.Mkdir(path, 0o700)
}

// open clears away what other runs and processes have left. It makes the step's own folder, and the run's if the step needs that.
func (l Layer) open() (own, forRun string, err error) {
	rearranging.Lock()
	defer rearranging.Unlock()
	entries, _ := os.ReadDir(l.Dir) // Making the step's folder reports a problem.
	for _, entry := range entries {
		switch path := filepath.Join(l.Dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), l.runPrefix()):
			forRun = path
		case path != l.kept() && !strings.HasPrefix(entry.Name(), stepPrefix()):
			_ = RemoveAll(path) // Nothing reads it, and the next step tries again.
		}
	}
	if l.Writer != Project && forRun == "" {
		if forRun, err = l.makeForRun(); err != nil {
			return "", "", err
		}
	}
	own = filepath.Join(l.Dir, stepPrefix()+rand.Text()[:8])
	return own, forRun, os.Mkdir(own, 0o700)
}

// destination returns the folder in which the step's writes end up.
func (b *Sandbox) destination() string {
	if b.policy.Layer.Writer == Agent {
		return b.ownLayer
	}
	return cmp.Or(b.runLayer, b.policy.Layer.kept())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// nameInLayer returns the name of the folder that takes the writes to a cache.
func nameInLayer(cache string) string {
	return fmt.Sprintf("%s-%.4x", filepath.Base(cache), sha256.Sum256([]byte(cache)))
}

// overlays returns a mount for each cache. A cache within another is a part of that one.
func (b *Sandbox) overlays() (orders []enter.Order, err error) {
	// overlayfs cannot use a work folder twice, and an agent may be started twice.
	b.mounted++
	for _, cache := range b.caches() {
		name := nameInLayer(cache)
		upper := filepath.Join(b.ownLayer, name)
		work := fmt.Sprintf("%s.%d", upper, b.mounted)
		lower := []string{filepath.Join(b.policy.Layer.kept(), name)}
		if b.runLayer != "" {
			lower = slices.Insert(lower, 0, filepath.Join(b.runLayer, name))
		}
		if cache != b.standIns {
			lower = append(lower, cache)
		}
		lower = slices.DeleteFunc(lower, func(path string) bool { return !exists(path) })
		if err := os.Mkdir(upper, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if len(lower) > 0 {
			if err := os.Mkdir(work, 0o700); err != nil {
				return nil, err
			}
		}
		sources := append([]string{upper, work}, lower...)
		orders = append(orders, enter.Order{Kind: enter.Overlay, Text: cache, Sources: sources})
	}
	return orders, nil
}

// caches lists the outermost folders that get an overlay.
func (b *Sandbox) caches() (paths []string) {
	if b.standIns != "" {
		paths = append(paths, b.standIns)
	}
	for _, g := range b.sortedGrants() {
		if g.isCache && !slices.ContainsFunc(paths, func(outer string) bool { return Contains(outer, g.path) }) {
			paths = append(paths, g.path)
		}
	}
	return paths
}

// Finish settles what later steps see of the tool caches. The step's processes must be dead.
// hasEnded is false for a step that was stopped, which may have left an entry half written.
func (b *Sandbox) Finish(hasEnded bool) error {
	rearranging.Lock()
	defer rearranging.Unlock()
	layer := b.policy.Layer
	switch {
	case layer.Writer == Agent && !b.policy.ReadOnly:
		return b.forgetRunsWrites()
	// If an agent has started or ended meanwhile, the step may have run code that is now in no tree.
	case layer.Writer == Agent || !hasEnded || b.mounted == 0 || layer.forRun() != b.runLayer:
		return nil
	default:
		return b.keepWrites()
	}
}

// forgetRunsWrites discards what the run's earlier code wrote.
// Otherwise an agent could have one version of a test change a cache, and then take the evidence out of the next version.
func (b *Sandbox) forgetRunsWrites() error {
	if earlier := b.policy.Layer.forRun(); earlier != "" {
		if err := os.Rename(earlier, filepath.Join(b.ownLayer, filepath.Base(earlier))); err != nil {
			return err
		}
	}
	_, err := b.policy.Layer.makeForRun()
	return err
}

// keepWrites moves what the step wrote to where later steps see it.
func (b *Sandbox) keepWrites() error {
	for _, cache := range b.caches() {
		name := nameInLayer(cache)
		upper := filepath.Join(b.ownLayer, name)
		if entries, err := os.ReadDir(upper); err == nil && len(entries) == 0 {
			continue
		}
		if err := os.MkdirAll(b.destination(), 0o700); err != nil {
			return err
		}
		if err := merge(upper, filepath.Join(b.destination(), name)); err != nil {
			// Half of a step's writes could be half of a package.
			return errors.Join(err, RemoveAll(filepath.Join(b.destination(), name)))
		}
	}
	return nil
}

// OwnLayer returns the folder that took the step's writes to the tool caches, or "". The caller removes it after the step.
func (b *Sandbox) OwnLayer() string { return b.ownLayer }

// merge moves an entry of an upper layer into the layer below. It follows no link.
// The device file by which overlayfs marks a deletion moves like any other file.
func merge(from, to string) error {
	source, err := os.Lstat(from)
	if err != nil {
		return err
	}
	// Go makes the folders of modules read-only, and those can be neither emptied nor moved.
	if source.IsDir() {
		if err := os.Chmod(from, source.Mode()|0o700); err != nil {
			return err
		}
	}
	target, err := os.Lstat(to)
	switch {
	case err != nil, !source.IsDir() && !target.IsDir():
		return os.Rename(from, to)
	case source.IsDir() && target.IsDir() && !isOpaque(from):
		return mergeEntries(from, to, target.Mode())
	default:
		if err := RemoveAll(to); err != nil {
			return err
		}
		return os.Rename(from, to)
	}
}

func mergeEntries(from, to string, mode fs.FileMode) error {
	if err := os.Chmod(to, mode|0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := merge(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

const opaqueAttribute = "user.overlay.opaque"

// isOpaque reports whether overlayfs has marked a folder as one that replaces the folder below it.
func isOpaque(folder string) bool {
	value := make([]byte, 1)
	_, err := unix.Lgetxattr(folder, opaqueAttribute, value)
	return err == nil && value[0] == 'y'
}
