package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/pin"
	"sluice/engine/projects"
	"sluice/engine/simulate"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/expr/suggest"
	"sluice/templates"
	"sluice/templates/convert"
)

// Request is a request to run a workflow.
type Request struct {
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
	// Inline is a workflow that is given as text, in place of Workflow. Only Submit takes it.
	Inline string

	// IsTriggered is set if a trigger or a goal starts the run. Only those may use a key with store.TriggerKeyPrefix.
	IsTriggered bool
	// PushedBranch is the branch whose move to the commit in Ref starts the run.
	PushedBranch string
}

var errTriggerKey = errs.Invalidf("keys that start with %s belong to goals and triggers", store.TriggerKeyPrefix)

// PreparedRun is a start that has been checked, with its version pinned. Nothing is stored yet.
type PreparedRun struct {
	project *projects.Project
	Version *pin.Version
	Origin  flow.Origin
	// capture is set when worktrees start from the checkout as it stands.
	capture bool
	// uncommitted is set when a server rewinds a run that started so.
	uncommitted bool
	// rewound is the run, and carried its first events, if it starts from a snapshot.
	rewound *flow.StateMachine
	carried flow.Output
	// Claim is set if the run is a goal's.
	Claim *backlog.Claim
}

// CheckTexts refuses what is too long or is not text, which JSON would quietly change.
func (s Request) CheckTexts() error {
	problems := []error{usertext.Check("the note", s.Meta, usertext.MaxNoteBytes), usertext.Check("the key", s.Key, usertext.MaxKeyBytes), usertext.Check("the ref", s.Ref, usertext.MaxKeyBytes)}
	for name, value := range s.Inputs {
		if text, isText := value.(string); isText && !utf8.ValidString(text) {
			problems = append(problems, errs.Invalidf("input %q: it is not UTF-8 text", name))
		}
	}
	return errors.Join(problems...)
}

// Prepare checks a start and pins its version.
func Prepare(ctx context.Context, p *projects.Project, start Request) (*PreparedRun, error) {
	if modes := start.Mode.Choices(); start.Mode != "" && !slices.Contains(modes, string(start.Mode)) {
		return nil, errs.Invalidf("there is no mode %q; %s", start.Mode, suggest.Hint(string(start.Mode), modes))
	}
	if err := start.CheckTexts(); err != nil {
		return nil, err
	}
	if strings.HasPrefix(start.Key, store.TriggerKeyPrefix) && !start.IsTriggered {
		return nil, errTriggerKey
	}
	current, err := p.Pin(ctx, start.Workflow, start.Draft)
	if err != nil {
		return nil, err
	}
	version := current.Version
	if version.IfStarted != nil {
		return nil, p.ForUser(slices.Clone(version.IfStarted))
	}
	w, settings := version.Entry.Workflow, version.Entry.Project
	inputs, err := w.BindInputs(start.Inputs)
	if err != nil {
		return nil, errs.Invalid(err.Error())
	}
	if own := version.Mode(); p.Tip != nil && own.Stricter(start.Mode) != cmp.Or(start.Mode, own) {
		return nil, errs.Forbidden(fmt.Sprintf("%s runs in %s mode, and through a server a mode can only be tightened", w.Name, own))
	}
	plan := &PreparedRun{project: p, Version: version, Origin: flow.Origin{
		ID: NewRunID(), Project: p.Key(), Workflow: w.Name, File: w.File.Path, Version: flow.Version{Digest: version.Digest, Commit: current.Commit},
		Inputs: inputs, Actor: start.Actor, Meta: start.Meta, Key: start.Key, Ref: start.Ref,
		Mode: cmp.Or(start.Mode, version.Mode()), Floor: start.Mode, TrackedBranch: settings.Branch,
	}}
	plan.Origin.Workspace = flow.Workspace{Kind: cmp.Or(w.Workspace, templates.Worktree), Owner: plan.Origin.ID, Prefix: p.Prefix()}
	if start.PushedBranch != "" {
		err = plan.chooseCommitOfPush(ctx, start.PushedBranch, start.Ref)
	} else {
		err = plan.chooseCommit(ctx, start.Ref)
	}
	if err == nil {
		plan.findFork(ctx)
		plan.distrustTargets()
	}
	if start.Draft != nil {
		// A draft is on no branch, whatever it is based on.
		plan.Origin.Draft = true
		plan.Origin.Untrusted = true
		plan.Origin.Version.Dirty = true
		plan.Origin.Branch = ""
	}
	return plan, err
}

func NewRunID() string {
	id := make([]byte, flow.IDBytes)
	_, _ = rand.Read(id) // It never fails.
	return hex.EncodeToString(id)
}

// Notices tells what means something else than it did, in the agent-spine files that the run would read.
func (plan *PreparedRun) Notices() (all []convert.Notice) {
	for _, w := range plan.Version.Entry.Workflow.WithCalled() {
		all = append(all, plan.project.NoticesOf(w)...)
	}
	return all
}

// DryRun plays the run with every step succeeding and every request approved.
func (plan *PreparedRun) DryRun(now time.Time) (*simulate.DryRun, error) {
	dry, err := simulate.Dry(plan.Version.Entry, plan.Origin, now)
	if err != nil {
		return nil, errs.Refusal(err.Error())
	}
	dry.Obstacle = strings.Join(plan.lackingCapabilities(), "\n")
	return dry, nil
}
