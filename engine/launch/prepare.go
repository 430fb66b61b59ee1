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

// Request asks to run a workflow.
type Request struct {
	// Workflow is a name or a path.
	Workflow string
	Inputs   map[string]any
	Mode     templates.Mode
	// Ref is where a worktree starts. Default: the checkout as it stands.
	Ref string
	// Key makes the start idempotent within the project and workflow.
	Key string
	// NoReuse has every step with sources run.
	NoReuse bool
	// Meta is a note to keep with the run.
	Meta  string
	Actor string
	// Draft holds a workflow's file as it is being edited. It runs in place of the tracked branch's.
	Draft map[string][]byte
	// Inline is a workflow that is given as text, in place of Workflow. Only Submit takes it.
	Inline string

	// IsTriggered is set if a trigger or a goal starts the run. Only those may use a key with store.TriggerKeyPrefix.
	IsTriggered bool
	// PushedBranch is the branch whose move to the commit in Ref starts the run.
	PushedBranch string
	// ScheduledAt is the time of the tick that starts the run.
	ScheduledAt time.Time
}

// PreparedRun is a request that has been checked, with its version pinned. Nothing is stored yet.
type PreparedRun struct {
	Version *pin.Version
	Origin  flow.Origin
	// Claim is set if the run is a goal's.
	Claim *backlog.Claim

	project *projects.Project
	// capture is set if the run's worktrees start from the checkout as it stands, with its uncommitted work.
	capture bool
	// uncommitted is set if a server rewinds a run that started with uncommitted work.
	uncommitted bool
	// lacksHostAccess is set if the run is of a registered project that has no host access.
	lacksHostAccess bool
	// rewound is the run's state machine if it starts from a snapshot, and carried holds its first events.
	rewound *flow.StateMachine
	carried flow.Output
}

// CheckTexts refuses a text that is too long, or is not UTF-8. JSON would quietly change such a text.
func (r Request) CheckTexts() error {
	problems := []error{
		usertext.Check("the note", r.Meta, usertext.MaxNoteBytes),
		usertext.Check("the key", r.Key, usertext.MaxKeyBytes),
		usertext.Check("the ref", r.Ref, usertext.MaxKeyBytes),
	}
	for name, value := range r.Inputs {
		if text, isText := value.(string); isText && !utf8.ValidString(text) {
			problems = append(problems, errs.Invalidf("input %q: it is not UTF-8 text", name))
		}
	}
	return errors.Join(problems...)
}

// check refuses a request that is wrong whatever the workflow says.
func (r Request) check() error {
	if modes := r.Mode.Choices(); r.Mode != "" && !slices.Contains(modes, string(r.Mode)) {
		return errs.Invalidf("there is no mode %q; %s", r.Mode, suggest.Hint(string(r.Mode), modes))
	}
	if err := r.CheckTexts(); err != nil {
		return err
	}
	if strings.HasPrefix(r.Key, store.TriggerKeyPrefix) && !r.IsTriggered {
		return errs.Invalidf("keys that start with %s belong to goals and triggers", store.TriggerKeyPrefix)
	}
	return nil
}

// Prepare checks a request, pins its workflow's version and chooses the commit that it runs on.
func Prepare(ctx context.Context, p *projects.Project, request Request) (*PreparedRun, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	pinned, err := p.Pin(ctx, request.Workflow, request.Draft)
	if err != nil {
		return nil, err
	}
	if pinned.IfStarted != nil {
		return nil, p.ForUser(slices.Clone(pinned.IfStarted))
	}
	origin, err := newOrigin(p, pinned, request)
	if err != nil {
		return nil, err
	}
	plan := &PreparedRun{Version: pinned.Version, Origin: origin, project: p}
	if request.PushedBranch != "" {
		err = plan.chooseCommitOfPush(ctx, request.PushedBranch, request.Ref)
	} else {
		err = plan.chooseCommit(ctx, request.Ref)
	}
	if err != nil {
		return nil, err
	}
	plan.findFork(ctx)
	plan.distrustTargets()
	if request.Draft != nil {
		// A draft is on no branch, whatever it is based on.
		plan.Origin.Draft = true
		plan.Origin.Untrusted = true
		plan.Origin.Version.Dirty = true
		plan.Origin.Branch = ""
	}
	return plan, nil
}

// newOrigin describes a new run, but for the commit that it runs on.
func newOrigin(p *projects.Project, pinned projects.Effective, request Request) (flow.Origin, error) {
	w := pinned.Entry.Workflow
	inputs, err := w.BindInputs(request.Inputs)
	if err != nil {
		return flow.Origin{}, errs.Invalid(err.Error())
	}
	mode := cmp.Or(request.Mode, pinned.Mode())
	if p.Tip != nil && pinned.Mode().Stricter(mode) != mode {
		const refusal = "%s runs in %s mode, and through a server a mode can only be tightened"
		return flow.Origin{}, errs.Forbidden(fmt.Sprintf(refusal, w.Name, pinned.Mode()))
	}
	id := NewRunID()
	return flow.Origin{
		ID:            id,
		Project:       p.Key(),
		Workflow:      w.Name,
		File:          w.File.Path,
		Version:       flow.Version{Digest: pinned.Digest, Commit: pinned.Commit},
		Inputs:        inputs,
		Actor:         request.Actor,
		Meta:          request.Meta,
		NoReuse:       request.NoReuse,
		Key:           request.Key,
		Ref:           request.Ref,
		ScheduledAt:   request.ScheduledAt,
		Mode:          mode,
		Floor:         request.Mode,
		TrackedBranch: pinned.Entry.Project.Branch,
		Workspace:     flow.Workspace{Kind: cmp.Or(w.Workspace, templates.Worktree), Owner: id, Prefix: p.Prefix()},
	}, nil
}

// NewRunID returns a random id.
func NewRunID() string {
	id := make([]byte, flow.IDBytes)
	_, _ = rand.Read(id) // It never fails.
	return hex.EncodeToString(id)
}

// Notices lists what has changed its meaning in the agent-spine files that the run would read.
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
