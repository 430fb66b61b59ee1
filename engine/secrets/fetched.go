package secrets

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"sluice/engine/store"
)

// Fetched knows the values that the commands of secrets have given one root run. It is safe for concurrent use.
//
// No value is stored. This process masks those that it has fetched itself like any secret, and all others by their fingerprints.
// So a value stays masked after a restart and on another machine, even if its source has replaced it since.
type Fetched struct {
	store *store.Store
	root  string
	// earlier holds the fingerprints that were stored when it was loaded, and recognizer finds their values.
	earlier    []Fingerprint
	recognizer *recognizer

	// lock is held while a value is added.
	lock sync.Mutex
	seen map[namedValue]bool
	// own masks the values in seen.
	own atomic.Pointer[Masker]
}

type namedValue struct{ name, value string }

// LoadFetched reads the fingerprints of a run's root.
func LoadFetched(ctx context.Context, records *store.Store, run string) (*Fetched, error) {
	rows, err := records.Fingerprints(ctx, run)
	if err != nil {
		return nil, err
	}
	prints := make([]Fingerprint, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row), &prints[i]); err != nil {
			return nil, fmt.Errorf("reading the fingerprint of a secret: %w", err)
		}
	}
	return &Fetched{store: records, root: run, earlier: prints, recognizer: newRecognizer(prints), seen: map[namedValue]bool{}}, nil
}

// Add has a value masked from now on, also by the maskers and writers that exist already. No step may get the value before that.
func (f *Fetched) Add(ctx context.Context, name, value string) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.seen[namedValue{name, value}] {
		return nil
	}
	if !slices.ContainsFunc(f.earlier, func(earlier Fingerprint) bool { return earlier.isOf(name, value) }) {
		made := fingerprintOf(name, value)
		row, _ := json.Marshal(made) // It holds only texts, numbers and booleans.
		if err := f.store.AddFingerprint(ctx, f.root, made.Salt, string(row)); err != nil {
			return err
		}
	}
	f.own.Store(f.own.Load().WithSecrets(map[string]string{name: value}))
	f.seen[namedValue{name, value}] = true
	return nil
}

func (f *Fetched) undecidedFrom(text []byte) int {
	from := len(text)
	if own := f.own.Load(); own != nil {
		from = own.undecidedFrom(text)
	}
	if f.recognizer != nil {
		from = min(from, f.recognizer.undecidedFrom(text))
	}
	return from
}

// find returns the values that start before a point, in no order.
func (f *Fetched) find(text []byte, before int, isForData bool) (matches []match) {
	own := f.own.Load()
	if isForData {
		own = own.ForData()
	}
	if own != nil {
		matches = own.find(text, before)
	}
	if f.recognizer != nil {
		matches = append(matches, f.recognizer.find(text, before, isForData)...)
	}
	return matches
}
