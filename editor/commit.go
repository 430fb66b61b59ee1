package editor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Committer is who commits. Only an admin changes policies or the project file on the tracked branch.
type Committer struct {
	Person  string
	IsAdmin bool
}

// Forbidden is the error of a commit that takes an admin.
type Forbidden string

// Error implements error.
func (f Forbidden) Error() string { return string(f) }

// Preview is what committing a version of a draft would do.
type Preview struct {
	Version int64  `json:"version"`
	Branch  string `json:"branch"`
	Commit  string `json:"commit"`
	Remote  string `json:"remote,omitempty"`
	Ahead   int    `json:"ahead,omitempty"`
	// IsGone says that the branch has deleted or renamed the file, which conflicts with the draft's changes.
	IsGone bool `json:"gone,omitempty"`
	// Unreachable says that the remote did not answer, so it may have commits that the preview does not know.
	Unreachable bool                `json:"unreachable,omitempty"`
	Change      FileDiff            `json:"change"`
	Message     string              `json:"message"`
	Conflicts   []Conflict          `json:"conflicts"`
	Diagnostics yamldoc.Diagnostics `json:"diagnostics"`
	Refusal     string              `json:"refusal,omitempty"`
	files       map[string][]byte
}

type shown struct {
	version int64
	files   map[string][]byte
}

// NewCommit asks to commit the version of a draft that a preview showed.
type NewCommit struct {
	Version int64  `json:"version"`
	Message string `json:"message"`
	// Branch is a new one, or that of the draft's proposal. Default: the tracked branch.
	Branch string `json:"branch,omitempty"`
}

// Committed says where a commit went.
type Committed struct {
	Commit   string    `json:"commit"`
	Branch   string    `json:"branch"`
	File     string    `json:"file"`
	Pushed   bool      `json:"pushed"`
	Unpushed *Unpushed `json:"unpushed,omitempty"`
}

// Preview merges in what the branch and its remote have gained, and says what a commit would do.
func (r *Room) Preview(ctx context.Context, by Committer) (*Preview, error) {
	obstacle, hasAnswered, err := r.repository.Pull(ctx, "")
	if err != nil {
		return nil, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	p, err := r.preview(ctx, by)
	if err != nil {
		return nil, err
	}
	p.Refusal = cmp.Or(p.Refusal, obstacle)
	p.Unreachable = !hasAnswered
	p.Remote, p.Ahead, err = r.repository.Remote(ctx)
	return p, err
}

func (r *Room) preview(ctx context.Context, by Committer) (*Preview, error) {
	conflicts, err := r.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	p := &Preview{
		Version:     r.draft.Version,
		Branch:      r.branch,
		Commit:      r.commit,
		Conflicts:   append([]Conflict{}, conflicts...),
		Diagnostics: yamldoc.Diagnostics{},
	}
	if len(conflicts) > 0 {
		atTip, _ := read(r.files, r.file) // It was read for the merge.
		p.IsGone = atTip == nil
	}
	// Compare with the draft's base, so that a draft with conflicts still shows its own changes.
	before := templates.Overlay{Source: r.files, Files: map[string][]byte{r.file: r.draft.Base.Data}}
	names := r.renamedNodes()
	p.files, err = r.changedFiles(before, names)
	if err != nil {
		return nil, err
	}
	if (r.kind != Workflow || r.draft.bringsRules(p.files) || holdsPolicy(p.files)) && !by.IsAdmin {
		p.Refusal = "only an admin commits policies or the project file to " + r.branch + "; commit it to a new branch"
	}
	// A rename also changes the workflow's callers, and they may have changed since the last preview.
	// The draft then gets a new version, so that nobody commits files that they have not seen.
	if r.shown.version == p.Version && !maps.EqualFunc(r.shown.files, p.files, bytes.Equal) {
		if err := r.advance(ctx, r.draft, []Update{{Changes: []TextChange{}}}, nil); err != nil {
			return nil, err
		}
	}
	p.Version = r.draft.Version
	r.shown = shown{r.draft.Version, p.files}
	after := templates.Overlay{Source: before, Files: p.files}
	target := cmp.Or(r.draft.RenameTo, r.file)
	p.Change = compareRenaming(names, before, after, r.file, target, slices.Sorted(maps.Keys(p.files)))
	p.Change.Summary = slices.Insert(p.Change.Summary, min(1, len(p.Change.Summary)), r.draft.brought(p.files)...)
	p.Message = p.Change.message(target)
	p.Diagnostics = append(p.Diagnostics, newMistakes(before, after, target)...)
	if d := r.draft; d.Restored != nil && d.Restored.Text == d.Text {
		subject := fmt.Sprintf("%s: restore the version of %.7s", templates.NameOf(target), d.Restored.Commit)
		p.Message = strings.TrimSpace(subject + "\n\n" + p.Change.list())
	}
	return p, nil
}

func holdsPolicy(files map[string][]byte) bool {
	for file := range files {
		if kind, _ := KindOf(file); kind == Policy {
			return true
		}
	}
	return false
}

// changedFiles returns the files that differ from the branch's. A deleted file has nil.
func (r *Room) changedFiles(before templates.Source, renamedNodes map[string]string) (map[string][]byte, error) {
	d, target := &r.draft, cmp.Or(r.draft.RenameTo, r.file)
	files := map[string][]byte{r.file: nil}
	if !d.Deleted && (d.Base.Data != nil || d.Text != "") {
		files[target] = append([]byte{}, splice.Encode(d.Text, d.Base.Data)...)
	}
	r.addLayout(files, target)
	renames := Renames{Workflow: templates.NameOf(r.file), Nodes: renamedNodes}
	if target != r.file && !d.Deleted {
		if err := r.checkFree(target); err != nil {
			return nil, err
		}
		renames.NewName = templates.NameOf(target)
	}
	if r.kind == Workflow && !d.Deleted && d.Base.Data != nil {
		followers, err := renames.Follow(before)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, followers)
	}
	if files[target] != nil {
		if err := r.addBrought(files); err != nil {
			return nil, err
		}
	}
	for name, data := range files {
		old, err := read(before, name)
		if err != nil {
			return nil, err
		}
		if isSameFile(old, data) {
			delete(files, name)
		}
	}
	return files, nil
}

// addLayout adds the workflow's layout file to files, if nodes have moved or the workflow is renamed or deleted.
func (r *Room) addLayout(files map[string][]byte, target string) {
	if r.kind != Workflow {
		return
	}
	d := &r.draft
	positions := d.Positions
	if r.now.doc != nil && !maps.Equal(positions, d.Base.Positions) {
		positions = positions.only(r.now.doc.Root)
	}
	if !d.Deleted && target == r.file && maps.Equal(positions, d.Base.Positions) {
		return
	}
	files[templates.LayoutOf(r.file)] = nil
	if !d.Deleted {
		files[templates.LayoutOf(target)] = positions.encode()
	}
}

// newMistakes returns those of the committed file, and those that the commit would cause in others.
func newMistakes(before, after templates.Source, file string) yamldoc.Diagnostics {
	all := func(files templates.Source) yamldoc.Diagnostics {
		return readProject(files, func() []string {
			workflows, _ := files.List(templates.WorkflowsDir) // Reading the project has listed them.
			return workflows
		}).problems
	}
	known := map[[2]string]bool{}
	for _, problem := range all(before) {
		known[[2]string{problem.File, problem.Message}] = problem.File != file
	}
	return slices.DeleteFunc(all(after), func(problem yamldoc.Diagnostic) bool { return known[[2]string{problem.File, problem.Message}] })
}

// Commit commits the draft, and then pushes it. If the push fails the draft says so, and Push tries again.
func (r *Room) Commit(ctx context.Context, by Committer, wanted NewCommit) (Committed, error) {
	r.committing.Lock()
	defer r.committing.Unlock()
	// A request that is sent again, after its answer was lost, gets the commit that it made.
	if done, isRepeated := r.committed(wanted); isRepeated {
		return r.push(ctx, by, done)
	}
	// Someone may have pushed since the preview, and a commit on the old tip could not be pushed.
	if branch, exists := r.branchToPull(wanted.Branch); exists {
		if _, _, err := r.repository.Pull(ctx, branch); err != nil {
			return Committed{}, err
		}
	}
	done, err := r.commitLocally(ctx, by, wanted)
	if err != nil {
		return done, err
	}
	return r.push(ctx, by, done)
}

// committed returns the commit that has been made of a version of the draft on a branch, if there is one.
func (r *Room) committed(wanted NewCommit) (Committed, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	last := r.draft.LastCommit
	if last == nil || wanted.Version != r.draft.CommittedAt || last.Branch != cmp.Or(wanted.Branch, r.branch) {
		return Committed{}, false
	}
	return *last, true
}

// branchToPull returns the branch that a commit goes on top of, with "" for the tracked one. A new branch has nothing to pull.
func (r *Room) branchToPull(wanted string) (branch string, exists bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if wanted == "" || wanted == r.branch {
		return "", true
	}
	return wanted, r.isProposal(wanted)
}

func (r *Room) isProposal(branch string) bool {
	return r.draft.Proposal != nil && r.draft.Proposal.Branch == branch
}

func (r *Room) commitLocally(ctx context.Context, by Committer, wanted NewCommit) (done Committed, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if wanted.Branch == r.branch {
		wanted.Branch = ""
	}
	message := strings.TrimSpace(wanted.Message)
	others := slices.DeleteFunc(slices.Clone(r.draft.Authors), func(person string) bool { return person == by.Person })
	if len(others) > 0 && message != "" {
		message += "\n\nEdited with " + strings.Join(others, ", ") + "."
	}
	for tries := 0; done.Commit == ""; tries++ {
		p, err := r.preview(ctx, by)
		if err != nil {
			return done, err
		}
		if err := p.check(wanted, message, tries); err != nil {
			return done, err
		}
		makeCommit := r.repository.Commit
		parent := r.commit
		if r.isProposal(wanted.Branch) {
			makeCommit = r.repository.Amend
			parent, p.files, err = r.amendment(ctx, p.files)
			if err != nil {
				return done, err
			}
		}
		done.Commit, err = makeCommit(ctx, parent, wanted.Branch, p.files, by.Person, message, func(commit string) error {
			next := r.draft
			next.Landing = &landing{commit, cmp.Or(wanted.Branch, r.branch), by.Person, slices.Sorted(maps.Keys(p.files)), parent}
			return r.advance(ctx, next, nil, nil)
		})
		if err != nil {
			return done, err
		}
	}
	done.Branch, done.File = cmp.Or(wanted.Branch, r.branch), cmp.Or(r.draft.RenameTo, r.file)
	return done, r.settleLanding(ctx)
}

// settleLanding looks whether the commit that was about to land did. If so, the draft is committed and waits for its push.
func (r *Room) settleLanding(ctx context.Context) error {
	next, landing := r.draft, r.draft.Landing
	if landing == nil {
		return nil
	}
	hasLanded, err := r.repository.ConfirmCommit(ctx, landing.Branch, landing.Commit, landing.Person, landing.Files)
	if err != nil {
		return err
	}
	branch, commit, files, err := r.repository.Tip(ctx)
	if err != nil {
		return err
	}
	r.commit, r.files = commit, files
	next.Landing = nil
	if hasLanded {
		next.mark(&Unpushed{landing.Commit, landing.Branch, "it has not been pushed yet"}, landing.Branch)
		next.CommittedAt = next.Version
		next.LastCommit = &Committed{Commit: landing.Commit, Branch: landing.Branch, File: cmp.Or(next.RenameTo, r.file)}
		next.Event = next.commitEvent(landing, branch)
		next.Restored = nil
	}
	if hasLanded && landing.Branch != branch {
		next.Proposal = r.proposed(landing)
	}
	if hasLanded && landing.Branch == branch {
		next.Recall = next.recallOf(landing)
		if next.Proposal != nil && next.Proposal.Resumed != "" {
			next.Proposal = nil
		}
		next.Base, err = readBase(files, r.file)
		if err != nil {
			return err
		}
		next.content = next.Base.content()
	}
	return r.advance(ctx, next, nil, nil)
}

func (p *Preview) check(wanted NewCommit, message string, tries int) error {
	const mostTries = 3
	switch {
	case p.Refusal != "" && wanted.Branch == "":
		return Forbidden(p.Refusal)
	case len(p.Conflicts) > 0:
		return refuse("%s has changed in the same places as the draft; settle that first", p.Branch)
	case p.Version != wanted.Version:
		return errChangedSince
	case len(p.Diagnostics) > 0:
		return p.Diagnostics
	case len(p.files) == 0:
		return refuse("nothing has changed, so there is nothing to commit")
	case message == "":
		return refuse("the commit needs a message")
	case tries == mostTries:
		return refuse("%s keeps moving; try again", p.Branch)
	default:
		return nil
	}
}
