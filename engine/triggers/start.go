package triggers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/engine/audit/auditlog"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// event is one occurrence of a trigger, which a server has claimed: a tick, a push, a pull request's head or a delivery.
type event struct {
	// project is a path. actor names the kind of trigger.
	project, workflow, actor string
	// key is that of the event's run. It follows from the event, so that the event starts at most one run.
	key string
	// branch is where the event happened. It is "" for the tracked branch.
	branch string
	// prepare returns the run to start, or an ignored error. The request that it is given has the workflow, the key and the actor.
	prepare func(launch.Request) (*launch.PreparedRun, error)
	// shouldAnnounce reports whether people are told of a refusal with some reason. If it is nil, they never are.
	shouldAnnounce func(reason string) bool
}

func always(string) bool { return true }

// ignored is the error of an event that is to start no run, and that is no one's mistake. It is the reason, and may be empty.
type ignored string

func (i ignored) Error() string { return string(i) }

// outcome is what became of an event.
type outcome struct {
	// status is Started, Ignored or Refused. An overlap rule can also make it Skipped, or leave it Due.
	status store.TriggerStatus
	runID  string
	// reason says why no run started. It is masked, and fit to be stored.
	reason string
	// refusal is the error behind the status Refused.
	refusal error
	// created must be passed to Launch.Drive.
	created launch.Created
}

// create stores an event's run, without setting it going. It returns only errors that may pass, after which the event stays due.
func (svc *Service) create(ctx context.Context, e event) (outcome, error) {
	plan, err := e.prepare(launch.Request{Workflow: e.workflow, Key: e.key, Actor: e.actor, IsTriggered: true})
	if err != nil {
		return svc.decline(ctx, e, err)
	}
	created, err := svc.Launch.Create(ctx, plan)
	if err != nil {
		return svc.decline(ctx, e, err)
	}
	return outcome{status: store.Started, runID: created.Run.ID, created: created}, nil
}

// start is create, for a run that begins at once.
func (svc *Service) start(ctx context.Context, e event) (outcome, error) {
	result, err := svc.create(ctx, e)
	if err != nil {
		return outcome{}, err
	}
	return result, svc.Launch.Drive(result.created)
}

// decline gives the outcome of an event whose run was not started. If the cause may pass, it returns that cause.
func (svc *Service) decline(ctx context.Context, e event, cause error) (outcome, error) {
	// The run may have started before the project changed: on another server, or here before a crash.
	earlier, err := svc.runOf(ctx, e)
	if err != nil {
		return outcome{}, err
	}
	if earlier != "" {
		return outcome{status: store.Started, runID: earlier}, nil
	}
	if reason, isIgnored := errors.AsType[ignored](cause); isIgnored {
		return outcome{status: store.Ignored, reason: string(reason)}, nil
	}
	if !errs.IsRefusal(cause) {
		return outcome{}, cause
	}
	masker, err := svc.Secrets.Masker(ctx, e.project)
	if err != nil {
		return outcome{}, fmt.Errorf("loading the project's secrets: %w", err)
	}
	refused := outcome{status: store.Refused, reason: usertext.Reason(masker.Text(cause.Error())), refusal: cause}
	if e.shouldAnnounce == nil || !e.shouldAnnounce(refused.reason) {
		return refused, nil
	}
	return refused, svc.announceRefusal(ctx, e, refused.reason)
}

// runOf returns the id of an event's run, or "" if it has none.
func (svc *Service) runOf(ctx context.Context, e event) (string, error) {
	return svc.Store.RunWithKey(ctx, &flow.Origin{Project: e.project, Workflow: e.workflow, Key: e.key})
}

// announceRefusal tells people, through the audit log and so through chat, of a start that nobody was there to see fail.
func (svc *Service) announceRefusal(ctx context.Context, e event, reason string) error {
	refs, err := svc.Store.ObservedRefs(ctx, e.project)
	if err != nil {
		return err
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "trigger_refused", e.actor, cmp.Or(usertext.Storable(e.branch), refs.Tracked), "")
	entry.Project = e.project
	entry.Workflow = e.workflow
	entry.Comment = reason
	return svc.Store.Record(ctx, entry)
}

// A firing is the row of a push, a pull request's head or a delivery. Ticks have a table of their own.

// eventOf describes a firing. The caller adds how to prepare its run.
func eventOf(firing store.Firing) event {
	return event{project: firing.Project, workflow: firing.Workflow, actor: firing.Kind, key: keyPrefix(firing.Kind) + firing.ID}
}

// keyPrefix starts the keys of the runs of one kind of firing.
func keyPrefix(actor string) string { return store.TriggerKeyPrefix + actor + "/" }

// dueFirings returns a project's firings of one kind that have yet to start, oldest first.
func (svc *Service) dueFirings(ctx context.Context, project, kind string) ([]store.Firing, error) {
	due, err := svc.Store.Firings(ctx, project, store.Due)
	if err != nil {
		return nil, err
	}
	slices.Reverse(due)
	return slices.DeleteFunc(due, func(firing store.Firing) bool { return firing.Kind != kind }), nil
}

// settle records what became of a firing. With a status, the firing then speaks for its commit on the forge under that status.
func (svc *Service) settle(ctx context.Context, firing store.Firing, result outcome, status *store.CommitStatus) error {
	firing.Status = result.status
	firing.RunID = result.runID
	firing.Reason = result.reason
	firing.Subject = usertext.Storable(firing.Subject)
	firing.Inputs = ""
	// The status comes first, since a firing that is still due after a crash comes here again.
	if status != nil && result.status != store.Ignored {
		if err := svc.claimStatus(ctx, firing, *status); err != nil {
			return err
		}
	}
	return svc.Store.SettleFiring(ctx, firing)
}

// runsAtOnce is how many runs of pushes may be busy in a project. The runs of pull requests have the same limit.
const runsAtOnce = 16

// freeSlots returns how many more runs of one kind of firing may start. A run that only waits, as for a merge, takes no slot.
func (svc *Service) freeSlots(ctx context.Context, project, kind string) (int, error) {
	unfinished, err := svc.Store.Unfinished(ctx, project, keyPrefix(kind))
	if err != nil {
		return 0, err
	}
	return svc.slotsBeside(unfinished), nil
}

// slotsBeside is freeSlots for a caller who has read the unfinished runs.
func (svc *Service) slotsBeside(unfinished []store.KeyedRun) int {
	busy := 0
	for _, run := range unfinished {
		if run.Status == flow.Running && !svc.Runner.Local(run.ID).IsParked {
			busy++
		}
	}
	return max(0, runsAtOnce-busy)
}

// cancelRun cancels a run that a later event has replaced. Its always nodes still run.
func (svc *Service) cancelRun(ctx context.Context, id, actor, reason string) error {
	cancel := &flow.Cancel{Actor: actor, Reason: reason, Force: flow.StopSteps, Once: true}
	err := svc.Runner.Signal(ctx, id, store.Signal{Run: id, Cancel: cancel})
	// A refusal means that the run has just ended by itself.
	if errs.IsRefusal(err) {
		return nil
	}
	return err
}

// cancelReplaced cancels the runs that a tick or a push replaces. It starts when they have ended.
func (svc *Service) cancelReplaced(ctx context.Context, ids []string, actor, reason string) error {
	for _, id := range ids {
		state, err := svc.Store.Load(ctx, id)
		if err != nil {
			return err
		}
		if ending := state.Run.Ending; ending != nil && ending.Force >= flow.StopSteps {
			continue
		}
		if err := svc.cancelRun(ctx, id, actor, reason); err != nil {
			return err
		}
	}
	return nil
}
