package authoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"sluice/engine/git"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/templates"
)

// openRemote returns the project, and the name of its tracked branch's remote or "".
// A project that is itself a remote has none, since its commits are made there.
func (r Repository) openRemote(ctx context.Context) (p *projects.Project, remote string, err error) {
	p, err = r.open(ctx)
	if err != nil || p.URL != "" {
		return p, "", err
	}
	remote, err = p.Repo.RemoteOf(ctx, p.Tip.Branch)
	return p, remote, err
}

// Remote returns the name of the tracked branch's remote, or "" if there is none, and how many commits that remote lacks.
func (r Repository) Remote(ctx context.Context) (name string, ahead int, err error) {
	p, remote, err := r.openRemote(ctx)
	switch {
	case err != nil:
		return "", 0, err
	case p.URL != "":
		return "origin", 0, nil
	case remote == "":
		return "", 0, nil
	}
	ahead, err = p.Repo.Unpublished(ctx, remote, p.Tip.Commit)
	return remote, ahead, err
}

// pullPatience is short because a person is waiting. The push waits longer, and merges what a pull has missed.
const pullPatience = 5 * time.Second

// Pull brings a branch, or with "" the tracked one, up to its remote where that is only a step forward. It returns what stands
// in the way of committing to the branch. A remote that is away is no error: the push will say so.
func (r Repository) Pull(ctx context.Context, branch string) (obstacle string, hasAnswered bool, err error) {
	p, remote, err := r.openRemote(ctx)
	if err != nil {
		return "", false, err
	}
	briefly, cancel := context.WithTimeout(ctx, pullPatience)
	defer cancel()
	if p.URL != "" {
		return "", r.service.Projects.Fetch(briefly, projectref.Project{Path: r.path}) == nil, nil
	}
	branch = cmp.Or(branch, p.Tip.Branch)
	ours, err := p.Repo.TipIfAny(ctx, branch)
	if err != nil || remote == "" || ours == "" {
		return "", true, err
	}
	theirs, problem := p.Repo.Fetch(briefly, remote, branch, ours)
	switch {
	case errors.Is(problem, git.ErrRewritten):
		return problem.Error(), true, nil
	case problem != nil:
		return "", strings.Contains(problem.Error(), "couldn't find remote ref"), nil
	case theirs == ours || !p.Repo.Contains(ctx, theirs, ours):
		return "", true, nil
	}
	if problem := r.move(ctx, p, branch, ours, theirs); problem != nil && !errors.Is(problem, git.ErrMoved) {
		obstacle = fmt.Sprintf("%s has new commits, and %v", remote, problem)
	}
	return obstacle, true, nil
}

// Push pushes a branch to the remote, and reports whether there is one. If the remote's tracked branch has gone another way,
// it merges that first.
func (r Repository) Push(ctx context.Context, branch, person string) (hasRemote bool, err error) {
	const mostTries = 3
	for range mostTries {
		hasRemote, err = r.pushOnce(ctx, branch, person)
		// Git says this if someone pushed just after the fetch.
		if err == nil || !strings.Contains(err.Error(), "(fetch first)") {
			break
		}
	}
	return hasRemote, err
}

func (r Repository) pushOnce(ctx context.Context, branch, person string) (hasRemote bool, err error) {
	p, remote, err := r.openRemote(ctx)
	if remote == "" || err != nil {
		return err != nil || p.URL != "", err
	}
	ours, err := p.Repo.Tip(ctx, branch)
	if err != nil {
		return true, err
	}
	if branch != p.Tip.Branch {
		return true, pushProposal(ctx, p, remote, branch, ours)
	}
	// The fetch also fails for a branch that the remote has yet to get.
	theirs, err := p.Repo.Fetch(ctx, remote, branch, ours)
	if errors.Is(err, git.ErrRewritten) {
		return true, err
	}
	if err == nil && !p.Repo.Contains(ctx, ours, theirs) {
		merged, err := mergeWithRemote(ctx, p, remote, ours, theirs, person)
		if err == nil {
			err = r.move(ctx, p, branch, ours, merged)
		}
		if err != nil {
			return true, fmt.Errorf("%s has commits that cannot be merged here: %w", remote, err)
		}
		ours = merged
	}
	return true, p.Repo.Push(ctx, remote, branch, ours)
}

// pushProposal pushes a branch other than the tracked one.
// It must be new on the remote, unless the remote has an earlier commit of its own.
func pushProposal(ctx context.Context, p *projects.Project, remote, branch, ours string) error {
	pushed := git.Tracking(remote, branch)
	if p.Repo.Contains(ctx, ours, pushed) && !p.Repo.Contains(ctx, p.Tip.Commit, pushed) {
		return p.Repo.Push(ctx, remote, branch, ours)
	}
	return p.Repo.PushNew(ctx, remote, branch, ours)
}

// Withdraw takes the unpushed commits from parent to commit off the tracked branch, and brings in the remote's instead. It calls before
// ahead of that. It does nothing unless the branch ends with them, and the remote has commits that can be merged only without them.
func (r Repository) Withdraw(ctx context.Context, parent, commit, person string, before func() error) error {
	p, remote, err := r.openRemote(ctx)
	if err != nil || remote == "" || p.Tip.Commit != commit {
		return err
	}
	theirs, err := p.Repo.LastSeen(ctx, remote, p.Tip.Branch)
	if err != nil || p.Repo.Contains(ctx, commit, theirs) {
		return err
	}
	if _, err := mergeWithRemote(ctx, p, remote, commit, theirs, person); err == nil {
		return nil
	}
	merged, err := mergeWithRemote(ctx, p, remote, parent, theirs, person)
	if err != nil {
		return err
	}
	if err := before(); err != nil {
		return err
	}
	return r.move(ctx, p, p.Tip.Branch, commit, merged)
}

// mergeWithRemote returns a commit, on no branch, that has both ours and theirs.
func mergeWithRemote(ctx context.Context, p *projects.Project, remote, ours, theirs, person string) (string, error) {
	if p.Repo.Contains(ctx, theirs, ours) {
		return theirs, nil
	}
	merged, err := p.Repo.MergeCommit(ctx, ours, theirs, git.AuthorOf(person), fmt.Sprintf("Merge %s/%s", remote, p.Tip.Branch))
	if err != nil {
		return "", err
	}
	return merged, checkMerge(ctx, p, ours, theirs, merged)
}

// checkMerge is strict, since nobody looks at this merge: lines can merge cleanly into the wrong node.
func checkMerge(ctx context.Context, p *projects.Project, ours, theirs, merged string) error {
	fromOurs, err := p.Repo.Diff(ctx, ours, merged)
	if err != nil {
		return err
	}
	fromTheirs, err := p.Repo.Diff(ctx, theirs, merged)
	if err != nil {
		return err
	}
	folder := path.Join(p.Prefix(), templates.ProjectDir) + "/"
	for _, file := range fromOurs.Files {
		if strings.HasPrefix(file, folder) && templates.IsYAML(file) && slices.Contains(fromTheirs.Files, file) {
			return fmt.Errorf("both sides changed %s; pull and settle that in a checkout", file)
		}
	}
	isValid := func(commit string) bool {
		result, err := p.At(commit).Validate(nil)
		return err == nil && result.Valid
	}
	if !isValid(merged) && isValid(ours) && isValid(theirs) {
		return errors.New("together they make a workflow invalid; pull and settle that in a checkout")
	}
	return nil
}

// IsPushed reports whether a commit has no remote to go to, or that remote's branch is known to have it.
func (r Repository) IsPushed(ctx context.Context, branch, commit string) bool {
	p, remote, err := r.openRemote(ctx)
	return err == nil && (remote == "" || p.Repo.Contains(ctx, git.Tracking(remote, branch), commit))
}
