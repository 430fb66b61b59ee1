package screen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/engine/audit"
	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/receipts"
	"sluice/engine/runs"
)

// mostListed keeps a folder of artifacts from burying the rest. With --json, there are all.
const mostListed = 20

func abridged(lines []string) []string {
	if len(lines) > mostListed {
		return append(lines[:mostListed:mostListed], fmt.Sprintf("and %d more", len(lines)-mostListed))
	}
	return lines
}

func consumed(artifacts []flow.Consumed) string {
	var lines []string
	for _, artifact := range artifacts {
		lines = append(lines, fmt.Sprintf("%s, from %s\n  sha256 %s", artifact.Path, artifact.Node, artifact.SHA256))
	}
	return strings.Join(abridged(lines), "\n")
}

// deed words what a receipt is for.
func deed(e *receipts.Evidence) string {
	switch e.Kind {
	case receipts.Merge:
		return "merged into " + e.Branch
	case receipts.Joining:
		return "merged into " + e.Branch + " as a batch"
	case receipts.PullRequest:
		return "proposed for " + e.Branch
	case receipts.Deployment:
		return deploymentDeed(e.Environment)
	case receipts.Deploy:
	}
	return "deployed"
}

func deploymentDeed(e *receipts.Environment) string {
	if e.HasSucceeded() {
		return fmt.Sprintf("deployed to %s as %s", e.Name, e.Deployment.Release)
	}
	return fmt.Sprintf("%s in %s: %s", e.Deployment.Release, e.Name, strings.ReplaceAll(e.Deployment.Status, "_", " "))
}

// releaseInPlace words what an environment has, by its latest record.
func releaseInPlace(e *receipts.Environment) string {
	current := e.Current
	text := fmt.Sprintf("%s has %s, at commit %s, since %s, by run %s.",
		e.Name, current.Release, short(current.Commit), clock(current.EndedAt), current.Run)
	if current.ApprovedBy != nil {
		text += " Approved by " + strings.Join(current.ApprovedBy, ", ") + "."
	}
	if !e.HasSucceeded() {
		text += " Since then, " + deploymentDeed(e) + "."
	}
	return text
}

// evidence prints what a receipt says.
func (s *Screen) evidence(key string, subjects []receipts.Subject, e *receipts.Evidence) {
	var rows [][]string
	row := func(name string, lines ...string) {
		for _, line := range abridged(lines) {
			rows = append(rows, []string{s.paint(faint, name), oneLine(line, 240)})
			name = "" // Only the first line has the name.
		}
	}
	shipped := e.Tree
	var files []string
	for _, subject := range subjects {
		shipped = cmp.Or(subject.Digest["gitTree"], shipped)
		if subject.Digest["sha256"] != "" {
			files = append(files, subject.Name+", sha256 "+subject.Digest["sha256"])
		}
	}
	row("Run", fmt.Sprintf("%s at %s, started by %s in %s mode", e.Run.ID, e.Run.Node, e.Run.StartedBy, e.Run.Mode))
	workflow := e.Workflow.Name + ", version " + short(e.Workflow.Digest)
	if e.Workflow.Dirty {
		workflow += ", with uncommitted edits"
	}
	if e.Run.Untrusted {
		workflow += ", on code from outside the tracked branch"
	}
	row("Workflow", workflow)
	if e.Run.Tag != "" {
		row("Tag", e.Run.Tag+", at "+short(e.Run.Commit))
	}
	if e.Run.InPlace {
		row("Workspace", "the user's checkout, with its ignored files")
	}
	row("Artifacts", files...)
	if shipped != "" {
		row("Tree", short(shipped))
	}
	if e.Batch != nil {
		row("Batch", "checked together with the changes of "+strings.Join(e.Batch.Runs, ", "))
	}
	on := func(tree string) string { return onTree(tree, shipped, e) }
	row("Checks", orNone(each(e.Checks, func(c receipts.Check) string {
		words := c.Name + " " + strings.ReplaceAll(c.Result, "_", " ") + on(c.Tree)
		if c.ReusedFrom != nil {
			words += " (reused from run " + strings.Join(c.ReusedFrom, ", ") + ")"
		}
		return words
	}))...)
	row("Ran with", each(e.Equipment, equipmentInWords)...)
	row("Agents", each(e.Agents, func(a receipts.Agent) string {
		return fmt.Sprintf("%s: %s on %s %s", a.Node, a.Role, a.Runtime, a.Model)
	})...)
	row("Reviews", each(e.Reviews, func(r receipts.Review) string {
		if r.Accepted {
			return r.Node + " accepted" + on(r.Tree)
		}
		return r.Node + " objected" + on(r.Tree)
	})...)
	if e.Kind != receipts.Joining {
		row("Approvals", orNone(each(e.Approvals, func(a receipts.Approval) string {
			return a.Node + " by " + strings.Join(a.By, ", ") + phrase.With(a.Outputs) + on(a.Tree)
		}))...)
	}
	row("Signed", clock(e.Time)+" with "+key)
	s.table("  ", rows)
}

func equipmentInWords(e receipts.Equipment) string {
	parts := flow.ToolList(e.Tools)
	if e.Image != "" {
		parts = append(parts, e.Image)
	}
	for _, name := range slices.Sorted(maps.Keys(e.ServiceImages)) {
		parts = append(parts, "service "+name+" "+e.ServiceImages[name])
	}
	return e.Node + ": " + strings.Join(parts, ", ")
}

// onTree says how the files that some evidence is about stand to those that shipped.
func onTree(tree, shipped string, e *receipts.Evidence) string {
	switch {
	case tree == "":
		return ""
	case tree == shipped:
		return ", on these files"
	case e.Batch != nil && tree == e.Batch.Tree:
		return ", on the whole batch"
	case tree == e.Tree:
		return ", on the change before it was combined with " + e.Branch
	default:
		return ", on earlier files (" + short(tree) + ")"
	}
}

func each[T any](items []T, word func(T) string) (lines []string) {
	for _, item := range items {
		lines = append(lines, word(item))
	}
	return lines
}

func orNone(lines []string) []string {
	if lines == nil {
		return []string{"none"}
	}
	return lines
}

// Receipts prints the receipts of a run in full.
func (s *Screen) Receipts(list []runs.SignedReceipt) {
	if len(list) == 0 {
		s.Printf("The run has no receipt. A merge, a pull request and a step tagged deploy leave one.\n")
	}
	for i, r := range list {
		if i > 0 {
			s.Printf("\n")
		}
		s.Printf("%s %s\n", s.paint(bold, oneLine(r.Node, 80)), oneLine(deed(r.Evidence)+" "+short(r.Commit), 200))
		s.evidence(r.Key, r.Subject, r.Evidence)
	}
}

// receiptsInBrief prints a line for each, with the command that checks it.
func (s *Screen) receiptsInBrief(list []runs.SignedReceipt) {
	if len(list) == 0 {
		return
	}
	rows := [][]string{s.heading("RECEIPT OF", "FOR", "TO CHECK IT")}
	for _, r := range list {
		what := strings.ReplaceAll(string(r.Kind), "_", " ")
		command := "sluice verify " + short(r.Commit)
		if r.Commit == "" {
			command = "sluice verify --receipts <(sluice receipts " + r.Run + " --bundle)"
		}
		if len(r.Subject) > 0 && r.Subject[0].Digest["sha256"] != "" {
			what += " of " + Count(len(r.Subject), "artifact")
			command = "sluice verify --artifact FILE"
		}
		rows = append(rows, []string{oneLine(r.Node, 80), safe(what), s.paint(cyan, safe(command))})
	}
	s.Printf("\n")
	s.table("", rows)
}

// SigningKey prints a file that can be saved as it is. Readers of PEM pass over the first line.
func (s *Screen) SigningKey(key audit.SigningKey) { s.Printf("%s\n%s", safe(key.ID), safe(key.PEM)) }

// Verification prints what a verification found: in full for one finding, and otherwise two lines for each.
func (s *Screen) Verification(v *audit.Verdict) {
	faults := 0
	for _, f := range v.Findings {
		status := "succeeded"
		name := short(f.Commit) + " " + f.Subject
		if f.Commit == "" {
			name = cmp.Or(f.File, f.Environment)
		}
		if !f.Status.Holds() {
			status = "failed"
			faults++
		}
		s.Printf("%s %s\n  %s\n", sign(s, status), s.paint(bold, oneLine(name, 200)), oneLine(finding(f), 400))
		// The evidence in the record of a failure is about the release that failed.
		isOfFailure := f.Match == receipts.ByRecord && !f.Statement.Predicate.Environment.HasSucceeded()
		if f.Receipt != nil && len(v.Findings) == 1 && !isOfFailure {
			s.evidence(f.Key, f.Statement.Subject, &f.Statement.Predicate)
		}
	}
	if len(v.Findings) > 1 {
		s.Printf("\n%d of %d verified.\n", len(v.Findings)-faults, len(v.Findings))
	}
	has := func(status receipts.Status) bool {
		return slices.ContainsFunc(v.Findings, func(f receipts.Finding) bool { return f.Status == status })
	}
	if has(receipts.Untrusted) {
		s.Printf("\nTo trust an installation, have its owner run sluice key, and pass that file with --key.\n" +
			"Never take a key from the repository that you are checking.\n")
	}
	if has(receipts.Missing) {
		s.Printf("\nThe receipts of pull requests and deploys are on the branch %s. If it has one, fetch that.\n", receipts.Branch)
	}
}

func finding(f receipts.Finding) string {
	if f.Status == receipts.Covered {
		return "Covered: " + f.Reason + "."
	}
	if f.Status == receipts.Uncertain {
		return "Uncertain: " + f.Reason + "."
	}
	if f.Receipt == nil {
		return "Refused: " + f.Reason + "."
	}
	e := &f.Statement.Predicate
	text := fmt.Sprintf("%s by run %s of %s.", deed(e), e.Run.ID, e.Workflow.Name)
	switch f.Match {
	case receipts.ByTree:
		return "Verified by tree: these files were " + text + " Its message and author are not signed."
	case receipts.ByRecord:
		return "Verified: " + releaseInPlace(e.Environment)
	case receipts.ByContent:
		if e.Environment != nil && !e.Environment.HasSucceeded() {
			return "Verified by SHA-256: " + f.Subject + " is of " + e.Environment.Current.Release + "."
		}
		return "Verified by SHA-256: " + f.Subject + " was " + text
	case receipts.BySignature:
		return "Verified, as to its signature alone: " + text
	case receipts.ByCommit:
	}
	return "Verified: " + text
}

// ChainAudit prints what checking event logs found.
func (s *Screen) ChainAudit(a *audit.Report) {
	for _, broken := range a.Breaks {
		s.Printf("%s Run %s: event %d %s.\n", sign(s, "failed"), safe(broken.Run), broken.Seq, safe(broken.Problem))
	}
	for _, missing := range a.Missing {
		s.Printf("%s Run %s is gone from the database: %s.\n", sign(s, "failed"), safe(missing.Run), safe(missing.Problem))
	}
	if a.Verified {
		s.Printf("%s The hashes hold for %s in %s. Signed receipts vouch for %d of them.\n",
			sign(s, "succeeded"), Count(a.Events, "event"), Count(a.Runs, "run"), a.Anchored)
	}
	if len(a.Breaks) > 0 {
		s.Printf("The log is broken in %d of %s.\n", len(a.Breaks), Count(a.Runs, "run"))
	}
	if len(a.Missing) > 0 {
		s.Printf("Nothing accounts for the loss of %s.\n", Count(len(a.Missing), "run"))
	}
	if a.Expired > 0 {
		s.Printf("Retention removed %s.\n", Count(a.Expired, "run"))
	}
	for _, excuse := range a.Excused {
		const line = "The %s at %s excuses %s that receipts name and the database did not have then: %s\n"
		runs := strings.Join(abridged(excuse.Runs), " ")
		s.Printf(line, safe(excuse.Reason), clock(excuse.Time), Count(len(excuse.Runs), "run"), safe(runs))
	}
	if a.Head != nil {
		s.Printf("%s event %d, sha256 %s\n", s.paint(faint, "Head"), a.Head.Seq, safe(a.Head.Hash))
	}
	for _, note := range a.Notes {
		s.Printf("%s %s\n", sign(s, "needs_human"), oneLine(note, 400))
	}
}
