package services

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"sluice/engine/home"
	"sluice/engine/steps"
)

// record notes, for as long as a service may be running, all that it takes to find it. The run's state does not say that.
func record(dir home.Dir, root string, id steps.StepID) (forget func(), err error) {
	if err := os.MkdirAll(dir.Services(root), home.Private); err != nil {
		return nil, err
	}
	file := filepath.Join(dir.Services(root), fmt.Sprintf("%s %d %s", id.Run, id.Number, id.Service))
	forget = func() { _ = os.Remove(file) } // A record of a dead service does no harm.
	return forget, os.WriteFile(file, nil, 0o600)
}

// Reap makes sure that the services which a lost driver had started are dead, and removes their files.
// Their launchers have ended them already, unless those were killed too.
func Reap(ctx context.Context, registry *steps.Registry, machine steps.Machine, root string) error {
	records, _ := os.ReadDir(machine.Home.Services(root)) // Most runs have none.
	for _, entry := range records {
		parts := strings.Fields(entry.Name())
		if len(parts) != 3 {
			continue
		}
		step, _ := strconv.Atoi(parts[1]) // record wrote it.
		id := steps.StepID{Run: parts[0], Number: step, Service: parts[2]}
		if err := registry.Reap(ctx, machine, id); err != nil {
			return err
		}
		if err := steps.RemoveTemporaryFiles(id.Files(machine.Home)); err != nil {
			return err
		}
	}
	return os.RemoveAll(machine.Home.Services(root))
}
