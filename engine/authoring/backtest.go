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
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/engine/usertext"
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
	// Judged counts the verdicts that were compared, one for each visit and stage.
	Judged int `json:"judged"`
	// Unknown counts the verdicts whose facts are gone, or were never kept.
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

// rulesOf reads a project's rules with a trial's files in place of its own.
func rulesOf(p *projects.Project, trial Trial) (*templates.Loader, *policies.Set, error) {
	// Nil hides a file of the project.
	overlay := map[string][]byte{}
	if trial.AllPolicies {
		names, _ := p.Source.List(templates.PoliciesDir) // Opening the project lists them again, and reports any error.
		for _, name := range names {
			overlay[name] = nil
		}
	}
	for name, text := range trial.Files {
		isPolicy := path.Dir(name) == templates.PoliciesDir
		isProjectFile := path.Dir(name) == templates.ProjectDir && templates.NameOf(name) == "project"
		if !templates.IsYAML(name) || !isPolicy && !isProjectFile {
			return nil, nil, errs.Invalidf("%.200q is not a policy file or the project file", name)
		}
		overlay[name] = nil
		if text != nil {
			overlay[name] = append([]byte{}, *text...)
		}
	}
	loader, rules, err := pin.Open(templates.Overlay{Source: p.Source, Files: overlay})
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
	filter := store.Filter{Projects: []string{p.Key()}, Workflow: trial.Workflow, Limit: cmp.Or(trial.Runs, DefaultBacktestRuns)}
	past, err := svc.Store.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	// A workflow that has been removed can still have runs, so its name is checked only if it has none.
	if len(past) == 0 && trial.Workflow != "" {
		if _, err := loader.Path(trial.Workflow); err != nil {
			return nil, projects.AsMistake(err)
		}
	}
	b := &backtest{service: svc, settings: loader.Project, rules: rules}
	b.Backtest = Backtest{Runs: len(past), Shifts: []Shift{}}
	for _, run := range past {
		if err := b.replay(ctx, run.Origin.ID, nil); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(b.Shifts, loosestFirst)
	for i := range b.Shifts {
		b.Shifts[i].Text = b.Shifts[i].inWords()
	}
	return &b.Backtest, nil
}

func loosestFirst(a, b Shift) int {
	strictness := func(effect policies.Effect) int { return slices.Index(effect.Choices(), string(effect)) }
	tightening := func(shift Shift) int { return strictness(shift.Now) - strictness(shift.Was) }
	return cmp.Or(cmp.Compare(tightening(a), tightening(b)), cmp.Compare(strictness(a.Was), strictness(b.Was)))
}

func (s *Shift) inWords() string {
	was := map[policies.Effect]string{policies.Allow: "passed", policies.Ask: "asked", policies.Deny: "were denied"}[s.Was]
	now := map[policies.Effect]string{policies.Allow: "pass", policies.Ask: "ask", policies.Deny: "be denied"}[s.Now]
	if s.Count == 1 {
		return fmt.Sprintf("1 step that %s would now %s", strings.Replace(was, "were", "was", 1), now)
	}
	return fmt.Sprintf("%d steps that %s would now %s", s.Count, was, now)
}
