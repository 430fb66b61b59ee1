package triggers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/templates"
)

const (
	// A sender gives up before its hold ends, so that what it sends never comes after another's.
	statusSending, statusHold = 45 * time.Second, time.Minute
	// A status that fails is tried less and less often, for about a day. A local commit may be pushed meanwhile.
	firstStatusRetry, longestStatusRetry = 2 * time.Second, 30 * time.Minute
	mostStatusFailures                   = 60
	// For this long, a run that is resumed changes its status again.
	statusesKept = 14 * 24 * time.Hour
	// unknownStatus is what a forge shows after a request whose answer was lost.
	unknownStatus flow.RunStatus = "unknown"
)

// claimStatus has a settled firing speak for its commit on the forge, under a status's name.
func (svc *Service) claimStatus(ctx context.Context, firing store.Firing, status store.CommitStatus) error {
	status.Name = usertext.Storable(status.Name)
	status.Branch = usertext.Storable(status.Branch)
	status.Project = firing.Project
	status.CommitID = firing.CommitID
	status.Workflow = firing.Workflow
	status.Kind = firing.Kind
	status.Firing = firing.ID
	status.At = firing.At
	status.RunID = firing.RunID
	status.Reason = firing.Reason
	return svc.Store.ClaimStatus(ctx, status)
}

// statusSender tells the forge how a project's runs stand. It only reads what they have committed, so it holds no run up.
type statusSender struct {
	follower *follower
	// forgotAt is when old statuses were last removed.
	forgotAt time.Time
}

func (s *statusSender) round(ctx context.Context) (time.Duration, error) {
	f := s.follower
	svc := f.service
	settings := f.forge.Load()
	if settings == nil || settings.Forge == nil {
		return askGitEvery, nil
	}
	behind, err := svc.Store.StatusesBehind(ctx, f.project.Path, mostStatusFailures)
	if err != nil {
		return lookEvery, err
	}
	wait := askGitEvery
	for _, status := range behind {
		wait = lookEvery
		if status.NotBefore > svc.Now().UnixMilli() {
			continue
		}
		if err := svc.sendStatus(ctx, settings, status); err != nil {
			return wait, err
		}
	}
	if time.Since(s.forgotAt) <= time.Hour {
		return wait, nil
	}
	s.forgotAt = time.Now()
	return wait, svc.Store.ForgetStatuses(ctx, f.project.Path, svc.Now().Add(-statusesKept), mostStatusFailures)
}

// sendStatus sends a commit's status as it stands once this server holds it, so that an older status never follows a newer.
func (svc *Service) sendStatus(ctx context.Context, settings *forgeSettings, status store.CommitStatus) error {
	sending, cancel := context.WithTimeout(ctx, statusSending)
	defer cancel()
	status, err := svc.Store.HoldStatus(ctx, status, svc.Now(), svc.Now().Add(statusHold))
	if errors.Is(err, store.ErrTaken) {
		return nil
	}
	if err != nil {
		return err
	}
	host, describe, err := svc.openForge(ctx, status.Project, settings.Forge)
	if err == nil {
		err = svc.showStatus(sending, host, &status)
	}
	status.NotBefore = 0
	status.Problem = describe(err)
	if err != nil {
		svc.noteStatusFailure(ctx, &status, err)
	} else {
		status.Shown = status.Status
		status.Failures = 0
	}
	return svc.Store.ReleaseStatus(context.WithoutCancel(ctx), status)
}

// showStatus has the forge show a status, unless it is known to show the same already.
func (svc *Service) showStatus(ctx context.Context, host forge.Forge, status *store.CommitStatus) error {
	// However quick a run was, the forge is told that it was pending first.
	if status.Shown == "" && status.Status.IsFinal() {
		if err := host.SetStatus(ctx, status.CommitID, svc.statusOf(*status, flow.Running)); err != nil {
			return err
		}
		status.Shown = flow.Running
	}
	wanted := svc.statusOf(*status, status.Status)
	isKnown := status.Shown != "" && status.Shown != unknownStatus
	if isKnown && wanted == svc.statusOf(*status, status.Shown) {
		return nil
	}
	return host.SetStatus(ctx, status.CommitID, wanted)
}

// noteStatusFailure decides when a status that the forge did not take is sent again.
func (svc *Service) noteStatusFailure(ctx context.Context, status *store.CommitStatus, err error) {
	if status.Shown != "" {
		status.Shown = unknownStatus
	}
	// A wait that the forge asks for is no failure of this status, and nor is the server's stop.
	if limited, isLimited := errors.AsType[forge.RateLimited](err); isLimited {
		status.NotBefore = svc.Now().Add(time.Until(limited.Until)).UnixMilli()
	} else if ctx.Err() == nil {
		wait := min(firstStatusRetry<<min(status.Failures, 10), longestStatusRetry)
		status.NotBefore = svc.Now().Add(wait).UnixMilli()
		status.Failures++
	}
}

// A status is public, so it does not quote why a run failed.
var statusWords = map[flow.RunStatus]forge.Status{
	flow.WaitingApproval: {Verdict: forge.Pending, Description: "Waiting for approval"},
	flow.NeedsHuman:      {Verdict: forge.Pending, Description: "Waiting for a person"},
	flow.Paused:          {Verdict: forge.Pending, Description: "Paused"},
	flow.Succeeded:       {Verdict: forge.Success, Description: "Succeeded"},
	flow.Failed:          {Verdict: forge.Failure, Description: "Failed"},
	flow.Rejected:        {Verdict: forge.Failure, Description: "Rejected"},
	flow.Cancelled:       {Verdict: forge.Error, Description: "Cancelled"},
}

func (svc *Service) statusOf(c store.CommitStatus, run flow.RunStatus) forge.Status {
	status := cmp.Or(statusWords[run], forge.Status{Verdict: forge.Pending, Description: "Running"})
	status.Name = c.Name
	status.Branch = c.Branch
	status.Fork = c.Fork
	status.Link = svc.Home.Advertised() + "/runs/" + c.RunID
	if run == store.NotRun {
		status.Verdict = forge.Error
		status.Description = "Not run: " + c.Reason
		status.Link = svc.Home.Advertised()
	}
	return status
}

// forgeProblem says what keeps a trigger from seeing pull requests, or its last status from reaching the forge.
func (svc *Service) forgeProblem(ctx context.Context, project string, t Trigger, settings *templates.Forge) (string, error) {
	if t.Kind == WebhookActor || t.Kind == PushActor && settings == nil {
		return "", nil
	}
	values, err := svc.Secrets.Values(ctx, project)
	if err != nil {
		return "", err
	}
	if _, err := forge.New(settings, values); err != nil {
		return err.Error(), nil //nolint:nilerr // It is the problem that is asked for.
	}
	pulls, err := svc.Store.ObservedPulls(ctx, project)
	if err != nil {
		return "", err
	}
	if pulls.Problem != "" && t.Kind == PullRequestActor {
		return pulls.Problem, nil
	}
	latest, err := svc.Store.LatestStatus(ctx, project, t.Workflow, t.Kind)
	if err != nil || latest.Problem == "" {
		return "", err
	}
	return fmt.Sprintf("the forge did not take the status of %.12s: %s", latest.CommitID, latest.Problem), nil
}
