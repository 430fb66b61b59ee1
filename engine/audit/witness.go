package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"sluice/engine/background"
	"sluice/engine/home"
	"sluice/engine/store"
)

// Witness is a file in the state directory that lists the runs which this machine has seen in the database.
// Whoever deletes a run can delete its row in the register too, but cannot reach this file.
type Witness string

// witnessLine is a run or a baseline.
type witnessLine struct {
	*store.Registered
	Baseline *Baseline `json:"baseline,omitempty"`
}

// WitnessOf returns the witness file of a state directory. There is one for SQLite and one for PostgreSQL.
func WitnessOf(dir home.Dir, isShared bool) Witness { return Witness(dir.Witness(isShared)) }

// Exists reports whether this state directory has seen the database before.
func (w Witness) Exists() bool {
	_, err := os.Stat(string(w))
	return err == nil
}

// add appends with one write, so that processes need no lock. A run must be stored first, or a crash would look like its deletion.
func (w Witness) add(runs []store.Registered, baseline *Baseline) error {
	var lines []witnessLine
	for i := range runs {
		lines = append(lines, witnessLine{Registered: &runs[i]})
	}
	if baseline != nil {
		lines = append(lines, witnessLine{Baseline: baseline})
	}
	// The first newline ends a line that a full disk has cut short.
	text := bytes.NewBufferString("\n")
	for _, line := range lines {
		if err := json.NewEncoder(text).Encode(line); err != nil {
			return fmt.Errorf("encoding a line of the witness file: %w", err)
		}
	}
	file, err := os.OpenFile(string(w), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text.Bytes())
	return errors.Join(err, file.Close())
}

func (w Witness) read() (runs []store.Registered, baselines []Baseline, err error) {
	text, err := os.ReadFile(string(w))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	for written := range bytes.Lines(text) {
		var line witnessLine
		switch {
		case json.Unmarshal(written, &line) != nil: // It is empty, or was cut short.
		case line.Baseline != nil:
			baselines = append(baselines, *line.Baseline)
		case line.Registered != nil:
			runs = append(runs, *line.Registered)
		}
	}
	return runs, baselines, nil
}

// witnessStoredRuns adds the runs that this machine has not seen yet, such as those that other machines started.
func (svc *Service) witnessStoredRuns(ctx context.Context) error {
	stored, err := svc.Store.StoredRuns(ctx)
	if err != nil {
		return err
	}
	witnessed, _, err := svc.Witness.read()
	if err != nil {
		return err
	}
	seen := idsOf(witnessed)
	unseen := slices.DeleteFunc(stored, func(run store.Registered) bool { return seen[run.Run] })
	if len(unseen) == 0 {
		return nil
	}
	return svc.Witness.add(unseen, nil)
}

// WitnessStarted notes the runs that this process has just stored.
func (svc *Service) WitnessStarted(runs []store.Registered) {
	_ = svc.Witness.add(runs, nil) // The runs are stored, and must go on. The next audit adds them.
}

// StartLoops lets a machine notice the deletion of a run that another machine started.
func (svc *Service) StartLoops(loops *background.Group) {
	const every = 10 * time.Minute
	if svc.Store.IsShared() {
		loops.Start(background.Loop{Name: "witnessing runs", Delay: every, Round: background.Every(every, svc.witnessStoredRuns)})
	}
}

func idsOf(runs []store.Registered) map[string]bool {
	ids := map[string]bool{}
	for _, run := range runs {
		ids[run.Run] = true
	}
	return ids
}
