package screen

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"mvdan.cc/sh/v3/syntax"

	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/machines"
	"sluice/engine/runs"
	"sluice/expr"
	"sluice/templates"
)

// Run prints a run's particulars and a table of its nodes.
func (s *Screen) Run(run *runs.Run) {
	version := short(run.Version.Digest)
	if run.Version.Commit != "" && run.Version.Commit != run.Commit {
		version += ", from the workflow's files at commit " + short(run.Version.Commit)
	}
	if run.Version.Dirty {
		version += ", with uncommitted edits"
	}
	var rows [][]string
	row := func(name, text string) {
		if text != "" && text != "{}" {
			rows = append(rows, []string{s.paint(faint, name), text})
		}
	}
	row("Run", run.ID)
	row("Workflow", fmt.Sprintf("%s, in %s mode", safe(run.Workflow), run.Mode))
	row("Status", coloured(s, run.Status))
	if strings.HasPrefix(run.Summary, machines.WaitsForWorker) {
		row("Machine", safe(run.Summary))
	} else {
		row("Machine", safe(run.Machine))
	}
	if run.LockHolder != nil {
		row("Lock", safe(run.LockHolder.InWords()))
	}
	row("Started", clock(run.StartedAt)+" by "+safe(run.Actor))
	if run.Parent != nil {
		row("Called by", run.Parent.Node+" in run "+run.Parent.Run)
	}
	if r := run.Redeploy; r != nil && run.From != nil {
		row("Deploys", fmt.Sprintf("%s to %s, as a %s from run %s", r.Release, r.Environment, r.Kind, run.From.Run))
	} else if from := run.From; from != nil {
		row("Rewound", fmt.Sprintf("from %s %s in run %s", from.When, from.Node, from.Run))
	}
	row("Commit", safe(diffs.CodeInWords(run.Branch, run.Commit, nil)))
	row("Tag", safe(run.Tag))
	row("Base", short(run.Base))
	row("Version", version)
	row("Inputs", oneLine(expr.Text(run.Inputs), 300))
	row("Note", oneLine(run.Meta, 300))
	if run.Reclaimed {
		row("Workspace", "reclaimed; sluice checkout "+run.ID+" gets its files")
	} else {
		row("Workspace", safe(run.Workspace))
	}
	if run.Usage.Calls > 0 {
		row("Spent", spent(run.Usage))
	}
	for _, budget := range run.Budgets {
		row("Budget", safe(budget.Name)+": "+budget.Text)
	}
	s.table("", rows)
	rows = [][]string{s.heading("  NODE", "STATUS", "TIME", "DETAIL")}
	for _, id := range run.Order {
		n := run.Nodes[id]
		took := ""
		if n.Status != flow.NodeSkipped && n.Status != flow.NodeNotReached && n.Status != flow.NodeInterrupted {
			took = elapsed(n.StartedAt, n.EndedAt)
		}
		rows = append(rows, []string{sign(s, n.Status) + " " + id, coloured(s, n.Status), took, oneLine(nodeDetail(n), 160)})
	}
	s.Printf("\n")
	s.table("", rows)
	s.receiptsInBrief(run.Receipts)
}

// ignoredEdit says that the run did not use its commit's edit of the workflow, and prints the mistakes in that edit.
func (s *Screen) ignoredEdit(edit *runs.IgnoredEdit) {
	if edit == nil {
		return
	}
	s.Printf("%s\n", s.paint(yellow, "  "+oneLine(edit.Summary, 600)))
	for _, mistake := range edit.Mistakes {
		s.Printf("%s\n", indent(safe(mistake.String()), "  "))
	}
}

func nodeDetail(n *runs.Node) string {
	var parts []string
	say := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	ended := !slices.Contains([]flow.NodeStatus{flow.NodePending, flow.NodeRunning, flow.NodeWaiting, flow.NodeInterrupted}, n.Status)
	say(n.Earlier, "earlier in this run, and not reached since")
	say(n.Evidence == flow.NoTests, "no tests")
	say(ended && n.Reason != "", "%s", n.Reason)
	say(n.Hold != "", "held: %s", n.Hold)
	if n.Deployment != nil {
		say(true, "%s", n.Deployment.Summary)
	}
	say(n.From != "", "from run %s", n.From)
	say(n.ReusedFrom != "", "reused from run %s", n.ReusedFrom)
	say(n.WhyRan != "", "ran because %s", n.WhyRan)
	if n.Items != nil && n.ReusedFrom == "" {
		say(n.Items.Reused > 0, "%d reused", n.Items.Reused)
	}
	if n.Usage != nil {
		say(true, "cost %s", n.Usage.Cost)
	}
	say(n.Status == flow.NodeFailed && n.Optional, "optional")
	say(n.Evidence == flow.Stale, "stale: the files or the inputs have changed")
	say(n.Visits > 1, "visit %d", n.Visits)
	say(n.Attempts > 1, "attempt %d", n.Attempts)
	say(n.Queued != "", "queued: %s", n.Queued)
	say(n.Lock != "", "in line for lock %s", n.Lock)
	say(!n.Until.IsZero(), "until %s", clock(n.Until))
	say(len(n.Children) > 0, "run %s", strings.Join(n.Children, ", "))
	say(len(n.Artifacts) > 0, "%s", Count(len(n.Artifacts), "artifact"))
	if n.Tests != nil && n.Status == flow.NodeSucceeded {
		say(true, "%s passed", Count(n.Tests.Total-n.Tests.Skipped, "test"))
	}
	outputs := strings.NewReplacer(`,"open_questions":[]`, "", `"open_questions":[],`, "").Replace(expr.Text(n.Outputs))
	say(ended && strings.Trim(outputs, "[]{},") != "", "%s", outputs)
	return strings.Join(parts, "; ")
}

// holds says which nodes wait for a precondition or a quota, and why.
func holds(run *runs.Run) string {
	var all []string
	for _, id := range run.Order {
		if hold := run.Nodes[id].Hold; hold != "" {
			all = append(all, "at "+id+", "+hold)
		}
	}
	return strings.Join(all, "; ")
}

// Verdict prints one sentence on where a run stands, and what it returned.
func (s *Screen) Verdict(run *runs.Run) {
	took := elapsed(run.StartedAt, run.EndedAt)
	words := map[flow.RunStatus]string{
		flow.Succeeded:       "succeeded in " + took,
		flow.Failed:          "failed after " + took,
		flow.Rejected:        "was rejected",
		flow.Cancelled:       "was cancelled",
		flow.WaitingApproval: "is waiting for approval",
		flow.NeedsHuman:      "needs a person",
	}[run.Status]
	switch {
	case run.Status == flow.Paused && run.Restored:
		words = "was paused by a restore; its next steps may have run after the backup was taken"
	case run.Status == flow.Paused && run.Interrupted:
		words = "was interrupted"
	case run.Pausing:
		words = "pauses once its running steps have finished"
	case run.Ending:
		words = "is ending, and " + cmp.Or(words, "waits for its last steps")
	case run.Status == flow.Retrying && holds(run) != "":
		words = "is held: " + oneLine(holds(run), 600)
	case run.Status == flow.Queued && run.Queued != "":
		words = "is queued: " + oneLine(run.Queued, 600)
	case words == "":
		words = "is " + string(run.Status)
	}
	if run.Reason != "" {
		words += ": " + oneLine(run.Reason, 600)
	}
	s.Printf("%s %s %s\n", sign(s, run.Status), s.paint(bold, fmt.Sprintf("Run %s of %s", run.ID, safe(run.Workflow))), words)
	s.ignoredEdit(run.IgnoredEdit)
	if run.Usage.Calls > 0 {
		s.Printf("  %s\n", s.paint(faint, spent(run.Usage)))
	}
	for _, budget := range run.Budgets {
		if slices.ContainsFunc(budget.Limits, func(limit runs.Limit) bool { return limit.Over > 0 }) {
			s.Printf("  %s\n", s.paint(yellow, "over the budget of "+safe(budget.Name)+": "+budget.Text))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(run.Outputs)) {
		s.Printf("  %s = %s\n", name, oneLine(expr.Text(run.Outputs[name]), 2000))
	}
}

// Detached says that a run goes on without this command.
func (s *Screen) Detached(run *runs.Run) {
	s.Verdict(run)
	s.Next(NextSteps(run, nil)...)
}

// NextSteps returns the commands that a person is likely to want now.
func NextSteps(run *runs.Run, failed []runs.Log) (steps []Suggestion) {
	add := func(purpose string, words ...string) {
		for i, word := range words {
			if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
				words[i] = quoted
			}
		}
		steps = append(steps, Suggestion{Command: "sluice " + strings.Join(words, " "), Purpose: purpose})
	}
	for _, request := range run.Requests[:min(len(run.Requests), 3)] {
		for _, choice := range request.Choices {
			step := oneLine(flow.StepName(request.Node, request.Item), 80)
			words := []string{"approvals", string(choice), request.ID}
			if choice == flow.Approve && request.Fields != nil {
				words = append(words, ParamFlags(request.Fields)...)
			}
			add(step+": "+request.Meaning(choice), words...)
		}
	}
	if holder := run.LockHolder; holder != nil {
		add("what holds the lock "+oneLine(holder.Lock, 80), "approvals", "show", holder.Request)
	}
	for _, d := range deploymentsToUndo(run) {
		add("this run left "+safe(d.Environment)+" uncertain", "environments", "rollback", d.Environment, "--to", d.RollbackTo)
	}
	if len(failedTestsOf(run)) > 0 {
		add("every test that failed", "results", run.ID, "--status", "failed")
	}
	if len(failed) > 0 {
		add("the whole log", "logs", run.ID, failed[0].Name())
	}
	switch {
	case run.Resumable:
		add("try the failed nodes again, on this run's own files", "resume", run.ID)
	case run.RolledBack != "":
		if run.ResumeFrom != "" {
			add(oneLine(run.RolledBack, 80)+", so go on from "+run.ResumeFrom, "resume", run.ID, "--from", run.ResumeFrom)
		}
		if run.Rewindable {
			add("choose a point to rewind to", "snapshots", "list", "--run-id", run.ID)
		}
	case run.Status == flow.Paused || run.Pausing:
		add("go on", "resume", run.ID)
	case !run.Status.IsFinal() && !run.Status.WaitsForPerson():
		add("follow its output", "logs", run.ID, "--follow")
		add("see where it stands", "status", run.ID)
	}
	if run.Status == flow.Failed && run.Parent == nil && len(run.Inputs) == 0 && strings.HasPrefix(run.File, templates.WorkflowsDir) {
		add("start afresh, with your fixes", "run", run.Workflow)
	}
	return steps
}

// Tails prints the last lines of the steps that failed, and returns the logs that it showed.
func (s *Screen) Tails(logs []runs.Log, open LogOpener) (shown []runs.Log) {
	const mostLogs, linesEach = 4, 20
	for i := 0; i < len(logs) && len(shown) < mostLogs; i++ {
		lines := open.lastLines(logs[i], linesEach)
		if len(lines) == 0 {
			continue
		}
		shown = append(shown, logs[i])
		s.Printf("\n%s\n", s.paint(bold, "Last lines of "+safe(logs[i].Name())+":"))
		for _, line := range lines {
			s.Printf("%s %s\n", s.paint(faint, "  │"), ansi.Truncate(line, 500, "…"))
		}
	}
	return shown
}

// lastLines returns the end of a log as plain text. A log that cannot be read has none.
func (open LogOpener) lastLines(log runs.Log, count int) []string {
	const window = 16 << 10
	content, err := open(log, -window)
	if err != nil {
		return nil
	}
	defer content.Close()
	tail, _ := io.ReadAll(content)
	text := strings.TrimRight(ansi.Strip(strings.ToValidUTF8(string(tail), "\uFFFD")), "\r\n\t ")
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	lines = lines[max(0, len(lines)-count):]
	for i, line := range lines {
		// A progress bar redraws its line; what counts is how it ended up.
		line = strings.TrimRight(line, "\r")
		lines[i] = safe(line[strings.LastIndexByte(line, '\r')+1:])
	}
	return lines
}
