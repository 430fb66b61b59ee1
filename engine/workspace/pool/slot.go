package pool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/sandbox"
)

// Use says what a slot's holder still needs it for.
type Use string

// The uses of a slot.
const (
	// Leased is the slot of a run that has not ended. No other run gets its path.
	Leased Use = "leased"
	// Kept is the slot of a run that has failed. Another run gets it only if the pool is full.
	Kept Use = "kept"
	// Free is a slot that the next run may take.
	Free Use = "free"
)

// Holder is the run whose files are in a slot, with what it takes to snapshot them.
type Holder struct {
	Run        string   `json:"run,omitempty"`
	Prefix     string   `json:"prefix,omitempty"`
	Byproducts []string `json:"byproducts,omitempty"`
	// Ships is set if the run has a step that ships. Its cache paths then stay its own for as long as it can be resumed.
	Ships bool `json:"ships,omitempty"`
	// IsFork is set if its code is from a fork.
	IsFork bool `json:"fork,omitempty"`
	// SkippedFilters lists the content filters that its files are kept from.
	SkippedFilters []string `json:"skipped_filters,omitempty"`
}

// Cache is one declared cache, as it is for one tree.
type Cache struct {
	// Name is a digest of what declares the cache, and Version one of the files that it depends on.
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Paths   []string `json:"paths"`
	// WasEmpty is set if the holder started without it, and IsSpoiled if the holder may have left it half written.
	WasEmpty  bool `json:"was_empty,omitempty"`
	IsSpoiled bool `json:"spoiled,omitempty"`
}

// Clone says where the git of a step starts from.
type Clone struct {
	// Branch is "" for a detached HEAD. Staged is the tree that the index holds.
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	Staged string `json:"staged,omitempty"`
	// Tracked is the project's tracked branch.
	Tracked string `json:"tracked,omitempty"`
	// HasPythonPackage is set if the user's Python may have the project installed.
	HasPythonPackage bool `json:"python,omitempty"`
}

// State is what is stored about a slot.
type State struct {
	// Dir is the workspace.
	Dir    string    `json:"dir"`
	Holder Holder    `json:"holder"`
	Use    Use       `json:"use"`
	UsedAt time.Time `json:"used_at"`
	Scope  Scope     `json:"scope"`
	// Caches lists the caches that are in the workspace.
	Caches []Cache `json:"caches,omitempty"`
	Clone  Clone   `json:"clone"`
	// IsTainted is set once code that nobody has approved could write the workspace's .git folder.
	IsTainted bool `json:"tainted,omitempty"`

	// Tree is what was last checked out, and Conversions a digest of all that decided the bytes of its files.
	Tree        string `json:"tree,omitempty"`
	Conversions string `json:"conversions,omitempty"`
	// HasFilters is set if files may pass through a content filter that the git of a sandboxed step lacks.
	HasFilters bool `json:"filters,omitempty"`
	// IsIndexFresh is set if the slot's index is no newer than some files. Git then reads those files each time that it looks.
	IsIndexFresh bool `json:"index_fresh,omitempty"`

	// IsCompact is set while the files that git can write again are removed. Remainder is then a digest of the other files.
	IsCompact bool   `json:"compact,omitempty"`
	Remainder string `json:"remainder,omitempty"`
	// HasLostCaches is set if the holder's cache paths were removed too.
	HasLostCaches bool `json:"lost_caches,omitempty"`
}

// Slot is one stable path for workspaces. Only whoever has its lock may change it.
type Slot struct {
	State
	Name string
	pool Pool
	lock *flock.Flock
}

// A slot that only keeps its path for a waiting run has its state under another name. There can be thousands, and no lease reads them.
const (
	stateSuffix    = ".json"
	reservedSuffix = ".reserved"
)

func (s *Slot) file(suffix string) string { return filepath.Join(s.pool.Dir, s.Name+suffix) }

// Data returns the path of something that belongs to the slot, and that no step may reach. It is on the same disk as the workspace.
func (s *Slot) Data(name string) string { return filepath.Join(s.Dir+".data", name) }

// read loads the state, and reports whether the slot exists. One whose state is damaged counts as new.
func (s *Slot) read() bool {
	// The third try finds a state that was renamed between the first two.
	for _, suffix := range []string{stateSuffix, reservedSuffix, stateSuffix} {
		data, err := os.ReadFile(s.file(suffix))
		s.State = State{}
		if err == nil && json.Unmarshal(data, &s.State) == nil {
			return true
		}
	}
	s.State = State{Dir: filepath.Join(s.pool.Dir, s.pool.Project+"-"+s.Name), Use: Free}
	return false
}

// Save stores the state.
func (s *Slot) Save() error {
	suffix, other := stateSuffix, reservedSuffix
	if s.IsCompact && s.Use == Leased && len(s.Caches) == 0 {
		suffix, other = other, suffix
	}
	data, _ := json.Marshal(s.State) // It is plain data.
	if err := os.WriteFile(s.file(".new"), data, 0o600); err != nil {
		return err
	}
	if err := os.Rename(s.file(".new"), s.file(suffix)); err != nil {
		return err
	}
	return os.RemoveAll(s.file(other))
}

// TryLock takes the slot's lock if it is free, and then reads the state again. The system frees the lock if this process dies.
func (s *Slot) TryLock() bool {
	lock := flock.New(s.file(".lock"))
	if isLocked, _ := lock.TryLock(); !isLocked { // A slot whose lock cannot be opened is of no use either.
		return false
	}
	s.lock = lock
	s.read()
	return true
}

// Unlock frees the lock.
func (s *Slot) Unlock() {
	_ = s.lock.Close() // Closing the file frees the lock, whatever it reports.
}

// Remove deletes the slot with all its files. The state goes last, so that a removal which is cut off is taken up again.
func (s *Slot) Remove() error {
	s.State = State{Dir: s.Dir, Holder: s.Holder, Use: Free}
	if err := s.Save(); err != nil {
		return err
	}
	for _, path := range []string{s.Dir, s.Data(""), s.file(stateSuffix)} {
		if err := sandbox.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
