// Package actions converts a GitHub Actions workflow. Each step becomes a node. Jobs have machines of their own
// there and share one worktree here, so they, and the legs of a matrix, take turns.
package actions

import (
	"slices"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

type node = yamldoc.Node

// A matrix multiplies its job, so the result is bounded apart from the source.
const mostNodes, mostBytes = 5000, yamldoc.MaxBytes

// Each job looks at all those before it, and each step at the steps and variables before it.
const mostJobs, mostNeeds, mostSteps, mostVariables = 500, 2000, 1000, 500

type reader struct {
	*convert.Reader
	root, from, nodes *node
	names             convert.Namer
	inputs            map[string]value
	// turn holds the nodes that have to be settled before another job may use the worktree, and last is the job that has it.
	turn []string
	last *job
	// size counts the bytes of the nodes so far, and expanded those of the jobs, once for each leg.
	size, expanded int
}

// Recognises reports whether a document is a GitHub Actions workflow.
func Recognises(root *node) bool {
	return len(root.Get("jobs").Entries()) > 0 && root.Key("nodes") == nil
}

// Convert turns a file that Recognises accepts into a Sluice workflow.
func Convert(f *yamldoc.File) *convert.Result {
	r := &reader{
		Reader: convert.NewReader(f),
		from:   f.Root,
		root:   convert.Map(f.Root),
		nodes:  convert.Map(f.Root),
		names:  convert.Namer{},
		inputs: map[string]value{},
	}
	convert.Set(r.root, "description", r.Scalar(r.from, "name"))
	r.LeaveOut(r.from, "run-name", "a run is known by its id and --meta")
	r.leaveOutSettings(r.from)
	r.triggers()
	env := r.shareEnv()
	r.Annotate(r.root)
	jobs := r.sortJobs()
	if len(jobs) > 1 || slices.ContainsFunc(jobs, func(j *job) bool { return j.source.Get("strategy") != nil }) {
		convert.Set(r.root, "concurrency", convert.Plain(r.from, "1"))
		r.Warn(r.from.Key("jobs"),
			"jobs, and the legs of a matrix, take turns in one worktree, so each finds the files that those before it left")
		r.Annotate(r.root)
	}
	for _, j := range jobs {
		if len(r.File.Problems) == 0 {
			scope{reader: r, env: env, job: j}.convertJob()
		}
	}
	for _, j := range jobs {
		r.nameUnread(j)
	}
	return r.Finish(convert.Add(r.root, "nodes", r.nodes))
}

// leaveOutSettings names those that a workflow and a job can both have.
func (r *reader) leaveOutSettings(parent *node) {
	if r.Whole(parent, "permissions") != nil {
		r.Notice(parent.Key("permissions"), "permissions is left out: a step gets no token but the secrets that it names")
	}
	r.LeaveOut(parent, "concurrency", "runs may overlap; give a step that must not a lock")
}

// place adds a node to the workflow, below the warnings that making it gave.
func (r *reader) place(id string, n *node) {
	convert.Add(r.nodes, id, r.Annotate(n))
	r.size += sizeOf(n)
	if r.isFull() && len(r.File.Problems) == 0 {
		r.Refuse(n, "the workflow would have more than %d nodes or %d MB", mostNodes, mostBytes>>20)
	}
}

// exceeds refuses a count that is past its limit.
func (r *reader) exceeds(at *node, count, limit int, what string) bool {
	if count > limit {
		r.Refuse(at, "there are %d %s, more than the limit of %d", count, what, limit)
	}
	return count > limit
}

func (r *reader) isFull() bool { return len(r.nodes.Fields) > mostNodes || r.size > mostBytes }

func sizeOf(n *node) int {
	if n == nil {
		return 0
	}
	size := len(n.Text) + 1
	for _, item := range n.Items {
		size += sizeOf(item)
	}
	for _, field := range n.Fields {
		size += len(field.Key.Text) + sizeOf(field.Value)
	}
	return size
}
