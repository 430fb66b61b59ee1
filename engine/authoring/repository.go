package authoring

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"sluice/engine/audit/auditlog"
	"sluice/engine/errs"
	"sluice/engine/gallery"
	"sluice/engine/git"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/lazy"
	"sluice/templates"
)

// Repository is a served project as the editor needs it: its files at a commit, its drafts, and a way to commit.
type Repository struct {
	service *Service
	name    string
	path    string
}

// Repository returns that of a registered project.
func (svc *Service) Repository(project projectref.Project) Repository {
	return Repository{svc, project.Name, project.Path}
}

// open looks the project up afresh, since an editing session outlasts a change of its branch.
func (r Repository) open(ctx context.Context) (*projects.Project, error) {
	project, err := r.service.Projects.ByName(ctx, r.name)
	if err != nil {
		return nil, err
	}
	if project.Path != r.path {
		return nil, errs.NotFoundf("project %s has been removed", r.name)
	}
	return r.service.Projects.AtTip(ctx, project)
}

// Tip returns the tracked branch, the commit at its end and the files there.
func (r Repository) Tip(ctx context.Context) (branch, commit string, files templates.Source, err error) {
	p, err := r.open(ctx)
	if err != nil {
		return "", "", nil, err
	}
	return p.Tip.Branch, p.Tip.Commit, p.Source, nil
}

var commitName = lazy.Regexp(`^[0-9a-f]{40,64}\^?$`)

// At returns the files at a commit of the tracked branch, or with ^ before it. Before the first there are none.
func (r Repository) At(ctx context.Context, commit string) (templates.Source, error) {
	p, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	if !commitName().MatchString(commit) || !p.Repo.Contains(ctx, p.Tip.Commit, strings.TrimSuffix(commit, "^")) {
		return nil, errs.NotFoundf("%.80q is not a commit of %s", commit, p.Tip.Branch)
	}
	return p.At(commit).Source, nil
}

// OnBranch returns the tip of a branch, and the files at one of its commits, or with "" at that tip.
func (r Repository) OnBranch(ctx context.Context, branch, commit string) (last string, files templates.Source, err error) {
	p, err := r.open(ctx)
	if err != nil {
		return "", nil, err
	}
	last, err = p.Repo.Tip(ctx, branch)
	if err != nil {
		return "", nil, err
	}
	commit = cmp.Or(commit, last)
	if !p.Repo.Contains(ctx, last, commit) {
		return "", nil, errs.NotFoundf("%.80q is no longer a commit of %s", commit, branch)
	}
	return last, p.At(commit).Source, nil
}

// LastChange returns the last commit of the tracked branch that changed a file, and its author. Both are "" if that is not known.
func (r Repository) LastChange(ctx context.Context, file string) (commit, author string) {
	p, err := r.open(ctx)
	if err != nil {
		return "", ""
	}
	revisions, err := p.Repo.Revisions(ctx, p.Tip.Commit, path.Join(p.Prefix(), file), 1)
	if err != nil || len(revisions) == 0 {
		return "", ""
	}
	return revisions[0].Commit, revisions[0].Author
}

// Revisions lists the commits of the tracked branch that changed a file, newest first.
func (r Repository) Revisions(ctx context.Context, file string) ([]git.Revision, error) {
	const most = 100
	p, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	revisions, err := p.Repo.Revisions(ctx, p.Tip.Commit, path.Join(p.Prefix(), file), most)
	for i := range revisions {
		for _, name := range []*string{&revisions[i].File, &revisions[i].Earlier} {
			*name = strings.TrimPrefix(*name, p.Prefix()+"/")
		}
	}
	return revisions, err
}

// Drafts returns the stored drafts by file: that of one file, or with "" all.
func (r Repository) Drafts(ctx context.Context, file string) (map[string][]byte, error) {
	return r.service.Store.Drafts(ctx, r.path, file)
}

// SaveDraft stores a draft, or with nil removes it.
func (r Repository) SaveDraft(ctx context.Context, file string, data []byte) error {
	return r.service.Store.SaveDraft(ctx, r.path, file, data)
}

// create makes a new branch at a commit.
func (r Repository) create(ctx context.Context, p *projects.Project, branch, commit string) error {
	if p.URL == "" {
		if err := p.Repo.CheckUnused(ctx, p.Tip.Branch, branch); err != nil {
			return err
		}
		return p.Repo.CreateBranch(ctx, branch, commit)
	}
	if err := p.Repo.CheckNewBranch(ctx, branch); err != nil {
		return err
	}
	err := r.move(ctx, p, branch, "", commit)
	// The remote has had such a branch since the last fetch, and the check now says so.
	if errors.Is(err, git.ErrMoved) {
		return p.Repo.CheckNewBranch(ctx, branch)
	}
	return err
}

// move moves a branch. A remote project's moves only if the remote takes it.
func (r Repository) move(ctx context.Context, p *projects.Project, branch, from, to string) error {
	mirror, err := r.service.Projects.Mirror(ctx, r.path)
	if err != nil {
		return err
	}
	if mirror != nil {
		return mirror.MoveBranch(ctx, branch, from, to)
	}
	return p.Repo.MoveBranch(ctx, branch, from, to)
}

// Commit commits files, of which nil removes one, on top of parent: to a new branch, or with "" to the tracked one.
// It calls before with the commit, ahead of any change to a branch. It returns "" if the tracked branch is no longer at parent.
func (r Repository) Commit(
	ctx context.Context, parent, newBranch string, files map[string][]byte, person, message string, before func(commit string) error,
) (string, error) {
	return r.commit(ctx, newCommit{parent, newBranch, newBranch != "", files, person, message}, before)
}

// Amend is Commit, for another branch that is there already. It returns "" if that branch is no longer at parent.
func (r Repository) Amend(
	ctx context.Context, parent, branch string, files map[string][]byte, person, message string, before func(commit string) error,
) (string, error) {
	return r.commit(ctx, newCommit{parent, branch, false, files, person, message}, before)
}

type newCommit struct {
	parent, branch  string
	isNewBranch     bool
	files           map[string][]byte
	person, message string
}

func (r Repository) commit(ctx context.Context, c newCommit, before func(commit string) error) (string, error) {
	if err := usertext.Check("the message", c.message, usertext.MaxNoteBytes); err != nil {
		return "", err
	}
	if err := usertext.Check("the branch", c.branch, usertext.MaxKeyBytes); err != nil {
		return "", err
	}
	p, err := r.open(ctx)
	if err != nil {
		return "", err
	}
	inRepository := map[string][]byte{}
	for name, data := range c.files {
		inRepository[path.Join(p.Prefix(), name)] = data
	}
	commit, err := p.Repo.CommitFiles(ctx, c.parent, inRepository, git.AuthorOf(c.person), c.message)
	if err != nil {
		return "", errs.Refusal(err.Error())
	}
	if err := before(commit); err != nil {
		return "", err
	}
	branch := cmp.Or(c.branch, p.Tip.Branch)
	if c.isNewBranch {
		err = r.create(ctx, p, branch, commit)
	} else {
		err = r.move(ctx, p, branch, c.parent, commit)
	}
	if errors.Is(err, git.ErrMoved) {
		return "", nil
	}
	if err != nil {
		return "", errs.Refusal(err.Error())
	}
	return commit, nil
}

// ConfirmCommit reports whether a branch has a person's commit of some files. If so, it sees to it that the audit log has that once.
func (r Repository) ConfirmCommit(ctx context.Context, branch, commit, person string, files []string) (hasLanded bool, err error) {
	p, err := r.open(ctx)
	if err != nil {
		return false, err
	}
	tip, err := p.Repo.TipIfAny(ctx, branch)
	if err != nil || tip == "" || !p.Repo.Contains(ctx, tip, commit) {
		return false, err
	}
	entry := auditlog.NewEntry(r.service.Now.Stamp(), "file_committed", person, strings.Join(files, ", "), branch)
	entry.Project = r.path
	entry.Digest = commit
	filter := store.AuditFilter{Projects: []string{r.path}, Type: entry.Type, Actor: person, Limit: 100}
	recent, err := r.service.Store.Audit(ctx, filter)
	if err != nil || slices.ContainsFunc(recent, func(known auditlog.Entry) bool { return known.Digest == commit }) {
		return true, err
	}
	return true, r.service.Store.Record(ctx, entry)
}

// Template returns the workflow file of an entry, and all its files that the tracked branch lacks.
func (r Repository) Template(ctx context.Context, id string) (workflow string, files map[string][]byte, err error) {
	p, err := r.open(ctx)
	if err != nil {
		return "", nil, err
	}
	entry, err := gallery.FindTemplate(ctx, p, r.service.Home, id)
	if err == nil {
		files, err = entry.Lacking(p.Source)
	}
	if err != nil {
		return "", nil, err
	}
	return entry.File(), files, nil
}
