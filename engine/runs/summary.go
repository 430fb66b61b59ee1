package runs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/policies"
	"sluice/templates"
)

func (r *Run) nodesWhere(holds func(*Node) bool) []string {
	return slices.DeleteFunc(slices.Clone(r.Order), func(id string) bool { return !holds(r.Nodes[id]) })
}

// summarize says in one sentence how a run has ended, or what it is doing.
func summarize(r *Run, progress *flow.Run) string {
	took := phrase.Elapsed(r.EndedAt.Sub(r.StartedAt))
	switch {
	case !r.Status.IsFinal():
		return phrase.Sentence(r.activity(progress))
	case r.Status == flow.Succeeded:
		return phrase.Sentence("Succeeded in " + took + r.setbacks() + phrase.Because(r.Reason))
	case r.Status == flow.Failed:
		if node, cause, _ := strings.Cut(r.Reason, " failed: "); r.Nodes[node] != nil {
			return phrase.Sentence("Failed at " + node + " after " + took + phrase.Because(cause))
		}
		return phrase.Sentence("Failed after " + took + phrase.Because(r.Reason))
	case r.Status == flow.Rejected:
		if node, cause, _ := strings.Cut(r.Reason, ": "); r.Nodes[node] != nil {
			return phrase.Sentence("Stopped at " + node + phrase.Because(cause))
		}
		return phrase.Sentence("Rejected" + phrase.Because(r.Reason))
	default:
		return phrase.Sentence("The run was cancelled" + strings.TrimPrefix(phrase.Because(r.Reason), ": cancelled"))
	}
}

// setbacks says what a run that succeeded got over.
func (r *Run) setbacks() string {
	var notes []string
	for _, id := range r.Order {
		switch n := r.Nodes[id]; {
		case n.Earlier && n.Status == flow.NodeSucceeded:
			notes = append(notes, id+" ran earlier")
		case n.Status == flow.NodeFailed:
			notes = append(notes, id+" failed")
		case n.Agent != nil && n.Agent.Fallback && n.Visits > 0:
			notes = append(notes, id+" gave its fallback answer")
		case n.Attempts > 1 && n.From == "":
			notes = append(notes, fmt.Sprintf("%s took %d attempts", id, n.Attempts))
		case n.ownVisits > 1:
			notes = append(notes, fmt.Sprintf("%s ran %d times", id, n.ownVisits))
		}
	}
	if notes == nil {
		return ""
	}
	return ", though " + phrase.List(notes)
}

// activity says what a run that has not ended is doing, or waits for.
func (r *Run) activity(progress *flow.Run) string {
	running := phrase.List(r.nodesWhere(func(n *Node) bool { return n.Status == flow.NodeRunning }))
	switch {
	case progress.Restored:
		return "Paused by a restore. Its next steps may have run after the backup was taken, and run again if someone resumes it"
	case r.Status == flow.Running && running != "":
		return r.work(running)
	case progress.Paused:
		return "Paused; nothing starts until someone resumes it"
	case len(r.Requests) > 0:
		return "Waiting for " + awaited(r.Requests)
	case r.Interrupted || r.Status == flow.Paused:
		return "Interrupted: the process that drove it stopped, and it goes on when someone resumes it"
	case r.Status.WaitsForPerson():
		return "Waiting for a person, in " + cmp.Or(running, "a called workflow")
	}
	if queued := r.nodesWhere(func(n *Node) bool { return n.Queued != "" }); len(queued) > 0 {
		return "Queued at " + queued[0] + ": " + r.Queued
	}
	if r.Queued != "" {
		return "Queued: " + r.Queued
	}
	if timed := r.nodesWhere(func(n *Node) bool { return !n.Until.IsZero() && n.Kind != templates.KindApproval }); len(timed) > 0 {
		return r.timer(timed)
	}
	if locked := r.nodesWhere(func(n *Node) bool { return n.Lock != "" }); len(locked) > 0 {
		return fmt.Sprintf("Waiting for lock %s, which %s needs", r.Nodes[locked[0]].Lock, locked[0])
	}
	switch {
	case progress.Preparing:
		return "Preparing the workspace"
	case !progress.Prepared:
		return "Starting"
	default:
		return "Choosing what runs next"
	}
}

// work describes a run in which some nodes, given in words, are running.
func (r *Run) work(running string) string {
	switch {
	case r.Ending:
		return "Ending, as soon as " + running + " can"
	case r.Pausing:
		return "Pausing after " + running
	case len(r.Requests) > 0:
		return "Running " + running + ", and waiting for " + awaited(r.Requests)
	default:
		return "Running " + running
	}
}

// timer describes a run in which some nodes wait for a time.
func (r *Run) timer(timed []string) string {
	first := r.Nodes[timed[0]]
	switch {
	case first.Hold != "":
		return "Holding " + timed[0] + phrase.Because(first.Hold)
	case r.Status == flow.Retrying:
		return "Waiting to try " + phrase.List(timed) + " again"
	case first.AwaitsCallback:
		return "Waiting for the callback of " + timed[0]
	case first.Kind == templates.KindPullRequest:
		return "Waiting for the pull request of " + timed[0] + " to be merged"
	default:
		return "Waiting for the time to pass at " + phrase.List(timed)
	}
}

// awaited says who is to do what for the first request, as in "ann to approve “deploy”".
func awaited(requests []flow.OpenRequest) string {
	r := requests[0]
	node := "“" + flow.StepName(r.Node, r.Item) + "”"
	count := ""
	if len(requests) > 1 {
		count = fmt.Sprintf(" (1 of %d requests)", len(requests))
	}
	countAndReason := count + phrase.Because(r.Reason)
	var what string
	switch {
	case r.Budget == flow.Unpriced:
		what = "let " + node + " go on at an unknown cost" + countAndReason
	case r.Budget != "":
		what = "raise the budget before " + node + " goes on" + countAndReason
	case r.Rule == flow.MergeBlocked:
		what = "clear the way for " + node + countAndReason
	case r.Rule == flow.NoProgress:
		what = "decide on another round, as the last one changed nothing and " + node + " ended the same way" + count
	case r.Kind == flow.AskExhausted:
		what = "decide on another round, as " + node + " has used up its loop" + count
	case r.Kind == flow.AskInterrupted:
		what = "say whether " + node + ", which was interrupted, took effect" + count
	case r.Stage == policies.After:
		what = "review what " + node + " did" + countAndReason
	default:
		what = "approve " + node + countAndReason
	}
	return r.WaitsFor() + " to " + what
}
