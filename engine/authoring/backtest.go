package authoring

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/engine/workspace"
	"sluice/policies"
	"sluice/templates"
)

// Limits on a backtest.
const (
	DefaultBacktestRuns = 200
	MaxBacktestRuns     = 10_000
	mostStepsListed     = 50
)

// Trial is a set of rules to try on past runs.
type Trial struct {
	// Files replaces policy files and the project file, or with null removes them. With AllPolicies, no other policy file counts.
	Files       map[string]*string `json:"files,omitempty"`
	AllPolicies bool               `json:"all_policies,omitempty"`
	Workflow    string             `json:"workflow,omitempty"`
	Runs        int                `json:"runs,omitempty"`
}

// Backtest is what some rules would have said in past runs.
type Backtest struct {
	Runs int `json:"runs"`
	// Judged counts the verdicts that were compared, one for each visit and stage. Unknown counts those whose facts are gone or were never kept.
	Judged  int     `json:"judged"`
	Unknown int     `json:"unknown"`
	Shifts  []Shift `json:"shifts"`
}

// Shift is the steps whose verdict would change in one way.
type Shift struct {
	Was   policies.Effect `json:"was"`
	Now   policies.Effect `json:"now"`
	Count int             `json:"count"`
	Text  string          `json:"text"`
	// Steps holds the latest of them.
	Steps []ShiftedStep `json:"steps"`
}

// ShiftedStep is one of them.
type ShiftedStep struct {
	Run      string         `json:"run"`
	Workflow string         `json:"workflow"`
	Node     string         `json:"node"`
	Stage    policies.Stage `json:"stage"`
	Time     time.Time      `json:"time"`
	WasRule  string         `json:"was_rule"`
	Rule     string         `json:"rule"`
	Reason   string         `json:"reason"`
}

// LocalTrial returns the rules of a checkout, to try on a server's runs.
func LocalTrial(p *projects.Project) (Trial, error) {
	loader, _, err := pin.Open(p.Source)
	if err != nil {
		return Trial{}, err
	}
	if problems := loader.Problems(); len(problems) > 0 {
		return Trial{}, p.ForUser(problems)
	}
	trial := Trial{Files: map[string]*string{}, AllPolicies: true}
	for name, text := range loader.Files() {
		trial.Files[name] = &text
	}
	return trial, nil
}

func rulesOf(p *projects.Project, trial Trial) (*templates.Loader, *policies.Set, error) {
	files := map[string][]byte{}
	if trial.AllPolicies {
		names, _ := p.Source.List(templates.PoliciesDir) // Opening the project lists them again.
		for _, name := range names {
			files[name] = nil
		}
	}
	for name, text := range trial.Files {
		if dir := path.Dir(name); dir != templates.PoliciesDir && (dir != templates.ProjectDir || templates.NameOf(name) != "project") || !templates.IsYAML(name) {
			return nil, nil, errs.Invalidf("%.200q is not a policy file or the project file", name)
		}
		if files[name] = nil; text != nil {
			files[name] = append([]byte{}, *text...)
		}
	}
	loader, rules, err := pin.Open(templates.Overlay{Source: p.Source, Files: files})
	if err != nil {
		return nil, nil, projects.AsMistake(err)
	}
	if problems := loader.Problems(); len(problems) > 0 {
		return nil, nil, p.ForUser(problems)
	}
	return loader, rules, nil
}

// Backtest judges the steps of a project's latest runs again, under its rules as a trial has them.
func (svc *Service) Backtest(ctx context.Context, p *projects.Project, trial Trial) (*Backtest, error) {
	if trial.Runs < 0 || trial.Runs > MaxBacktestRuns {
		return nil, errs.Invalidf("runs must be from 1 to %d", MaxBacktestRuns)
	}
	if err := usertext.Check("the workflow", trial.Workflow, usertext.MaxKeyBytes); err != nil {
		return nil, err
	}
	loader, rules, err := rulesOf(p, trial)
	if err != nil {
		return nil, err
	}
	runs, err := svc.Store.Runs(ctx, store.Filter{Projects: []string{p.Key()}, Workflow: trial.Workflow, Limit: cmp.Or(trial.Runs, DefaultBacktestRuns)})
	// A workflow that has been removed can still have runs.
	if err == nil && len(runs) == 0 && trial.Workflow != "" {
		_, err = loader.Path(trial.Workflow)
		err = projects.AsMistake(err)
	}
	b := &backtest{Backtest: Backtest{Runs: len(runs), Shifts: []Shift{}}, service: svc, repo: p.Repo, settings: loader.Project, rules: rules}
	for i := 0; i < len(runs) && err == nil; i++ {
		err = b.replay(ctx, runs[i].Origin.ID, nil)
	}
	// What gets looser comes first.
	slices.SortFunc(b.Shifts, func(a, b Shift) int {
		rank := func(e policies.Effect) int { return slices.Index(e.Choices(), string(e)) }
		return cmp.Or(rank(a.Now)-rank(a.Was)-rank(b.Now)+rank(b.Was), rank(a.Was)-rank(b.Was))
	})
	for i := range b.Shifts {
		b.Shifts[i].word()
	}
	return &b.Backtest, err
}

func (s *Shift) word() {
	was := map[policies.Effect]string{policies.Allow: "passed", policies.Ask: "asked", policies.Deny: "were denied"}[s.Was]
	now := map[policies.Effect]string{policies.Allow: "pass", policies.Ask: "ask", policies.Deny: "be denied"}[s.Now]
	if s.Text = fmt.Sprintf("%d steps that %s would now %s", s.Count, was, now); s.Count == 1 {
		s.Text = fmt.Sprintf("1 step that %s would now %s", strings.Replace(was, "were", "was", 1), now)
	}
}

type backtest struct {
	Backtest
	service  *Service
	repo     git.Repo
	settings *templates.Project
	rules    *policies.Set
}

// replay walks through a run's log, and into each run that it calls.
func (b *backtest) replay(ctx context.Context, id string, callers []*flow.StateMachine) error {
	origin, definition, err := b.service.Projects.Pinned(ctx, id)
	if err != nil {
		return err
	}
	definition.Project, definition.Policies = b.settings, b.rules
	m := flow.New(definition, &flow.State{})
	// A step that asks is judged again once it is approved, and so is each attempt. A visit counts once, by its first change.
	compared := map[string]bool{}
	before := map[string]*policies.Facts{}
	called := map[string]bool{}
	compare := func(event flow.Event, stage policies.Stage, was flow.PolicyDecided) {
		key := fmt.Sprint(event.Node, "/", stage, m.State.Node(event.Node).Visits)
		hasShifted, isKnown := compared[key]
		if !isKnown {
			b.Judged++
		}
		if was.Facts == nil || was.Facts.Budget == nil && b.rules.ReadsMeters() {
			if compared[key] = true; !isKnown {
				b.Judged, b.Unknown = b.Judged-1, b.Unknown+1
			}
			return
		}
		now := was.Added()
		for _, facts := range m.RebuildFacts(callers, definition.Workflow.Nodes[event.Node], stage, was.Facts) {
			now = now.Join(b.rules.Judge(stage, facts))
		}
		if compared[key] = hasShifted || now.Effect != "" && now.Effect != was.Effect; compared[key] && !hasShifted {
			b.note(was.Effect, now.Effect, ShiftedStep{id, origin.Workflow, event.Node, stage, event.Time, was.Rule(), now.Rule(), now.Reason()})
		}
	}
	return runs.Feed{Events: b.service.Store.Events}.Each(ctx, id, store.EventFilter{}, func(event flow.Event) error {
		switch data := event.Data.(type) {
		case flow.PolicyDecided:
			if data.Facts != nil {
				before[event.Node] = data.Facts
				compare(event, data.Stage, data)
			}
		case flow.NodeFinished:
			// With no after-rule that could match, there was no verdict to record.
			if s := m.State.Node(event.Node); b.rules.HasAfterRules() && s.Acting && !s.Judged && before[event.Node] != nil && definition.Workflow.Nodes[event.Node].Kind.StartsProcess() {
				facts := b.factsAfter(ctx, origin, *before[event.Node], s.Before, m.State.Run.Snapshot.Tree, event.Time)
				compare(event, policies.After, flow.PolicyDecided{Verdict: policies.NoObjection(), Facts: facts})
			}
		}
		m.State.Apply(&event)
		if started, ok := event.Data.(flow.StepStarted); ok && started.Child != "" && !called[started.Child] {
			called[started.Child] = true
			return b.replay(ctx, started.Child, append([]*flow.StateMachine{m}, callers...))
		}
		return nil
	})
}

// factsAfter returns nil if the snapshots are gone.
func (b *backtest) factsAfter(ctx context.Context, origin *flow.Origin, facts policies.Facts, from, to string, at time.Time) *policies.Facts {
	if facts.Time, facts.Change = at, (policies.Change{}); from == to || from == "" || to == "" {
		return &facts
	}
	diff, err := b.repo.Diff(ctx, from, to)
	if err != nil && home.IsRemote(origin.Project) {
		if _, err = b.service.Projects.RepositoryWith(ctx, origin.Project, origin.ID, from, to); err == nil {
			diff, err = b.repo.Diff(ctx, from, to)
		}
	}
	if err != nil {
		return nil
	}
	weakened, err := workspace.WeakenedTests(ctx, b.repo, from, to, diff)
	if err != nil {
		return nil
	}
	facts.Change = policies.Change{Files: diff.Files, Deleted: diff.Deleted, WeakenedTests: weakened, Lines: diff.Lines}
	return &facts
}

func (b *backtest) note(was, now policies.Effect, step ShiftedStep) {
	i := slices.IndexFunc(b.Shifts, func(s Shift) bool { return s.Was == was && s.Now == now })
	if i < 0 {
		i, b.Shifts = len(b.Shifts), append(b.Shifts, Shift{Was: was, Now: now})
	}
	if b.Shifts[i].Count++; len(b.Shifts[i].Steps) < mostStepsListed {
		b.Shifts[i].Steps = append(b.Shifts[i].Steps, step)
	}
}
