package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/home"
	"sluice/engine/pin"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates"
)

// Limits on the texts that people attach to runs.
const (
	MaxNoteBytes = 16 << 10
	MaxKeyBytes  = 256
)

// Start is a request to run a workflow.
type Start struct {
	// Workflow is a name or a path.
	Workflow string
	Inputs   map[string]any
	Mode     templates.Mode
	// Ref is where a worktree starts. Default: the checkout as it stands.
	Ref string
	// Key makes the start idempotent within the project and workflow.
	Key   string
	Meta  string
	Actor string
	// Draft is a workflow's file as it is being edited. It runs in place of the tracked branch's.
	Draft map[string][]byte

	isTriggered bool
	// pushed is the branch whose move to the commit in Ref starts the run.
	pushed string
}

// triggerKeys starts the keys of the runs that nobody asked for.
const triggerKeys = "on/"

var errTriggerKey = invalid("keys that start with %s belong to goals and triggers", triggerKeys)

// Plan is a start that has been checked, with its version pinned. Nothing is stored yet.
type Plan struct {
	project *Project
	version *pin.Version
	origin  flow.Origin
	// capture is set when worktrees start from the checkout as it stands.
	capture bool
	// uncommitted is set when a server rewinds a run that started so.
	uncommitted bool
	// rewound is the run, and carried its first events, if it starts from a snapshot.
	rewound *flow.StateMachine
	carried flow.Output
	// claim is set if the run is a goal's.
	claim *backlog.Claim
}

func checkText(name, text string, limit int) error {
	if len(text) > limit {
		return invalid("%s is longer than the limit of %d bytes", name, limit)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return invalid("%s is not UTF-8 text", name)
	}
	return nil
}

// CheckTexts refuses what is too long or is not text, which JSON would quietly change.
func (s Start) CheckTexts() error {
	problems := []error{checkText("the note", s.Meta, MaxNoteBytes), checkText("the key", s.Key, MaxKeyBytes), checkText("the ref", s.Ref, MaxKeyBytes)}
	for name, value := range s.Inputs {
		if text, isText := value.(string); isText && !utf8.ValidString(text) {
			problems = append(problems, invalid("input %q: it is not UTF-8 text", name))
		}
	}
	return errors.Join(problems...)
}

// Plan checks a start and pins its version.
func (p *Project) Plan(ctx context.Context, start Start) (*Plan, error) {
	if modes := start.Mode.Choices(); start.Mode != "" && !slices.Contains(modes, string(start.Mode)) {
		return nil, invalid("there is no mode %q; %s", start.Mode, suggest.Hint(string(start.Mode), modes))
	}
	if err := start.CheckTexts(); err != nil {
		return nil, err
	}
	if strings.HasPrefix(start.Key, triggerKeys) && !start.isTriggered {
		return nil, errTriggerKey
	}
	current, err := p.pin(ctx, start.Workflow, start.Draft)
	if err != nil {
		return nil, err
	}
	version := current.Version
	if version.IfStarted != nil {
		return nil, p.forUser(slices.Clone(version.IfStarted))
	}
	w, settings := version.Entry.Workflow, version.Entry.Project
	inputs, err := w.BindInputs(start.Inputs)
	if err != nil {
		return nil, Invalid(err.Error())
	}
	if own := version.Mode(); p.tip != nil && own.Stricter(start.Mode) != cmp.Or(start.Mode, own) {
		return nil, Forbidden(fmt.Sprintf("%s runs in %s mode, and through a server a mode can only be tightened", w.Name, own))
	}
	plan := &Plan{project: p, version: version, origin: flow.Origin{
		ID: newRunID(), Project: p.key(), Workflow: w.Name, File: w.File.Path, Version: flow.Version{Digest: version.Digest, Commit: current.commit},
		Inputs: inputs, Actor: start.Actor, Meta: start.Meta, Key: start.Key, Ref: start.Ref,
		Mode: cmp.Or(start.Mode, version.Mode()), Floor: start.Mode, TrackedBranch: settings.Branch,
	}}
	plan.origin.Workspace = flow.Workspace{Kind: cmp.Or(w.Workspace, templates.Worktree), Owner: plan.origin.ID, Prefix: p.prefix()}
	if start.pushed != "" {
		err = plan.placeAtPush(ctx, start.pushed, start.Ref)
	} else {
		err = plan.place(ctx, start.Ref)
	}
	if err == nil {
		plan.findFork(ctx)
		plan.distrustTargets()
	}
	if start.Draft != nil {
		// A draft is on no branch, whatever it is based on.
		plan.origin.Draft = true
		plan.origin.Untrusted = true
		plan.origin.Version.Dirty = true
		plan.origin.Branch = ""
	}
	return plan, err
}

func newRunID() string {
	id := make([]byte, flow.IDBytes)
	_, _ = rand.Read(id) // It never fails.
	return hex.EncodeToString(id)
}

// ErrDraining refuses a start on a server that is about to stop.
var ErrDraining = errors.New("the server is shutting down; try again in a moment")

// Start stores a run and sets it going. If its key has been used, it returns the earlier run instead.
func (e *Engine) Start(ctx context.Context, plan *Plan) (run RunSummary, isNew bool, err error) {
	run, d, err := e.create(ctx, plan)
	if d == nil {
		return run, false, err
	}
	return run, true, e.drive(d)
}

// create stores a run, and returns the driver that the caller must set going. An earlier run with its key has none.
func (e *Engine) create(ctx context.Context, plan *Plan) (run RunSummary, d *driver.Driver, err error) {
	origin := plan.origin
	if run, err := e.runWithKey(ctx, &origin); run.ID != "" || err != nil {
		return run, nil, err
	} else if e.IsDraining() {
		return run, nil, ErrDraining
	} else if err := e.preflight(ctx, plan); err != nil {
		return run, nil, err
	}
	dir := e.config.Home.Run(origin.ID)
	if err := os.MkdirAll(dir, home.Private); err != nil {
		return run, nil, err
	}
	if plan.capture {
		var base flow.Snapshot
		base, err = workspace.Capture(ctx, plan.project.repo, e.config.Home.Index(origin.ID), origin.Workspace.Prefix, plan.version.Entry.Project.Copy)
		origin.Workspace.Base = base.Commit
	}
	machine, out := plan.rewound, plan.carried
	if machine == nil {
		machine, out = flow.Begin(plan.version.Entry, origin, e.host.Now())
	}
	var at store.Placement
	if err == nil {
		at, err = e.placement(ctx, plan)
	}
	// A pull request's merge result, or another run's snapshot, is on no branch that a worker could fetch.
	if base := origin.Workspace.Base; err == nil && at.IsPortable && base != "" && base != plan.project.tip.commit {
		err = e.host.Files.SendSnapshot(ctx, store.Lease{}, origin.ID, workspace.Mirror(e.config.Home, origin.Project, nil), base, "")
	}
	if err == nil {
		d, err = driver.Create(ctx, e.host, plan.version, machine, out, at, plan.claim)
	}
	if err == nil {
		e.versions.put(plan.version)
		return summaryOf(d.State()), d, nil
	}
	if _ = os.RemoveAll(dir); errors.Is(err, store.ErrTaken) {
		run, err = e.runWithKey(ctx, &origin)
		return run, nil, err
	}
	return run, nil, fmt.Errorf("starting the run: %w", err)
}

func (e *Engine) runWithKey(ctx context.Context, origin *flow.Origin) (run RunSummary, err error) {
	if origin.Key == "" {
		return run, nil
	}
	id, err := e.store.RunWithKey(ctx, origin)
	if id == "" || err != nil {
		return run, err
	}
	earlier, err := e.store.Load(ctx, id)
	switch {
	case err != nil:
		return run, err
	case !reflect.DeepEqual(earlier.Origin.From, origin.From):
		return run, refuse("the key %q belongs to run %s, which did not start from the same snapshot; choose another key", origin.Key, id)
	case expr.Text(earlier.Origin.Inputs) != expr.Text(origin.Inputs):
		return run, refuse("the key %q belongs to run %s, which has other inputs; choose another key", origin.Key, id)
	case earlier.Origin.Draft != origin.Draft || origin.Draft && earlier.Origin.Version.Digest != origin.Version.Digest:
		return run, refuse("the key %q belongs to run %s, which is of another workflow; choose another key", origin.Key, id)
	case earlier.Origin.Ref != origin.Ref:
		return run, refuse("the key %q belongs to run %s, which started from another ref; choose another key", origin.Key, id)
	case origin.Floor != "" && earlier.Origin.Mode != origin.Floor:
		return run, refuse("the key %q belongs to run %s, which is in %s mode; choose another key", origin.Key, id, earlier.Origin.Mode)
	default:
		return summaryOf(earlier), nil
	}
}
