package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/templates"
	"sluice/templates/catalog"
)

// The second of three layers changes nothing, so the third stands on the first.
func stacksTheCatalogsPullRequests(t *testing.T, g *gitea) {
	var files []string
	for file, text := range catalog.Fitted(catalog.Repository{}, "stacked-pr").Files {
		files = append(files, strings.TrimPrefix(file, templates.ProjectDir+"/"), text)
	}
	files = append(files, "say.sh", `echo '{"usd": 0}' > "$SLUICE_USAGE"; echo "$1"`)
	h := host(newSite(t), g, `mode: autonomous
agents:
  steward: {runtime: command, command: [sh, .sluice/say.sh, '{"layers": ["Add the table", "Add nothing", "Add the page"]}']}
  builder: {runtime: command, command: [sh, -c, 'case $(cat) in *"Add the table"*) echo 1 > table;; *"Add the page"*) echo 2 > page;; esac; sh .sluice/say.sh Done.']}
  reviewer: {runtime: command, command: [sh, .sluice/say.sh, '{"verdict": "accept", "notes": ""}']}`, files...)
	h.serveRemote()
	id := h.start(h.admin, "p", "stacked-pr", args{"inputs": args{"task": "Add accounts"}})
	h.until(id, flow.Succeeded)
	type side struct{ Ref string }
	pulls := as[[]struct {
		Number     int
		Title      string
		Head, Base side
	}](h.g.want("GET "+h.repo+"/pulls?sort=oldest", nil))
	var got []string
	for _, pull := range pulls {
		changed := as[[]struct{ Filename string }](h.g.want(fmt.Sprintf("GET %s/pulls/%d/files", h.repo, pull.Number), nil))
		got = append(got, strings.ReplaceAll(fmt.Sprint(pull.Title, pull.Head, pull.Base, changed), id, "RUN"))
	}
	slices.Sort(got)
	if want := []string{"Add the page{sluice/RUN-main-pr_3} {sluice/RUN-main} [{page}]", "Add the table{sluice/RUN-main} {main} [{table}]"}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
