package driver

import (
	"time"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/store"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// reusing is what the driver keeps for the steps with sources.
type reusing struct {
	machineFacts, folders steps.Memo
	// resultScope is worked out at its first use.
	resultScope pool.Scope
	// results are stored with the next commit, which holds the ends of their steps.
	results []store.ReusableResult
}

// reusingFor says whose results a run's steps may take, and who may take theirs. Less trusted work may read what more trusted work left.
func (d *Driver) reusingFor(r *run) steps.Reusing {
	if d.resultScope == "" {
		d.resultScope = d.scope(d.root)
	}
	own := d.resultScope
	readable := []string{string(own), string(pool.Tracked)}
	if own == uncommittedScope {
		readable = append(readable, string(localBranchesScope))
	}
	return steps.Reusing{
		Scope:     string(own),
		Readable:  readable,
		IsTracked: own == pool.Tracked,
		Machine:   &d.machineFacts,
		Setup:     &r.workspace.setupFacts,
		Folders:   &d.folders,
	}
}

// noteReuse takes in the end of some work. Whatever has run may have installed a program, or written to setup's files.
func (d *Driver) noteReuse(done outcome) {
	exited, _ := done.fact.(flow.Exited)
	if exited.Result.ReusedFrom == "" {
		d.machineFacts.ForgetAll()
	}
	if done.node == nil || !staysInFolder(done.node) {
		done.run.workspace.setupFacts.ForgetAll()
	}
	if done.reusable != nil && done.reusable.Key != "" && done.err == nil {
		done.reusable.RecordedAt = d.host.Now().UnixMilli()
		d.results = append(d.results, *done.reusable)
	}
}

// staysInFolder reports whether a step writes nothing to the tree of the workspace.
func staysInFolder(n *templates.Node) bool {
	return n.HasSources() && n.Artifacts == nil && n.Report == nil
}

// quietFor returns how long a snapshot stays good while only steps that stay in their folders start and end.
// Those steps get their files from the snapshot. In a monorepo, reading the workspace after each would take longer than the steps do.
func quietFor(lookTook time.Duration) time.Duration { return max(time.Second, 20*lookTook) }

// isQuiet reports whether the last snapshot is still good, so that the workspace need not be read again.
func (s *runWorkspace) isQuiet() bool {
	return s.hadFolderStep && !s.hasWorked && s.fault == nil && time.Now().Before(s.quietUntil)
}
