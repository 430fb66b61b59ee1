package screen

import (
	"cmp"
	"fmt"
	"strings"

	"sluice/engine/environments"
	"sluice/engine/flow"
	"sluice/engine/runs"
)

// Environments prints what each environment has, and below that whatever needs a person's eye.
func (s *Screen) Environments(all []environments.Environment) {
	if len(all) == 0 {
		s.Printf("The project has no environments. Declare them in .sluice/project.yaml, and commit that.\n")
		return
	}
	rows := [][]string{s.heading("ENVIRONMENT", "STATUS", "RELEASE", "COMMIT", "SINCE", "APPROVED BY", "RUN")}
	var notes []string
	var next []Suggestion
	for _, e := range all {
		row := []string{safe(e.Name), coloured(s, e.Status), "-", "-", "-", "-", "-"}
		if c := e.Current; c != nil {
			row = append(row[:2], oneLine(c.Release, 40), short(c.Commit), clock(c.Since), people(c.ApprovedBy), safe(c.Run))
		}
		rows = append(rows, row)
		notes = append(notes, environmentNotes(e)...)
		next = append(next, suggestionsFor(e)...)
	}
	s.table("", rows)
	notes = append(notes, all[0].Problems...)
	if len(notes) > 0 {
		s.Printf("\n")
	}
	for _, note := range notes {
		s.Printf("%s\n", oneLine(note, 400))
	}
	s.Next(next...)
}

func people(names []string) string { return oneLine(cmp.Or(strings.Join(names, ", "), "-"), 60) }

func environmentNotes(e environments.Environment) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, e.Name+": "+fmt.Sprintf(format, args...)) }
	if d := e.Elsewhere; d != nil {
		note("the record in git shows a deployment of %s that is unknown here. Ask the server or the checkout that made it.", d.Release)
	}
	if d := e.Uncertain; d != nil && d.Status == environments.Interrupted {
		note("the deployment of %s in run %s was interrupted, so it is not known what is there.", d.Release, d.Run)
	} else if d != nil {
		note("the deployment of %s in run %s failed, so it is not known what is there.", d.Release, d.Run)
	}
	if d := e.Latest; d != nil && d.Status == flow.DeploymentRolledBack {
		note("%s failed in run %s, and was rolled back.", d.Release, d.Run)
	} else if d != nil && d.Status == flow.DeploymentRunning {
		note("run %s is deploying %s.", d.Run, d.Release)
	}
	if d := e.Hold; d != nil {
		note("held since %s began a rollback to %s. New releases wait.", d.StartedBy, d.Release)
	}
	for _, d := range e.Waiting {
		note("%s waits in run %s.", d.Release, d.Run)
	}
	if e.IsRemoved {
		note("the project file no longer declares it.")
	}
	return notes
}

func suggestionsFor(e environments.Environment) (next []Suggestion) {
	switch d := e.Uncertain; {
	case d != nil && d.Status == environments.Interrupted:
		next = append(next, Suggestion{Command: "sluice status " + d.Run, Purpose: "see how that deployment can go on"})
	case d != nil && e.Current != nil:
		next = append(next, Suggestion{Command: "sluice environments rollback " + e.Name, Purpose: "put a good release back"})
	}
	if e.Hold != nil {
		next = append(next, Suggestion{Command: "sluice environments lift " + e.Name, Purpose: "let new releases through"})
	}
	return next
}

// HoldLifted says what follows from lifting a hold.
func (s *Screen) HoldLifted(e environments.Environment) {
	s.Printf("%s is no longer held.\n", safe(e.Name))
	for _, d := range e.Waiting {
		s.Printf("%s goes on in run %s.\n", oneLine(d.Release, 100), safe(d.Run))
	}
}

// Deployments prints a page of an environment's history.
func (s *Screen) Deployments(environment string, page environments.HistoryPage) {
	if len(page.Deployments) == 0 {
		s.Printf("There is no deployment to %s.\n", safe(environment))
		return
	}
	rows := [][]string{s.heading("WHEN", "RELEASE", "COMMIT", "KIND", "RESULT", "BY", "APPROVED BY", "RUN")}
	for _, d := range page.Deployments {
		result := coloured(s, d.Status)
		if d.IsUncertain {
			result += ", uncertain"
		}
		rows = append(rows, []string{
			clock(cmp.Or(d.EndedAt, d.StartedAt, d.RequestedAt)), oneLine(d.Release, 40), short(d.Commit), safe(string(d.Kind)),
			result, oneLine(d.StartedBy, 30), people(d.ApprovedBy), safe(d.Run),
		})
	}
	s.table("", rows)
	if page.Next != "" {
		s.Next(Suggestion{Command: "sluice environments history " + environment + " --before " + page.Next, Purpose: "list earlier ones"})
	}
}

// EnvironmentDiff prints the commits that only one of two sides has.
func (s *Screen) EnvironmentDiff(diff environments.Diff) {
	a, b := sideInWords(diff.Environment), sideInWords(diff.Other)
	switch {
	case diff.IsSameRelease:
		s.Printf("%s and %s have the same release.\n", a, b)
	case diff.Environment.Commit != diff.Other.Commit:
		s.commitsOf(diff.Other, b, a)
		s.commitsOf(diff.Environment, a, b)
	case diff.Other.IsBranch:
		s.Printf("%s has the latest commit of %s.\n", a, b)
	default:
		s.Printf("%s and %s have the same commit, but not the same files.\n", a, b)
	}
}

func sideInWords(side environments.Side) string {
	return fmt.Sprintf("%s (%s)", safe(side.Name), oneLine(cmp.Or(side.Release, short(side.Commit)), 100))
}

func (s *Screen) commitsOf(side environments.Side, name, other string) {
	if side.Count == 0 {
		return
	}
	s.Printf("%s has %s that %s lacks:\n", name, Count(side.Count, "commit"), other)
	var rows [][]string
	for _, c := range side.Commits {
		rows = append(rows, []string{s.paint(faint, short(c.Commit)), clock(c.Time), oneLine(c.Author, 30), oneLine(c.Subject, 100)})
	}
	s.table("  ", rows)
	if more := side.Count - len(side.Commits); more > 0 {
		s.Printf("  and %d more\n", more)
	}
}

// deploymentsToUndo lists those of a run that have left their environment uncertain, and have a release to go back to.
func deploymentsToUndo(run *runs.Run) (found []*runs.NodeDeployment) {
	for _, id := range run.Order {
		if d := run.Nodes[id].Deployment; d != nil && d.RollbackTo != "" {
			found = append(found, d)
		}
	}
	return found
}
