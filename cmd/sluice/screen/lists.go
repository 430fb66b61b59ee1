package screen

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/projects"
	"sluice/engine/runs"
)

const shortHash = 12

func short(hash string) string { return hash[:min(len(hash), shortHash)] }

// Workflow prints the summary of a valid workflow.
func (s *Screen) Workflow(w projects.WorkflowSummary) {
	const ends = 6
	path := w.CriticalPath
	if len(path) > 2*ends+1 {
		path = slices.Concat(path[:ends], []string{"…"}, path[len(path)-ends:])
	}
	s.Printf("%s %s: %s, concurrency %d, critical path of %d: %s\n",
		sign(s, "succeeded"), s.paint(bold, safe(w.Name)),
		Count(w.Nodes, "node"), w.Concurrency, len(w.CriticalPath), strings.Join(path, " → "))
	if w.OnlyCalled {
		s.Printf("  It keeps the invariants only when another workflow calls it, and does not start by itself.\n")
	} else if len(w.Proved) > 0 {
		s.Printf("  Proved on every path: %s\n", safe(strings.Join(w.Proved, ", ")))
	}
}

func elapsed(from, to time.Time) string {
	switch {
	case from.IsZero():
		return ""
	case to.IsZero():
		return phrase.Elapsed(time.Since(from))
	default:
		return phrase.Elapsed(to.Sub(from))
	}
}

// Runs prints a table of runs.
func (s *Screen) Runs(list []runs.Overview, withProject bool) {
	if len(list) == 0 {
		s.Printf("No runs.\n")
		return
	}
	rows := [][]string{s.heading("RUN", "WORKFLOW", "STATUS", "STARTED", "TIME", "BY", "NOTE")}
	for _, run := range list {
		var notes []string
		if run.Interrupted {
			notes = append(notes, "interrupted")
		}
		if run.Parent != nil {
			notes = append(notes, "called by "+run.Parent.Run)
		}
		if withProject {
			notes = append(notes, safe(cmp.Or(run.ProjectName, run.Project)))
		}
		if run.Meta != "" {
			notes = append(notes, oneLine(run.Meta, 50))
		}
		rows = append(rows, []string{
			run.ID,
			safe(run.Workflow),
			coloured(s, run.Status),
			clock(run.StartedAt),
			elapsed(run.StartedAt, run.EndedAt),
			safe(run.Actor),
			strings.Join(notes, "; "),
		})
	}
	s.table("", rows)
}

// Requests prints a table of open requests.
func (s *Screen) Requests(requests []flow.OpenRequest) {
	if len(requests) == 0 {
		s.Printf("No open requests.\n")
		return
	}
	rows := [][]string{s.heading("REQUEST", "RUN", "WORKFLOW", "NODE", "KIND", "WAITING", "CODE", "INPUTS", "REASON")}
	for _, r := range requests {
		inputs := strings.Join(phrase.Inputs(r.Inputs, 20), ", ")
		reason := oneLine(r.Reason, 100)
		if r.Deploys != "" {
			reason += " (deploys " + oneLine(r.Deploys, 100) + ")"
		}
		rows = append(rows, []string{
			r.ID, r.Run, safe(flow.StepName(r.Workflow, r.Item)), r.Node, string(r.Kind), elapsed(r.OpenedAt, time.Time{}),
			oneLine(diffs.CodeInWords(r.Branch, r.Commit, nil), 60), oneLine(inputs, 60), reason,
		})
	}
	s.table("", rows)
	s.Next(Suggestion{Command: "sluice approvals show " + requests[0].ID, Purpose: "see its action, checks and diff"})
}

// Snapshots prints a table of snapshots.
func (s *Screen) Snapshots(snapshots []runs.Snapshot) {
	if len(snapshots) == 0 {
		s.Printf("No snapshots: no step has run, or the workflow has workspace: none.\n")
		return
	}
	rows := [][]string{s.heading("SNAPSHOT", "NODE", "WHEN", "VISIT", "ATTEMPT", "TREE", "COMMIT")}
	for _, snap := range snapshots {
		rows = append(rows, []string{
			snap.ID,
			safe(flow.StepName(snap.Node, snap.Item)),
			snap.When,
			fmt.Sprint(snap.Visit),
			fmt.Sprint(snap.Attempt),
			short(snap.Tree),
			short(snap.Commit),
		})
	}
	s.table("", rows)
}

// Artifacts prints a table of kept files.
func (s *Screen) Artifacts(artifacts []runs.Artifact) {
	if len(artifacts) == 0 {
		s.Printf("No artifacts.\n")
		return
	}
	rows := [][]string{s.heading("NODE", "SIZE", "SHA-256", "FILE")}
	for _, artifact := range artifacts {
		rows = append(rows, []string{
			safe(artifact.Node),
			humanize.Bytes(uint64(artifact.Size)),
			short(artifact.SHA256),
			safe(artifact.File),
		})
	}
	s.table("", rows)
}

// JSONList writes a JSON array one item at a time, so that its length costs no memory.
type JSONList struct {
	*bufio.Writer
	items int
}

func (l *JSONList) separate() {
	l.items++
	if l.items == 1 {
		_, _ = l.WriteString("[\n") // A bufio.Writer keeps its error for Flush.
	} else {
		_, _ = l.WriteString(",\n")
	}
}

// Add writes an item.
func (l *JSONList) Add(item any) error {
	data, err := json.Marshal(item)
	if err != nil {
		return fmt.Errorf("encoding an item: %w", err)
	}
	l.separate()
	_, err = l.Write(data)
	return printError(err)
}

// printError gives an error of the output its context. It returns nil for nil.
func printError(err error) error {
	if err != nil {
		return fmt.Errorf("printing: %w", err)
	}
	return nil
}

// Close ends the array.
func (l *JSONList) Close() {
	if l.items == 0 {
		_, _ = l.WriteString("[")
	}
	_, _ = l.WriteString("\n]\n")
}

// EventLine returns an event as one line of the log.
func (s *Screen) EventLine(e flow.Event) string {
	details := detail(e)
	if e.Rule != "" {
		details = append(details, "rule "+e.Rule)
	}
	if e.Reason != "" {
		details = append(details, e.Reason)
	}
	when := s.paint(faint, fmt.Sprintf("%4d %s", e.Seq, e.Time.Local().Format("2006-01-02 15:04:05.000")))
	line := fmt.Sprintf("%s %-18s %-14s %-8s %s", when,
		e.Type, e.Node, safe(e.Actor), oneLine(strings.Join(details, "; "), 400))
	return strings.TrimRight(line, " ") + "\n"
}

// CheckedOut says which branch has a run's files.
func (s *Screen) CheckedOut(run, branch string) {
	s.Printf("The files of run %s are on the branch %s. To work on them:\n  git switch %[2]s\n", run, safe(branch))
}
