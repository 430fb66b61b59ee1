package environments

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/runs"
	"sluice/engine/store"
)

// Promotion asks for the release of another environment.
type Promotion struct {
	From string `json:"from"`
	// Expect, if it is set, is the deployment that the person saw in From. The promotion is refused if another has replaced it.
	Expect string `json:"expect,omitempty"`
}

// Promote starts a run that deploys the release of another environment to the named one, with no rebuild.
func (svc *Service) Promote(ctx context.Context, by access.Caller, project, name string, wanted Promotion) (runs.Overview, error) {
	s, err := svc.siteWith(ctx, project, wanted.From, name)
	if err != nil {
		return runs.Overview{}, err
	}
	if wanted.From == name {
		return runs.Overview{}, errs.Invalid("a promotion leads from one environment to another")
	}
	from, err := svc.describe(ctx, s, wanted.From)
	switch {
	case err != nil:
		return runs.Overview{}, err
	case from.Current == nil:
		return runs.Overview{}, errs.Refusef("nothing has been deployed to %s yet", wanted.From)
	case wanted.Expect != "" && wanted.Expect != from.Current.Deployment:
		return runs.Overview{}, errs.Refusef("%s has changed since you looked: it now has %s", wanted.From, from.Current.Release)
	case from.Uncertain != nil:
		const refusal = "it is uncertain what %s has, since the deployment of %s did not succeed; deploy there again, or roll it back"
		return runs.Overview{}, errs.Refusef(refusal, wanted.From, from.Uncertain.Release)
	}
	source, err := svc.releaseNamed(ctx, s.key(wanted.From), from.Current.Deployment)
	if err != nil {
		return runs.Overview{}, err
	}
	if err := svc.checkRollbackPassed(ctx, *source); err != nil {
		return runs.Overview{}, err
	}
	return svc.redeploy(ctx, by, s, flow.KindPromotion, name, *source)
}

// checkRollbackPassed refuses a release that a rollback has put in place, if a check has then failed on it.
// A promotion goes on from the release's first run, which knows nothing of that.
func (svc *Service) checkRollbackPassed(ctx context.Context, d store.Deployment) error {
	if d.Kind != flow.KindRollback {
		return nil
	}
	run, err := svc.Store.Load(ctx, d.Root)
	if err == nil && run.Run.Status == flow.Failed {
		return errs.Refusef("run %s rolled %s back to %s, and then failed; resume it first", d.Root, d.Environment, d.Release.Label)
	}
	return err
}

// Rollback starts a run that deploys an earlier release of an environment again, with no rebuild.
// to is a release's label, a deployment's id or a commit. With "", it is the release before the current one.
func (svc *Service) Rollback(ctx context.Context, by access.Caller, project, name, to string) (runs.Overview, error) {
	s, err := svc.siteWith(ctx, project, name)
	if err != nil {
		return runs.Overview{}, err
	}
	var target *store.Deployment
	if to == "" {
		target, err = svc.releaseBefore(ctx, s.key(name))
	} else {
		target, err = svc.releaseNamed(ctx, s.key(name), to)
	}
	if err != nil {
		return runs.Overview{}, err
	}
	return svc.redeploy(ctx, by, s, flow.KindRollback, name, *target)
}

// releaseBefore returns the deployment that a plain rollback goes back to.
func (svc *Service) releaseBefore(ctx context.Context, key store.EnvironmentKey) (found *store.Deployment, err error) {
	state, err := svc.Store.Environment(ctx, key)
	if err != nil {
		return nil, err
	}
	if state.Current == nil {
		return nil, errs.Refusef("no release has succeeded in %s yet, so there is none to go back to", key.Name)
	}
	// A rollback that has not taken effect is tried again. The current release is the very one that it was to take away.
	for _, d := range []*store.Deployment{state.Uncertain, state.Hold} {
		if d != nil && d.Kind == flow.KindRollback && d.Previous != nil && d.Previous.ID == state.Current.ID {
			return d, nil
		}
	}
	// What a person wants undone is then the deployment that failed, or that has yet to end.
	if state.Uncertain != nil || slices.ContainsFunc(state.Open, isRunning) {
		return state.Current, nil
	}
	// After a rollback, the search goes on from where that release first stood. A second rollback must not bring the bad one back.
	current, err := svc.original(ctx, *state.Current)
	if err != nil {
		return nil, err
	}
	isPastCurrent := false
	err = svc.Store.EachSuccess(ctx, key, func(d store.Deployment) bool {
		if isPastCurrent && d.Release.Digest() != current.Release.Digest() {
			found = &d
		}
		isPastCurrent = isPastCurrent || d.ID == current.ID
		return found == nil
	})
	if err == nil && found == nil {
		return nil, errs.Refusef("%s has had no release before %s", key.Name, current.Release.Label)
	}
	return found, err
}

// releaseNamed returns the latest deployment that succeeded in an environment with some label, id or commit.
func (svc *Service) releaseNamed(ctx context.Context, key store.EnvironmentKey, name string) (found *store.Deployment, err error) {
	const shortestCommit = 7
	err = svc.Store.EachSuccess(ctx, key, func(d store.Deployment) bool {
		if d.Release.Label == name || d.ID == name || len(name) >= shortestCommit && strings.HasPrefix(d.Release.Commit, name) {
			found = &d
		}
		return found == nil
	})
	if err == nil && found == nil {
		return nil, errs.NotFoundf("no release %.80q has succeeded in %s; sluice environments history %[2]s lists them", name, key.Name)
	}
	return found, err
}

// original returns the deployment that a rollback repeats, and any other as it is. Its run has all that led to the release.
func (svc *Service) original(ctx context.Context, d store.Deployment) (store.Deployment, error) {
	if d.Kind != flow.KindRollback {
		return d, nil
	}
	source, err := svc.Store.Deployment(ctx, d.Source)
	if err != nil || source == nil {
		return d, err
	}
	return *source, nil
}

func (svc *Service) redeploy(
	ctx context.Context, by access.Caller, s site, kind flow.DeploymentKind, name string, source store.Deployment,
) (runs.Overview, error) {
	if s.settings.Environments[name] == nil {
		return runs.Overview{}, errs.Refusef("the project file on %s no longer has the environment %s", s.Tip.Branch, name)
	}
	source, err := svc.original(ctx, source)
	if err != nil {
		return runs.Overview{}, err
	}
	shown, err := svc.describe(ctx, s, name)
	if err != nil {
		return runs.Overview{}, err
	}
	request := launch.RedeployRequest{Kind: kind, Environment: name, Source: source, Actor: by.Person}
	if shown.Current != nil {
		request.Replaces = shown.Current.Deployment
		isInPlace := slices.Contains(source.Digests(), shown.Current.Digest) && shown.Status == Deployed
		if isInPlace {
			return runs.Overview{}, errs.Refusef("%s has %s already", name, source.Release.Label)
		}
	}
	return svc.Launch.Redeploy(ctx, s.Project, request)
}

func isRunning(d store.Deployment) bool { return d.Status == flow.DeploymentRunning }

// LiftHold lets new releases reach an environment again after a rollback. Those that the hold has kept waiting go on.
// expect, if it is set, is the rollback that the person saw. The hold of a later one is not lifted.
func (svc *Service) LiftHold(ctx context.Context, by access.Caller, project, name, expect string) (Environment, error) {
	s, err := svc.siteWith(ctx, project, name)
	if err != nil {
		return Environment{}, err
	}
	if terms := s.settings.Environments[name]; terms.HasApprovers() {
		approvers := s.settings.People(terms.Approvers)
		if !flow.IsAmong(by.Person, by.Groups, approvers) {
			return Environment{}, errs.Forbidden(fmt.Sprintf("to lift the hold on %s takes %s", name, flow.Anyone(approvers)))
		}
	}
	state, err := svc.Store.Environment(ctx, s.key(name))
	if err != nil {
		return Environment{}, err
	}
	if state.Hold == nil {
		return Environment{}, errs.Refusef("%s is not held", name)
	}
	if expect != "" && expect != state.Hold.ID {
		return Environment{}, errs.Refusef("%s has been rolled back again since you looked, to %s", name, state.Hold.Release.Label)
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "hold_lifted", by.Person, name, "")
	entry.Project = project
	err = svc.Store.LiftHold(ctx, s.key(name), state.Hold.ID, entry)
	if errors.Is(err, store.ErrTaken) {
		return Environment{}, errs.Refusef("the hold on %s has changed meanwhile; look at it again", name)
	}
	if err != nil {
		return Environment{}, err
	}
	for _, open := range state.Open {
		if open.Hold != "" && !isRunning(open) {
			resume := &flow.Resume{Actor: by.Person, KeepPause: true}
			// This gives the run a driver. One that has a driver refuses, and finds out by itself.
			_ = svc.Runner.Signal(ctx, open.Root, store.Signal{Run: open.Root, Resume: resume})
		}
	}
	return svc.describe(ctx, s, name)
}
