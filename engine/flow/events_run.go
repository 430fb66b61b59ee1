package flow

import (
	"cmp"
	"slices"

	"sluice/expr"
)

// RunStarted is the first event of every run.
type RunStarted struct{ Origin }

func (p RunStarted) apply(s *State, _ *Node, e *Event) {
	s.Origin = p.Origin
	s.Run.Status = Queued
	s.Run.StartedAt = e.Time
}

// StatusChanged records each status before the final one.
type StatusChanged struct {
	Status RunStatus `json:"status"`
}

func (p StatusChanged) apply(s *State, _ *Node, _ *Event) { s.Run.Status = p.Status }

// RunPaused says that a person paused the run, or that a restore did.
type RunPaused struct {
	Restored bool `json:"restored,omitempty"`
}

func (p RunPaused) apply(s *State, _ *Node, _ *Event) {
	s.Run.Paused, s.Run.Restored = true, p.Restored
}

// RunInterrupted says that the run has work to do and no driver to do it.
type RunInterrupted struct{}

func (RunInterrupted) apply(s *State, _ *Node, _ *Event) { s.Run.Interrupted = true }

// RunResumed says that the run may start nodes again.
type RunResumed struct {
	// StillPaused is set when a decision ends an interruption, since a decision does not end a pause.
	StillPaused bool `json:"still_paused,omitempty"`
	// Reopened is set when the run had failed.
	Reopened bool `json:"reopened,omitempty"`
	// From is the node that a person chose to go on from.
	From string `json:"from,omitempty"`
	// Reclaimed is set when its worktree must be made again.
	Reclaimed bool `json:"reclaimed,omitempty"`
}

func (p RunResumed) apply(s *State, _ *Node, _ *Event) {
	s.Run.Interrupted, s.Run.Paused = false, p.StillPaused
	s.Run.Restored = s.Run.Restored && p.StillPaused
	if p.Reopened {
		s.Run.Status = Queued
		s.Run.Ending = nil
		s.Run.Reason = ""
		s.Run.Prepared = s.Run.Prepared && !p.Reclaimed
	}
}

// RunEnding says that no more nodes start, but for always nodes.
type RunEnding struct{ Ending }

func (p RunEnding) apply(s *State, _ *Node, _ *Event) { s.Run.Ending = &p.Ending }

// RunFinished gives the run its final status.
type RunFinished struct {
	Status  RunStatus   `json:"status"`
	Outputs expr.Values `json:"outputs,omitempty"`
}

func (p RunFinished) apply(s *State, _ *Node, e *Event) {
	s.Run.Status = p.Status
	s.Run.Reason = e.Reason
	s.Run.Outputs = p.Outputs
	s.Run.Paused, s.Run.Interrupted = false, false
	s.Run.Restored = false
}

// WorkspaceWanted says that the workspace is being made.
type WorkspaceWanted struct{}

func (WorkspaceWanted) apply(s *State, _ *Node, _ *Event) { s.Run.Preparing = true }

// WorkspacePrepared says that making the workspace has ended, well or not.
type WorkspacePrepared struct {
	Ready    bool   `json:"ready"`
	BaseTree string `json:"base_tree,omitempty"`
}

func (p WorkspacePrepared) apply(s *State, _ *Node, _ *Event) {
	s.Run.Preparing = false
	s.Run.Prepared = p.Ready
	s.Run.BaseTree = cmp.Or(p.BaseTree, s.Run.BaseTree)
}

// TreeChanged records a snapshot that differs from the one before.
type TreeChanged struct {
	Snapshot
	// ByHand is set if no step was at work, so that somebody else changed the files.
	ByHand bool `json:"by_hand,omitempty"`
}

func (p TreeChanged) apply(s *State, _ *Node, e *Event) {
	if p.ByHand {
		s.Run.HandEditSeq = e.Seq
		s.Run.BeforeHandEdits = append(slices.Clip(s.Run.BeforeHandEdits), s.Run.Snapshot.Tree)
	} else {
		s.Run.BeforeHandEdits = nil
	}
	s.Run.Snapshot = p.Snapshot
	s.Run.TreeSeq = e.Seq
	s.Run.FirstTree = cmp.Or(s.Run.FirstTree, p.Tree)
}

// Rebased says that the workspace now stands on a commit of the branch that it merges into.
type Rebased struct{ Snapshot }

func (p Rebased) apply(s *State, _ *Node, _ *Event) { s.Run.Rebased, s.Run.BaseTree = p.Commit, p.Tree }
