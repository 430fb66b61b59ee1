package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/receipts"
	"sluice/engine/store"
)

// MissingRun is a run that is gone from the database, and that neither retention nor a baseline accounts for.
type MissingRun struct {
	Run     string `json:"run"`
	Problem string `json:"problem"`
}

// Excuse lists the runs that have a receipt, and were already gone at a baseline.
type Excuse struct {
	Baseline
	Runs []string `json:"runs"`
}

// expectedRun is the evidence that a run existed.
type expectedRun struct {
	// evidence says in words what names the run.
	evidence string
	// project is empty if only receipts or logs name the run.
	project string
	// aliveAt is the latest time at which the run is known to have been under way.
	aliveAt time.Time
	// isAccountable is set if the run was in the database at or after the baseline. Otherwise only receipts name it.
	isAccountable bool
}

// inventory gathers the runs that the database should have.
type inventory struct {
	trust     receipts.Trust
	expected  map[string]expectedRun
	baselines []Baseline
	// projects holds the projects of the expected runs.
	projects map[string]bool
}

func (r *inventory) expect(id string, found expectedRun) {
	known := r.expected[id]
	if known.aliveAt.After(found.aliveAt) {
		found.aliveAt = known.aliveAt
	}
	found.project = cmp.Or(found.project, known.project)
	found.isAccountable = found.isAccountable || known.isAccountable
	r.expected[id] = found
}

// expectListed takes in what the register, the witness file and the baselines say of some projects, or with nil of all.
func (svc *Service) expectListed(ctx context.Context, roll *inventory, projects []string) (notes []string, err error) {
	expect := func(run store.Registered, evidence string) {
		if projects == nil || slices.Contains(projects, run.Project) {
			roll.projects[run.Project] = true
			roll.expect(run.Run, expectedRun{evidence, run.Project, time.UnixMilli(run.StartedAt), true})
		}
	}
	records, err := svc.Store.Baselines(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		var signed signedBaseline
		if err := roll.trust.OpenRecord(baselineRecord, record, &signed); err != nil {
			notes = append(notes, "a baseline in the database excuses nothing: "+err.Error())
			continue
		}
		roll.baselines = append(roll.baselines, signed.Baseline)
		for project, ids := range signed.Runs {
			for _, id := range ids {
				expect(store.Registered{Run: id, Project: project}, "a signed baseline lists it")
			}
		}
	}
	registered, err := svc.Store.Register(ctx)
	if err != nil {
		return nil, err
	}
	for _, run := range registered {
		expect(run, "the register of runs lists it")
	}
	// A full disk must not keep an audit from its result.
	if err := svc.witnessStoredRuns(ctx); err != nil {
		notes = append(notes, "this machine could not note the runs that it has seen: "+err.Error())
	}
	witnessed, baselines, err := svc.Witness.read()
	if err != nil {
		return nil, err
	}
	for _, run := range witnessed {
		expect(run, "this machine has seen it")
	}
	roll.baselines = append(roll.baselines, baselines...)
	slices.SortFunc(roll.baselines, func(a, b Baseline) int { return a.Time.Compare(b.Time) })
	return notes, nil
}

// accountForRuns sorts the expected runs that are gone into retained, excused and missing.
// It reads the runs after all the evidence, and the removals last, so that no start or retention meanwhile looks like a deletion.
func (svc *Service) accountForRuns(ctx context.Context, roll *inventory, audit *Report) error {
	// A receipt can be of a run in another project, such as a second clone of the repository.
	stored, err := svc.Store.StoredRuns(ctx)
	if err != nil {
		return err
	}
	for _, run := range stored {
		// A run that was moved to another project would otherwise escape the audit of its own.
		if project := roll.expected[run.Run].project; project == "" || project == run.Project {
			delete(roll.expected, run.Run)
		}
	}
	if len(roll.expected) == 0 {
		return nil
	}
	isStored := idsOf(stored)
	removals, err := svc.Store.Removals(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(roll.expected)) {
		run := roll.expected[id]
		problem := roll.checkRemoval(id, removals[id])
		baseline := slices.IndexFunc(roll.baselines, func(b Baseline) bool { return !run.aliveAt.After(b.Time) })
		switch {
		case isStored[id]:
			audit.Missing = append(audit.Missing, MissingRun{id, run.evidence + ", and a run of another project has its id"})
		case problem == "":
			audit.Expired++
			// Retention may have removed the log while it was being checked.
			audit.Breaks = slices.DeleteFunc(audit.Breaks, func(broken auditlog.Break) bool { return broken.Run == id })
		case !run.isAccountable && baseline >= 0:
			audit.excuse(roll.baselines[baseline], id)
		default:
			audit.Missing = append(audit.Missing, MissingRun{id, run.evidence + ", and " + problem})
		}
	}
	return nil
}

// checkRemoval says why a record does not show that retention rightly removed a run, or returns "".
func (r *inventory) checkRemoval(id, record string) string {
	if record == "" {
		return "retention did not remove it"
	}
	var signed removal
	err := r.trust.OpenRecord(removalRecord, record, &signed)
	switch {
	case errors.Is(err, receipts.ErrUnknownKey):
		const remedy = "if that key is another machine's, save its `sluice key` as a .pem file under trusted/ in this state directory"
		return fmt.Sprintf("the record of its removal proves nothing: %v; %s", err, remedy)
	case err != nil:
		return "the record of its removal is forged: " + err.Error()
	case signed.Run != id:
		return "the record of its removal is that of another run"
	case r.expected[id].aliveAt.After(signed.Before):
		return "retention removed it too early: the database made it look older than it was"
	default:
		return ""
	}
}

func (audit *Report) excuse(baseline Baseline, id string) {
	i := slices.IndexFunc(audit.Excused, func(excuse Excuse) bool { return excuse.Time.Equal(baseline.Time) })
	if i < 0 {
		i = len(audit.Excused)
		audit.Excused = append(audit.Excused, Excuse{Baseline: baseline})
	}
	audit.Excused[i].Runs = append(audit.Excused[i].Runs, id)
}
