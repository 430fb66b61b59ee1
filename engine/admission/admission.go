// Package admission finds out what the state machine needs to know before a node deploys.
//
// The terms come from the committed tip of the tracked branch, whatever the run has pinned. The commit's branches, tags and
// ancestry come from git, and the rest from the record of deployments. The rules that judge all this are in package flow.
package admission

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/receipts"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// A remote that takes longer than fetchTimeout is used as it was last seen, so that its outage stops no rollback.
	fetchTimeout = 10 * time.Second
	// mostRivals bounds the later deployments that one is compared with.
	mostRivals = 20
)

// Service answers questions about environments.
type Service struct {
	Store    *store.Store
	Projects *projects.Service
}

// Committed returns a project at the tip of its tracked branch, with the project file there.
func (svc *Service) Committed(ctx context.Context, project string) (*projects.Project, *templates.Project, error) {
	p, err := svc.Projects.AtTipByPath(ctx, project)
	if err != nil {
		return nil, nil, err
	}
	// The server keeps the record of a remote project. A second record would let two releases deploy at once.
	if p.Key() != project {
		return nil, nil, errs.Refusef("this is a clone of %s, which a server follows; use --server", p.URL)
	}
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return nil, nil, err
	}
	settings, err := loader.Settings()
	if err != nil {
		return nil, nil, errs.Refusef("the project file on %s has a mistake: %v", p.Tip.Branch, err)
	}
	return p, settings, nil
}

// Settings returns as much of the committed project file as can be read, or nil.
func (svc *Service) Settings(ctx context.Context, project string) *templates.Project {
	p, err := svc.Projects.AtTipByPath(ctx, project)
	if err != nil {
		return nil
	}
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return nil
	}
	return loader.Project
}

// Look answers a query about one of a project's environments.
func (svc *Service) Look(ctx context.Context, project string, query flow.EnvironmentQuery) (flow.EnvironmentFacts, error) {
	if home.IsRemote(project) && !query.IsReview {
		svc.fetch(ctx, project)
	}
	p, settings, err := svc.Committed(ctx, project)
	if err != nil {
		return flow.EnvironmentFacts{}, err
	}
	if err := svc.checkTrackedBranch(ctx, p, settings); err != nil {
		return flow.EnvironmentFacts{}, err
	}
	l := look{store: svc.Store, project: p, query: query, terms: settings.Environments[query.Environment]}
	l.Settings = settings
	l.TrackedBranch = p.Tip.Branch
	if l.terms == nil {
		return l.EnvironmentFacts, nil
	}
	for _, add := range []func(context.Context) error{l.addCommit, l.addEarlierEnvironment, l.addState} {
		if err := add(ctx); err != nil {
			return flow.EnvironmentFacts{}, err
		}
	}
	l.Elsewhere, err = svc.DeployedElsewhere(ctx, p, query.Environment)
	return l.EnvironmentFacts, err
}

// DeployedElsewhere returns the deployment that the record in git names last, if the database does not know it.
// So it is in a clone of a repository that a server deploys, and after a backup has been restored.
func (svc *Service) DeployedElsewhere(ctx context.Context, p *projects.Project, environment string) (*flow.DeploymentRef, error) {
	latest, err := receipts.LatestDeployment(ctx, p.Repo, p.Prefix(), environment)
	if err != nil || latest == nil {
		return nil, err
	}
	isKnown, err := svc.Store.HasDeployment(ctx, store.EnvironmentKey{Project: p.Key(), Name: environment}, latest.ID)
	if err != nil || isKnown {
		return nil, err
	}
	return &flow.DeploymentRef{ID: latest.ID, Run: latest.Run, Release: latest.Release, Commit: latest.Commit}, nil
}

// checkTrackedBranch refuses terms from a branch that is tracked only because it is checked out, as any other could be.
func (svc *Service) checkTrackedBranch(ctx context.Context, p *projects.Project, settings *templates.Project) error {
	registry, err := svc.Projects.Registry(ctx)
	if err != nil || settings.Branch != "" || registry.NameOf(p.Key()) != "" {
		return err
	}
	defaultBranch, err := p.Repo.DefaultBranch(ctx)
	if err != nil || defaultBranch != "" {
		return err
	}
	return errs.Refusef("the repository has no default branch to read the terms from; set branch in the project file, and commit that")
}

// fetch brings this machine's mirror up to date. A worker's may lack the very tag that started the run.
func (svc *Service) fetch(ctx context.Context, project string) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	registry, err := svc.Projects.Registry(ctx)
	if i := slices.Index(registry.Paths(), project); err == nil && i >= 0 {
		_ = svc.Projects.Fetch(ctx, registry[i]) // Reading the tip fails if this machine is known to be behind.
	}
}

// look is the work on one query.
type look struct {
	flow.EnvironmentFacts
	store   *store.Store
	project *projects.Project
	query   flow.EnvironmentQuery
	terms   *templates.Environment
}

func (l *look) key(environment string) store.EnvironmentKey {
	return store.EnvironmentKey{Project: l.project.Key(), Name: environment}
}

func (l *look) addCommit(ctx context.Context) error {
	repo := l.project.Repo
	commit := l.query.Release.Commit
	summary, err := repo.Summary(ctx, commit)
	if err != nil {
		return fmt.Errorf("the repository lacks commit %.7s: %w", commit, err)
	}
	l.CommitTree = summary.Tree
	l.CommittedAt = summary.Time
	globs := append([]string{l.TrackedBranch}, l.terms.Branches...)
	l.Branches, err = repo.BranchesWith(ctx, commit, globs)
	if err != nil {
		return err
	}
	l.WorkflowBranches = l.Branches
	if l.query.WorkflowCommit != commit {
		l.WorkflowBranches, err = repo.BranchesWith(ctx, l.query.WorkflowCommit, globs)
		if err != nil {
			return err
		}
	}
	l.Tags, err = repo.TagsAt(ctx, commit)
	return err
}

// addEarlierEnvironment finds out whether the release has succeeded in the environment that after names.
func (l *look) addEarlierEnvironment(ctx context.Context) error {
	if l.terms.After == "" {
		return nil
	}
	release := l.query.Release
	l.HasPassed, l.Nearest = flow.HasJustPassed(l.query.Unstored, l.terms.After, release)
	if l.HasPassed {
		return nil
	}
	same, err := l.store.SuccessesOf(ctx, l.key(l.terms.After), release.Commit, release.Digest(), 1)
	if len(same) > 0 {
		l.HasPassed = true
		return l.addWithdrawal(ctx, same[0])
	}
	if err != nil || l.Nearest != nil {
		return err
	}
	others, err := l.store.SuccessesOf(ctx, l.key(l.terms.After), release.Commit, "", 1)
	if len(others) > 0 {
		l.Nearest = &others[0].Release
	}
	return err
}

// addWithdrawal looks for a rollback that has taken the earlier environment back to before a release.
func (l *look) addWithdrawal(ctx context.Context, passed store.Deployment) error {
	// Newest first, so each rollback is seen before the deployment that it repeats.
	var rollbacks []store.Deployment
	err := l.store.EachSuccess(ctx, l.key(l.terms.After), func(d store.Deployment) bool {
		rollbacks = slices.DeleteFunc(rollbacks, func(rollback store.Deployment) bool { return rollback.Source == d.ID })
		isLater := d.ID != passed.ID
		if isLater && d.Kind == flow.KindRollback && d.Release.Digest() != passed.Release.Digest() {
			rollbacks = append(rollbacks, d)
		}
		return isLater
	})
	if len(rollbacks) > 0 {
		l.Withdrawal = rollbacks[0].Ref()
	}
	return err
}

func (l *look) addState(ctx context.Context) error {
	key := l.key(l.query.Environment)
	state, err := l.store.Environment(ctx, key)
	if err != nil {
		return err
	}
	commit := l.query.Release.Commit
	l.Current = state.Current.Ref()
	l.Hold = state.Hold.Ref()
	l.Latest = state.Latest
	l.IsOlder = l.Current != nil && isOlder(ctx, l.project, commit, l.Current.Commit)
	// A newer deployment has superseded this one by arriving, even if it has ended before anyone looked at this one again.
	later, err := l.store.DeploymentsSince(ctx, key, l.query.Deployment, mostRivals)
	if err != nil {
		return err
	}
	for _, rival := range slices.Concat(later, state.Open) {
		if rival.Kind != flow.KindRollback && isAncestor(ctx, l.project.Repo, commit, rival.Release.Commit) {
			l.Newer = rival.Ref()
			break
		}
	}
	return nil
}

func isAncestor(ctx context.Context, repo git.Repo, earlier, later string) bool {
	return earlier != later && repo.Contains(ctx, later, earlier)
}

// isOlder reports whether to deploy a commit would move an environment backwards from the current one.
// If neither has the other in its history, as with a fix on a release branch, the one that left the tracked branch first is older.
func isOlder(ctx context.Context, p *projects.Project, commit, current string) bool {
	if p.Repo.Contains(ctx, commit, current) {
		return false
	}
	if p.Repo.Contains(ctx, current, commit) {
		return true
	}
	ownFork := p.Repo.Fork(ctx, commit, p.Tip.Commit)
	currentFork := p.Repo.Fork(ctx, current, p.Tip.Commit)
	// If git cannot tell, a person must.
	if ownFork == "" || currentFork == "" {
		return true
	}
	return isAncestor(ctx, p.Repo, ownFork, currentFork)
}
