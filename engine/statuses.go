package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/store"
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

// settleWithStatus is settle, with the firing then speaking for its commit under the status, if that is not nil.
func (e *Engine) settleWithStatus(ctx context.Context, firing store.Firing, status *store.CommitStatus, err error) error {
	if status == nil || !isRefusal(err) && firing.RunID == "" {
		return e.settle(ctx, firing, err)
	}
	status.Project = firing.Project
	status.CommitID = firing.CommitID
	status.Workflow = firing.Workflow
	status.Kind = firing.Kind
	status.Firing, status.At, status.RunID, status.Name, status.Branch = firing.ID, firing.At, firing.RunID, storable(status.Name), storable(status.Branch)
	if firing.RunID == "" {
		masker, maskErr := e.masker(ctx, firing.Project)
		if status.Reason = storable(fmt.Sprintf("%.500s", masker.Text(err.Error()))); maskErr != nil {
			return maskErr
		}
	}
	// It comes first, since a firing that is still due after a crash comes here again.
	if claimErr := e.store.ClaimStatus(ctx, *status); claimErr != nil {
		return claimErr
	}
	return e.settle(ctx, firing, err)
}

// keepReporting tells the forge how the project's runs stand. It only reads what they have committed, so it holds none up.
func (f *follower) keepReporting(ctx context.Context) {
	var forgotAt time.Time
	for wait := askGitEvery; pause(ctx, wait, f.statusNews) == nil; {
		terms := f.terms.Load()
		if wait = askGitEvery; terms == nil || terms.Forge == nil {
			continue
		}
		behind, err := f.store.StatusesBehind(ctx, f.project.Path, mostStatusFailures)
		if len(behind) > 0 || err != nil {
			wait = lookEvery
		}
		for i := 0; i < len(behind) && err == nil; i++ {
			if behind[i].NotBefore <= f.host.Now().UnixMilli() {
				err = f.sendStatus(ctx, terms, behind[i])
			}
		}
		if err == nil && time.Since(forgotAt) > forgetEvery {
			forgotAt, err = time.Now(), f.store.ForgetStatuses(ctx, f.project.Path, f.host.Now().Add(-statusesKept), mostStatusFailures)
		}
		f.report(err)
	}
}

// sendStatus sends a status as it is once it is held, so an older one can never follow a newer.
func (f *follower) sendStatus(ctx context.Context, terms *forgeTerms, c store.CommitStatus) error {
	sending, cancel := context.WithTimeout(ctx, statusSending)
	defer cancel()
	c, err := f.store.HoldStatus(ctx, c, f.host.Now(), f.host.Now().Add(statusHold))
	if errors.Is(err, store.ErrTaken) {
		return nil
	}
	if err != nil {
		return err
	}
	host, word, err := f.reach(ctx, c.Project, terms.Forge)
	// However quick a run was, it was pending first.
	if err == nil && c.Shown == "" && c.Status.IsFinal() {
		if err = host.SetStatus(sending, c.CommitID, f.statusOf(c, flow.Running)); err == nil {
			c.Shown = flow.Running
		}
	}
	if wanted := f.statusOf(c, c.Status); err == nil && (c.Shown == "" || c.Shown == unknownStatus || wanted != f.statusOf(c, c.Shown)) {
		err = host.SetStatus(sending, c.CommitID, wanted)
	}
	if c.NotBefore, c.Problem = 0, word(err); err == nil {
		c.Shown, c.Failures = c.Status, 0
	} else if limited, ok := errors.AsType[forge.RateLimited](err); ok {
		// A wait that the forge asks for is no failure of this status.
		c.NotBefore = f.host.Now().Add(time.Until(limited.Until)).UnixMilli()
	} else if ctx.Err() == nil {
		c.NotBefore, c.Failures = f.host.Now().Add(min(firstStatusRetry<<min(c.Failures, 10), longestStatusRetry)).UnixMilli(), c.Failures+1
	}
	if err != nil && c.Shown != "" {
		c.Shown = unknownStatus
	}
	return f.store.ReleaseStatus(context.WithoutCancel(ctx), c)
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

func (e *Engine) statusOf(c store.CommitStatus, run flow.RunStatus) forge.Status {
	status := cmp.Or(statusWords[run], forge.Status{Verdict: forge.Pending, Description: "Running"})
	status.Name = c.Name
	status.Branch = c.Branch
	status.Fork = c.Fork
	status.Link = e.Advertised() + "/runs/" + c.RunID
	if run == store.NotRun {
		status.Verdict = forge.Error
		status.Description = "Not run: " + c.Reason
		status.Link = e.Advertised()
	}
	return status
}

// forgeProblem says what keeps a trigger from seeing pull requests, or its last status from the forge.
func (e *Engine) forgeProblem(ctx context.Context, project string, t Trigger, current inForce, values map[string]string) (string, error) {
	settings := current.Entry.Project.Forge
	if settings == nil && t.Kind == PushActor {
		return "", nil
	}
	if _, err := forge.New(settings, values); err != nil {
		return err.Error(), nil //nolint:nilerr // It is the problem that is asked for.
	}
	seen, err := e.store.ObservedPulls(ctx, project)
	if err != nil || seen.Problem != "" && t.Kind == PullRequestActor {
		return seen.Problem, err
	}
	latest, err := e.store.LatestStatus(ctx, project, t.Workflow, t.Kind)
	if latest.Problem == "" {
		return "", err
	}
	return fmt.Sprintf("the forge did not take the status of %.12s: %s", latest.CommitID, latest.Problem), err
}
