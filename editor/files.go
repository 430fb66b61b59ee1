// Package editor edits a project's files without disturbing how they are written, keeps drafts that
// several people work on, and commits them.
//
// An [Operation], such as adding a node, works out the new value of a document. Package splice then changes only the text that differs.
// [EditFile] does this to a file on disk, for the command line.
//
// In the browser, each file has one draft, which a [Room] holds. The room applies everyone's operations in one order (operate.go),
// merges in what reaches the branch meanwhile, and previews and commits the result (commit.go).
// It reaches git and the stored drafts through a [Repository], so this package does not know the engine.
package editor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"sluice/expr/suggest"
	"sluice/policies"
	"sluice/templates"
)

// Repository is where a project's files and drafts are kept.
type Repository interface {
	// Tip returns the tracked branch, the commit at its end and the files there.
	Tip(ctx context.Context) (branch, commit string, files templates.Source, err error)
	// At returns the files at a commit of that branch, or with ^ before it.
	At(ctx context.Context, commit string) (templates.Source, error)
	// Template returns the workflow file of a catalog's entry, and all its files that the tip lacks.
	Template(ctx context.Context, id string) (workflow string, files map[string][]byte, err error)
	Drafts(ctx context.Context, file string) (map[string][]byte, error)
	SaveDraft(ctx context.Context, file string, data []byte) error
	// OnBranch returns the tip of another branch, and the files at one of its commits, or with "" at that tip.
	OnBranch(ctx context.Context, branch, commit string) (tip string, files templates.Source, err error)
	// LastChange returns the last commit of the tracked branch that changed a file, and its author. Both are "" if that is not known.
	LastChange(ctx context.Context, file string) (commit, author string)
	// Remote returns the name of the tracked branch's remote, or "", and how many commits that remote lacks.
	Remote(ctx context.Context) (name string, ahead int, err error)
	// Pull brings a branch, or with "" the tracked one, up to its remote. It does not wait long for an answer.
	Pull(ctx context.Context, branch string) (obstacle string, hasAnswered bool, err error)
	// Commit calls before ahead of any change to a branch. It returns "" if the tracked branch is no longer at parent.
	Commit(
		ctx context.Context, parent, newBranch string, files map[string][]byte, person, message string, before func(commit string) error,
	) (string, error)
	// Amend is Commit, for another branch that is there already and stands at parent.
	Amend(
		ctx context.Context, parent, branch string, files map[string][]byte, person, message string, before func(commit string) error,
	) (string, error)
	// Withdraw takes the commits from parent to commit off the tracked branch, and brings in the remote's instead.
	// It calls before ahead of that, and does nothing if the remote has no commits that are in their way.
	Withdraw(ctx context.Context, parent, commit, person string, before func() error) error
	// ConfirmCommit reports whether a commit is on its branch, and then records who committed which files.
	ConfirmCommit(ctx context.Context, branch, commit, person string, files []string) (hasLanded bool, err error)
	Push(ctx context.Context, branch, person string) (hasRemote bool, err error)
	IsPushed(ctx context.Context, branch, commit string) bool
}

// Refusal is the error of an operation that was not allowed, and changed nothing.
type Refusal string

// Error implements error.
func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Kind is what a file is for.
type Kind string

// The kinds of file.
const (
	Workflow Kind = "workflow"
	Policy   Kind = "policy"
	Project  Kind = "project"
)

// Choices lists the kinds.
func (Kind) Choices() []string { return []string{"workflow", "policy", "project"} }

// Schema returns the JSON Schema of the kind.
func (k Kind) Schema() (*jsonschema.Schema, error) {
	switch k {
	case Workflow:
		return templates.WorkflowSchema()
	case Policy:
		return policies.Schema()
	case Project:
		return templates.ProjectSchema()
	default:
		return nil, refuse("there is no schema %.80q; %s", k, suggest.Hint(string(k), k.Choices()))
	}
}

// KindOf returns the kind of a file, and refuses a path that is none of a project's.
func KindOf(file string) (Kind, error) {
	dir, name := path.Split(file)
	isOdd := func(r rune) bool { return !unicode.IsPrint(r) || r == '\\' || r == unicode.ReplacementChar }
	switch {
	case !templates.IsListed(name) || len(name) > 200 || strings.ContainsFunc(name, isOdd):
	case dir == templates.WorkflowsDir+"/":
		return Workflow, nil
	case dir == templates.PoliciesDir+"/":
		return Policy, nil
	case dir == templates.ProjectDir+"/" && templates.NameOf(name) == "project":
		return Project, nil
	}
	return "", refuse("%.200q is not a workflow, a policy or the project file; write it as %s/NAME.yaml", file, templates.WorkflowsDir)
}

// read returns a file, or nil if there is none.
func read(files templates.Source, file string) ([]byte, error) {
	data, err := files.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, Refusal(err.Error())
	}
	return append([]byte{}, data...), nil
}

// File is a file of a project, or one that is only a draft so far.
type File struct {
	File     string `json:"file"`
	Kind     Kind   `json:"kind"`
	Name     string `json:"name"`
	Exists   bool   `json:"exists"`
	Changed  bool   `json:"changed"`
	Unpushed bool   `json:"unpushed,omitempty"`
}

// Files lists a project's files and drafts.
func Files(ctx context.Context, repository Repository) ([]File, error) {
	_, _, source, err := repository.Tip(ctx)
	if err != nil {
		return nil, err
	}
	drafts, err := repository.Drafts(ctx, "")
	var committed []string
	for _, dir := range []string{templates.WorkflowsDir, templates.PoliciesDir, templates.ProjectDir} {
		names, listErr := source.List(dir)
		committed = append(committed, names...)
		err = errors.Join(err, listErr)
	}
	files := []File{}
	names := slices.AppendSeq(slices.Clone(committed), maps.Keys(drafts))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		var d draft
		file := File{File: name, Name: templates.NameOf(name), Exists: slices.Contains(committed, name)}
		if json.Unmarshal(drafts[name], &d) == nil {
			file.Changed = d.isChanged()
			file.Unpushed = slices.ContainsFunc(d.Unpushed, func(u *Unpushed) bool { return !repository.IsPushed(ctx, u.Branch, u.Commit) })
		}
		file.Kind, _ = KindOf(name)
		if file.Kind != "" && (file.Exists || file.Changed || file.Unpushed) {
			files = append(files, file)
		}
	}
	return files, err
}
