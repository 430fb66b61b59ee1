package screen

import (
	"slices"
	"strings"

	"sluice/engine/gallery"
	"sluice/templates"
	"sluice/templates/catalog"
)

// lacking words what the project file has yet to say for a workflow.
func lacking(needs []catalog.Need) string {
	var kinds []string
	for _, need := range needs {
		if need.Lacking {
			kinds = append(kinds, strings.Replace(need.Kind, catalog.NeedsCapability, "capabilities", 1))
		}
	}
	return strings.Join(slices.Compact(kinds), ", ")
}

// Listings prints workflows of the catalog.
func (s *Screen) Listings(all []catalog.Listing) {
	if len(all) == 0 {
		s.Printf("No workflow has any of those words; sluice catalog list shows them all.\n")
		return
	}
	rows := [][]string{s.heading("WORKFLOW", "FROM", "LACKS", "DESCRIPTION")}
	for _, l := range all {
		rows = append(rows, []string{oneLine(l.ID, 60), l.Catalog, lacking(l.Needs), oneLine(l.Description, 110)})
	}
	s.table("", rows)
	if best := all[0]; best.Catalog == catalog.Own {
		s.Next(Suggestion{Command: "sluice run " + best.Name + " --dry-run", Purpose: "see what it would do"})
	} else {
		s.Next(
			Suggestion{Command: "sluice catalog show " + best.ID, Purpose: "read it"},
			Suggestion{Command: "sluice init --template " + best.ID, Purpose: "install it, with its tests"},
		)
	}
}

// Template prints an entry with its files, but for the tests.
func (s *Screen) Template(shown gallery.Shown) {
	s.Printf("%s  %s\n", s.paint(bold, shown.ID), oneLine(shown.Description, 300))
	var needs []string
	for _, need := range shown.Needs {
		needs = append(needs, oneLine(need.String(), 80))
	}
	if needs != nil {
		s.Printf("Needs: %s\n", strings.Join(needs, ", "))
	}
	s.Printf("Files: %s\n", safe(strings.Join(shown.Files, ", ")))
	for _, file := range shown.Files {
		if !strings.HasPrefix(file, templates.TestsDir+"/") {
			s.Printf("\n%s\n%s\n", s.paint(bold, safe(file)), indent(safe(shown.Texts[file]), "  "))
		}
	}
	s.settings(shown.Settings)
}

func (s *Screen) settings(text string) {
	if text != "" {
		s.Printf("\nIt does not start until .sluice/project.yaml has this, with your own values and commands:\n\n%s", safe(text))
	}
}

// Installed says what init wrote.
func (s *Screen) Installed(done *gallery.Installed) {
	for _, file := range done.Files {
		switch {
		case strings.HasSuffix(done.File, "/"+file) && len(done.Languages) > 0:
			s.Printf("Wrote %s for %s.\n", safe(file), strings.Join(done.Languages, " and "))
		case strings.HasSuffix(done.File, "/"+file) && done.LacksChecks:
			s.Printf("Wrote %s. It knows no build tool here, so add your own checks to it.\n", safe(file))
		case done.NamesRuntime && file == templates.ProjectDir+"/project.yaml":
			s.Printf("Wrote %s with the runtime agy; name claude, codex, gemini or opencode there if you use that.\n", file)
		default:
			s.Printf("Wrote %s.\n", safe(file))
		}
	}
	s.settings(done.Settings)
	var next []Suggestion
	for _, advice := range done.Next {
		next = append(next, Suggestion{Command: oneLine(advice.Run, 200), Purpose: oneLine(advice.Why, 200)})
	}
	s.Next(next...)
}

// Synced says where each catalog is pinned.
func (s *Screen) Synced(all []gallery.Synced) {
	for _, c := range all {
		switch c.Was {
		case c.Commit:
			s.Printf("%s stays at %.12s", c.Name, c.Commit)
		case "":
			s.Printf("%s is pinned at %.12s", c.Name, c.Commit)
		default:
			s.Printf("%s has moved from %.12s to %.12s", c.Name, c.Was, c.Commit)
		}
		s.Printf(": %s\n", strings.Join(c.Entries, ", "))
	}
	if slices.ContainsFunc(all, func(c gallery.Synced) bool { return c.Was != c.Commit }) {
		s.Next(Suggestion{Command: "git add " + catalog.PinsFile, Purpose: "commit it, and every clone gets the same"})
	}
}
