package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sluice/engine/audit/auditlog"
	"sluice/engine/git"
	"sluice/engine/receipts"
	"sluice/engine/steps/delivery"
	"sluice/engine/store"
)

// Report is what checking the event logs of some runs found.
type Report struct {
	Verified bool `json:"verified"`
	Runs     int  `json:"runs"`
	Events   int  `json:"events"`
	// Anchored counts the events that a signed receipt vouches for, which not even new hashes could hide a change of.
	Anchored int              `json:"anchored"`
	Breaks   []auditlog.Break `json:"breaks"`
	Missing  []MissingRun     `json:"missing"`
	// Expired counts the runs that retention removed.
	Expired int      `json:"expired"`
	Excused []Excuse `json:"excused,omitempty"`
	// Head is set for one run. Kept elsewhere, it is an anchor too.
	Head *auditlog.Link `json:"head,omitempty"`
	// Notes say what could not be used, such as a project's receipts.
	Notes []string `json:"notes,omitempty"`
}

// auditing is one audit under way.
type auditing struct {
	service *Service
	result  *Report
	roll    *inventory
	gaps    []gap
	// signed holds the anchors of each project that has been read, by run.
	signed map[string]map[string][]receipts.Anchor
}

func (svc *Service) beginAudit(ctx context.Context) (*auditing, error) {
	trust, err := auditTrust(svc.Home)
	if err != nil {
		return nil, err
	}
	gaps, err := svc.signedGaps(ctx, trust)
	if err != nil {
		return nil, err
	}
	return &auditing{
		service: svc,
		gaps:    gaps,
		result:  &Report{Breaks: []auditlog.Break{}, Missing: []MissingRun{}},
		roll:    &inventory{trust: trust, expected: map[string]expectedRun{}, projects: map[string]bool{}},
		signed:  map[string]map[string][]receipts.Anchor{},
	}, nil
}

// CheckAll checks that no run of some projects, or with nil of any, was deleted, and that their logs are whole.
func (svc *Service) CheckAll(ctx context.Context, projects []string) (*Report, error) {
	a, err := svc.beginAudit(ctx)
	if err != nil {
		return nil, err
	}
	a.result.Notes, err = svc.expectListed(ctx, a.roll, projects)
	if err != nil {
		return nil, err
	}
	named := projects
	if projects == nil {
		registry, err := svc.Projects.Registry(ctx)
		if err != nil {
			return nil, err
		}
		named = registry.Paths()
	}
	for _, project := range slices.Concat(named, slices.Sorted(maps.Keys(a.roll.projects))) {
		a.readReceipts(ctx, project)
	}
	if err := a.checkLogs(ctx, projects, "", ""); err != nil {
		return nil, err
	}
	for _, byRun := range a.signed {
		for id, anchors := range byRun {
			for _, anchor := range anchors {
				a.roll.expect(id, expectedRun{evidence: "a signed receipt names it", aliveAt: anchor.Time})
			}
		}
	}
	return a.finish(ctx)
}

// CheckRun checks the log of a run, and of all that one start led to.
func (svc *Service) CheckRun(ctx context.Context, id string) (*Report, error) {
	head, err := svc.Store.Head(ctx, id)
	if err != nil {
		return nil, err
	}
	a, err := svc.beginAudit(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.checkLogs(ctx, nil, head.Lease.Root, id); err != nil {
		return nil, err
	}
	return a.finish(ctx)
}

func (a *auditing) finish(ctx context.Context) (*Report, error) {
	if err := a.service.accountForRuns(ctx, a.roll, a.result); err != nil {
		return nil, err
	}
	a.result.Verified = len(a.result.Breaks) == 0 && len(a.result.Missing) == 0
	return a.result, nil
}

func (a *auditing) checkLogs(ctx context.Context, projects []string, root, headOf string) error {
	for after := ""; ; {
		runs, err := a.service.Store.ChainedRuns(ctx, projects, root, after)
		if err != nil || len(runs) == 0 {
			return err
		}
		for _, run := range runs {
			// A receipt is read before its log, so that it never names an event that has yet to be seen.
			a.readReceipts(ctx, run.Project)
			head, err := a.checkLog(ctx, run)
			if err != nil {
				return err
			}
			if run.ID == headOf && head.Seq > 0 {
				a.result.Head = &head
			}
			after = run.ID
		}
	}
}

func (a *auditing) readReceipts(ctx context.Context, project string) {
	if _, isRead := a.signed[project]; isRead {
		return
	}
	anchors, err := a.service.anchors(ctx, a.roll.trust, project)
	if err != nil {
		a.result.Notes = append(a.result.Notes, fmt.Sprintf("the receipts of %s cannot be read: %v", project, err))
	}
	a.signed[project] = anchors
}

// anchors come from git, since whoever can rewrite a log can also take the receipts out of it.
func (svc *Service) anchors(ctx context.Context, trust receipts.Trust, project string) (map[string][]receipts.Anchor, error) {
	if trust == nil {
		return nil, nil
	}
	repo, err := git.FindObjects(ctx, svc.Home.Folder(project))
	if errors.Is(err, git.ErrNoRepository) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return trust.Anchors(ctx, repo, delivery.RunTrailer+": ")
}

// anchorsOf returns the links that receipts say a run's log must have.
// It leaves out those that a restore may have taken from the log, and adds a note about them.
func (a *auditing) anchorsOf(run store.ChainedRun) []receipts.Anchor {
	all := a.signed[run.Project][run.ID]
	binding := slices.DeleteFunc(slices.Clone(all), func(anchor receipts.Anchor) bool {
		return slices.ContainsFunc(a.gaps, func(g gap) bool { return g.contains(anchor.Time) })
	})
	if len(binding) < len(all) {
		const note = "Run %s got a receipt after a backup was taken, and that backup was restored. " +
			"So it shipped something that its log may not show."
		a.result.Notes = append(a.result.Notes, fmt.Sprintf(note, run.ID))
	}
	return binding
}

// checkLog checks a run's hash chain, and holds it against the receipts. If the log is whole, it returns its last link.
func (a *auditing) checkLog(ctx context.Context, run store.ChainedRun) (head auditlog.Link, err error) {
	if run.Root != run.ID {
		a.roll.expect(run.Root, expectedRun{evidence: "it led to run " + run.ID, isAccountable: true})
	}
	signedHashes := map[int][]string{}
	lastSigned := 0
	for _, anchor := range a.anchorsOf(run) {
		signedHashes[anchor.Seq] = append(signedHashes[anchor.Seq], anchor.SHA256)
		lastSigned = max(lastSigned, anchor.Seq)
	}
	var rewritten *auditlog.Break
	broken, err := a.service.Store.CheckChain(ctx, run, func(link auditlog.Link, called string) {
		head = link
		if called != "" {
			a.roll.expect(called, expectedRun{evidence: "run " + run.ID + " called it", isAccountable: true})
		}
		differs := slices.ContainsFunc(signedHashes[link.Seq], func(hash string) bool { return hash != link.Hash })
		if differs && rewritten == nil {
			const problem = "is not what a signed receipt names: it or one before it was altered, and the hashes were made anew"
			rewritten = &auditlog.Break{Run: run.ID, Seq: link.Seq, Problem: problem}
		}
	})
	if err != nil {
		return auditlog.Link{}, err
	}
	if rewritten != nil {
		broken = rewritten
	}
	if broken == nil && head.Seq < lastSigned {
		problem := fmt.Sprintf("is missing: a signed receipt names event %d", lastSigned)
		broken = &auditlog.Break{Run: run.ID, Seq: head.Seq + 1, Problem: problem}
	}
	a.result.Runs++
	a.result.Events += head.Seq
	if broken != nil {
		a.result.Breaks = append(a.result.Breaks, *broken)
		return auditlog.Link{}, nil
	}
	a.result.Anchored += lastSigned
	return head, nil
}
