package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/receipts"
)

// The kinds of signed record that account for a run which is gone.
const (
	baselineRecord = "baseline:v1"
	removalRecord  = "removal:v1"
)

// Baseline is a time from which every run is accounted for. It excuses the runs that were already gone.
type Baseline struct {
	// Reason is "migration" or "restore".
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// signedBaseline is a baseline for the machines that join later. Runs lists, by project, the runs that it does not excuse.
type signedBaseline struct {
	Baseline
	Runs map[string][]string `json:"runs"`
	// Gaps are those of every restore that the database has been through.
	Gaps []gap `json:"gaps,omitempty"`
}

// gap is the time from a backup to its restore. A receipt that was signed then may name events that the database has forgotten.
type gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (g gap) contains(t time.Time) bool { return !t.Before(g.From) && !t.After(g.To) }

// signedGaps returns the gaps that trusted baselines in the database list.
func (svc *Service) signedGaps(ctx context.Context, trust receipts.Trust) ([]gap, error) {
	records, err := svc.Store.Baselines(ctx)
	if err != nil {
		return nil, err
	}
	var gaps []gap
	for _, record := range records {
		var signed signedBaseline
		if trust.OpenRecord(baselineRecord, record, &signed) == nil {
			gaps = append(gaps, signed.Gaps...)
		}
	}
	return gaps, nil
}

// removal says that retention removed a run, because the database gave its last event as earlier than Before.
type removal struct {
	Run    string    `json:"run"`
	Before time.Time `json:"before"`
}

// BeginWitness is for a state directory that has no witness file yet. One that has the file never records a baseline again,
// so a database that is made to look old or new gains nothing from being migrated.
func (svc *Service) BeginWitness(ctx context.Context) error {
	stored, err := svc.Store.StoredRuns(ctx)
	if err != nil {
		return err
	}
	_, restoringErr := os.Stat(svc.Home.Restoring())
	_, runsErr := os.Stat(svc.Home.Run(""))
	baseline := Baseline{Reason: "migration", Time: svc.Now.Stamp()}
	switch {
	case restoringErr == nil:
		// The restore publishes its baseline itself, once it has removed those of the backup.
		baseline.Reason = "restore"
		return svc.Witness.add(stored, &baseline)
	case !svc.Store.HasNewRegister && runsErr != nil:
		// No earlier version has run here. A machine that only joins knows nothing of what came before.
		return svc.Witness.add(stored, nil)
	}
	if err := svc.Witness.add(stored, &baseline); err != nil {
		return err
	}
	return svc.publishBaseline(ctx, nil)
}

// ResetBaseline starts the account of runs anew after a restore. It returns a note if that hides a deletion from later audits.
func (svc *Service) ResetBaseline(ctx context.Context, backedUpAt time.Time) (notes []string, err error) {
	// A damaged key is reported by the audit. It trusts no baseline, and must not keep a backup from being restored.
	trust, _ := auditTrust(svc.Home)
	gaps, err := svc.signedGaps(ctx, trust)
	if err != nil {
		return nil, err
	}
	gaps = append(gaps, gap{From: backedUpAt, To: svc.Now.Stamp()})
	deleted, err := svc.Store.ResetRegister(ctx)
	if err != nil {
		return nil, err
	}
	if len(deleted) > 0 {
		notes = []string{"these runs were deleted from the database before the backup, and not by retention: " + strings.Join(deleted, " ")}
	}
	return notes, svc.publishBaseline(ctx, gaps)
}

// publishBaseline signs this machine's baseline for the others. Without a key it has signed no receipt that needs an excuse.
func (svc *Service) publishBaseline(ctx context.Context, gaps []gap) error {
	runs, baselines, err := svc.Witness.read()
	if err != nil || baselines == nil {
		return err
	}
	if _, err := receipts.ReadKey(svc.Home.SigningKey()); err != nil {
		return nil //nolint:nilerr // A damaged key is reported where it is needed, and must not keep every command from starting.
	}
	key, err := recordKey(svc.Home)
	if err != nil {
		return err
	}
	signed := signedBaseline{Baseline: baselines[0], Runs: map[string][]string{}, Gaps: gaps}
	for _, run := range runs {
		signed.Runs[run.Project] = append(signed.Runs[run.Project], run.Run)
	}
	record, err := key.SignRecord(baselineRecord, signed)
	if err != nil {
		return err
	}
	return svc.Store.AddBaseline(ctx, record)
}

// SignRemovals returns, by run, the records with which retention removes a family of runs.
func (svc *Service) SignRemovals(family []*flow.State, before time.Time) (map[string]string, error) {
	key, err := recordKey(svc.Home)
	if err != nil {
		return nil, err
	}
	records := map[string]string{}
	for _, state := range family {
		id := state.Origin.ID
		records[id], err = key.SignRecord(removalRecord, removal{id, before})
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// recordKey returns the signing key. It keeps the public key, so that its records still hold once the key has been replaced.
func recordKey(dir home.Dir) (*receipts.Key, error) {
	key, err := receipts.EnsureKey(dir.SigningKey())
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir.TrustedKeys(), fmt.Sprintf("%.8x.pem", sha256.Sum256([]byte(key.ID()))))
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := os.MkdirAll(dir.TrustedKeys(), home.Private); err != nil {
		return nil, err
	}
	return key, home.WriteOnce(file, []byte(key.PEM()))
}

// auditTrust is this machine's key, its earlier keys and the keys of the installation's other machines.
func auditTrust(dir home.Dir) (receipts.Trust, error) {
	trust, err := ownTrust(dir)
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir.TrustedKeys())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".pem" {
			continue
		}
		keys, err := receipts.ReadPublicKeys(filepath.Join(dir.TrustedKeys(), file.Name()))
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			if !slices.ContainsFunc(trust, func(known receipts.PublicKey) bool { return known.ID() == key.ID() }) {
				trust = append(trust, key)
			}
		}
	}
	return trust, nil
}
