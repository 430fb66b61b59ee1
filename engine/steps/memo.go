package steps

import (
	"io"
	"sync"

	"sluice/engine/store"
)

// Reusing is what the steps of one driver need to take over results, and to leave theirs for others.
type Reusing struct {
	// Scope takes this run's results, and Readable lists the scopes whose results it may take. IsTracked is set for the tracked branch's.
	Scope     string
	Readable  []string
	IsTracked bool
	// Keep is given the result of a step that has run. It is stored together with the end of that step.
	Keep func(store.ReusableResult)
	// Machine holds what is known of the machine. The driver empties it when a process of the run ends.
	Machine *Memo
	// Setup holds what is known of the files that setup made. It is emptied when a process ends that could write them.
	Setup *Memo
	// Folders holds the folder of each group with sources, by its run. The driver frees it when that run ends.
	Folders *Memo
}

// ForgetFacts is for when a process has run in the workspace.
func (r Reusing) ForgetFacts() {
	r.Machine.ForgetAll()
	r.Setup.ForgetAll()
}

// Memo holds values that several steps need, and that take time to work out. It is safe for concurrent use.
type Memo struct{ values sync.Map }

type memoEntry struct {
	get func() (any, error)
	// isCloser is set if the value must be closed when it is dropped.
	isCloser bool
}

// Remember returns the value under a key. Only the first caller works it out.
func Remember[T any](m *Memo, key string, compute func() (T, error)) (T, error) {
	var value T
	entry := &memoEntry{get: sync.OnceValues(func() (any, error) { return compute() })}
	_, entry.isCloser = any(value).(io.Closer)
	stored, _ := m.values.LoadOrStore(key, entry)
	known, err := stored.(*memoEntry).get()
	return known.(T), err
}

// Forget drops the value under a key, and closes it if it can be closed.
func (m *Memo) Forget(key string) {
	stored, wasThere := m.values.LoadAndDelete(key)
	if !wasThere || !stored.(*memoEntry).isCloser {
		return
	}
	if value, err := stored.(*memoEntry).get(); err == nil {
		_ = value.(io.Closer).Close() // It only frees a lock.
	}
}

// ForgetAll drops every value. A nil Memo has none.
func (m *Memo) ForgetAll() {
	if m == nil {
		return
	}
	for key := range m.values.Range {
		m.Forget(key.(string))
	}
}
