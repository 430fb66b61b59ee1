package runs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/store"
	"sluice/policies"
	"sluice/templates"
)

func (r *Run) nodesWhere(holds func(*Node) bool) []string {
	return slices.DeleteFunc(slices.Clone(r.Order), func(id string) bool { return !holds(r.Nodes[id]) })
}

func summarize(r *Run, progress *flow.Run) string {
	switch took := phrase.Elapsed(r.EndedAt.Sub(r.StartedAt)); r.Status {
	case flow.Succeeded:
		return phrase.Sentence("Succeeded in " + took + r.setbacks() + phrase.Because(r.Reason))
	case flow.Failed:
		if node, why, _ := strings.Cut(r.Reason, " failed: "); r.Nodes[node] != nil {
			return phrase.Sentence("Failed at " + node + " after " + took + phrase.Because(why))
		}
		return phrase.Sentence("Failed after " + took + phrase.Because(r.Reason))
	case flow.Rejected:
		if node, why, _ := strings.Cut(r.Reason, ": "); r.Nodes[node] != nil {
			return phrase.Sentence("Stopped at " + node + phrase.Because(why))
		}
		return phrase.Sentence("Rejected" + phrase.Because(r.Reason))
	case flow.Cancelled:
		return phrase.Sentence("The run was cancelled" + strings.TrimPrefix(phrase.Because(r.Reason), ": cancelled"))
	default:
		return phrase.Sentence(r.activity(progress))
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

func (r *Run) activity(progress *flow.Run) string {
	running := phrase.List(r.nodesWhere(func(n *Node) bool { return n.Status == flow.NodeRunning }))
	locked := r.nodesWhere(func(n *Node) bool { return n.Lock != "" })
	timed := r.nodesWhere(func(n *Node) bool { return !n.Until.IsZero() && n.Kind != templates.KindApproval })
	isBusy := r.Status == flow.Running && running != ""
	switch {
	case progress.Restored:
		return "Paused by a restore. Its next steps may have run after the backup was taken, and run again if someone resumes it"
	case isBusy && r.Ending:
		return "Ending, as soon as " + running + " can"
	case isBusy && r.Pausing:
		return "Pausing after " + running
	case isBusy && len(r.Requests) > 0:
		return "Running " + running + ", and w" + awaited(r.Requests)[1:]
	case isBusy:
		return "Running " + running
	case progress.Paused:
		return "Paused; nothing starts until someone resumes it"
	case len(r.Requests) > 0:
		return awaited(r.Requests)
	case r.Interrupted || r.Status == flow.Paused:
		return "Interrupted: the process that drove it stopped, and it goes on when someone resumes it"
	case r.Status.WaitsForPerson():
		return "Waiting for a person, in " + cmp.Or(running, "a called workflow")
	case len(timed) > 0 && r.Nodes[timed[0]].Hold != "":
		return "Holding " + timed[0] + phrase.Because(r.Nodes[timed[0]].Hold)
	case len(timed) > 0 && r.Status != flow.Retrying && r.Nodes[timed[0]].Kind == templates.KindPullRequest:
		return "Waiting for the pull request of " + timed[0] + " to be merged"
	case len(timed) > 0 && r.Status == flow.Retrying:
		return "Waiting to try " + phrase.List(timed) + " again"
	case len(timed) > 0:
		return "Waiting for the time to pass at " + phrase.List(timed)
	case len(locked) > 0:
		return fmt.Sprintf("Waiting for lock %s, which %s needs", r.Nodes[locked[0]].Lock, locked[0])
	case progress.Preparing:
		return "Preparing the workspace"
	case !progress.Prepared:
		return "Starting"
	default:
		return "Choosing what runs next"
	}
}

// awaited says what the first request waits for, and from whom.
func awaited(requests []store.OpenRequest) string {
	r := requests[0]
	node, more := "“"+flow.StepName(r.Node, r.Item)+"”", ""
	if len(requests) > 1 {
		more = fmt.Sprintf(" (1 of %d requests)", len(requests))
	}
	what := "approve " + node + more + phrase.Because(r.Reason)
	switch {
	case r.Budget == flow.Unpriced:
		what = "let " + node + " go on at an unknown cost" + more + phrase.Because(r.Reason)
	case r.Budget != "":
		what = "raise the budget before " + node + " goes on" + more + phrase.Because(r.Reason)
	case r.Rule == flow.MergeBlocked:
		what = "clear the way for " + node + more + phrase.Because(r.Reason)
	case r.Rule == flow.NoProgress:
		what = "decide on another round, as the last one changed nothing and " + node + " ended the same way" + more
	case r.Kind == flow.AskExhausted:
		what = "decide on another round, as " + node + " has used up its loop" + more
	case r.Kind == flow.AskInterrupted:
		what = "say whether " + node + ", which was interrupted, took effect" + more
	case r.Stage == policies.After:
		what = "review what " + node + " did" + more + phrase.Because(r.Reason)
	}
	return "Waiting for " + r.WaitsFor() + " to " + what
}
