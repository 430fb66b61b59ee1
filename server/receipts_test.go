package server

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"sluice/engine/audit"
	"sluice/engine/flow"
	"sluice/engine/receipts"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
)

// verify checks what a folder's repository holds, against the key that the server gives out.
func (s *site) verify(folder string, wanted audit.Verification) []receipts.Finding {
	s.write("server.pem", get[audit.SigningKey](s, "/key").PEM)
	wanted.Dir, wanted.Keys = filepath.Join(s.dir, folder), []string{filepath.Join(s.dir, "server.pem")}
	return must(audit.Verify(s.t.Context(), wanted)).Findings
}

func (s *site) verdicts(folder, revisions string) string {
	var words []string
	for _, finding := range s.verify(folder, audit.Verification{Revisions: revisions}) {
		words = append(words, strings.TrimSpace(fmt.Sprint(finding.Status, " ", finding.Match)))
	}
	return strings.Join(words, ", ")
}

func TestABatchAndEachOfItsChangesHaveAReceipt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		ids := s.lineUp("", numbered(3)...)[1:]
		s.openDoor()
		for _, run := range ids {
			s.until(run, flow.Succeeded)
		}
		s.git("p", "clone", "-q", "--no-local", ".", "../clone")
		findings, whole := s.verify("clone", audit.Verification{Revisions: "main^..main"}), s.git("clone", "rev-parse", "main^{tree}")
		equal(t, s.verdicts("clone", "main^..main"), "verified commit, verified commit, verified commit, verified commit")
		joining := findings[0].Statement.Predicate
		equal(t, fmt.Sprint(joining.Kind, joining.Batch.Runs, joining.Checks), fmt.Sprint(receipts.Joining, ids, []receipts.Check{{Name: "test", Result: "passed", Tree: whole}}))
		for i, run := range ids {
			finding, recorded := findings[len(ids)-i], get[[]runs.SignedReceipt](s, "/runs/"+run+"/receipts")
			evidence := finding.Statement.Predicate
			equal(t, fmt.Sprint(evidence.Run.ID, evidence.Approvals[0].By, recorded[0].Commit), fmt.Sprint(run, []string{"owner"}, finding.Commit))
			equal(t, evidence.Checks[0].Tree+evidence.Checks[1].Tree, get[runs.Run](s, "/runs/"+run).Tree+whole)
			audit := get[audit.Report](s, "/runs/"+run+"/chain")
			equal(t, fmt.Sprint(audit.Verified, audit.Anchored), fmt.Sprint(true, evidence.Logs[0].Seq))
		}
		equal(t, get[audit.Report](s, "/audit/chains?project=p").Runs, 4)
	})
}

func TestADraftsDeployGetsNoReceipt(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", "nodes:\n  ship: {run: ls, tags: deploy}\n")
	equal(t, len(s.until(s.start(s.admin, "p", "ci", nil), flow.Succeeded).Receipts), 1)
	ci := s.tab(s.admin, ciFile)
	ci.set("nodes.ship.run", `"pwd"`)
	equal(t, len(s.until(ci.run(), flow.Succeeded).Receipts), 0)
	equal(t, s.git("p", "rev-list", "--count", receipts.Branch), "1")
}

func verifiesWhatTheForgeMerged(t *testing.T, g *gitea) {
	h := host(newSite(t), g, "mode: autonomous", "workflows/propose.yaml", `
nodes:
  build: {run: echo more >> file}
  test: {needs: build, check: test -f file}
  pr: {needs: test, pull_request: main}`, "workflows/release.yaml", `
nodes:
  build: {run: echo v1 > app; echo landed >> file, artifacts: app}
  test: {needs: build, check: test -f app}
  land: {needs: test, merge: main}
  ship: {needs: land, consumes: build, tags: deploy, run: test -s app}`)
	h.serveRemote()
	h.want(http.StatusOK, h.admin, "PUT /api/v1/projects/p/credential", args{"value": g.token})
	for i, style := range []string{"squash", "merge"} {
		h.until(h.start(h.admin, "p", "propose", nil), flow.Succeeded)
		h.eventually("200", func() string {
			return fmt.Sprint(h.g.call(fmt.Sprintf("POST %s/pulls/%d/merge", h.repo, i+1), args{"Do": style, "delete_branch_after_merge": true}).status)
		})
		h.want(http.StatusOK, h.admin, "POST /api/v1/projects/p/fetch", nil)
	}
	h.until(h.start(h.admin, "p", "release", nil), flow.Succeeded)
	h.git("other", "clone", "-q", h.git("other", "remote", "get-url", "origin"), "../clone")
	equal(t, h.verdicts("clone", "main~3..main"), "verified commit, verified tree, verified commit, verified tree")
	h.write("app", "v1\n")
	equal(t, h.verify("clone", audit.Verification{Artifacts: []string{filepath.Join(h.dir, "app")}})[0].Status, receipts.Verified)

	// An old pull request's files do not vouch for a commit that undoes what came since, and other files have no receipt.
	commit := func(tree, parent string) string {
		return h.git("clone", "-c", "user.name=eve", "-c", "user.email=eve@example.com", "commit-tree", "-m", "By hand", "-p", parent, tree+"^{tree}")
	}
	equal(t, h.verdicts("clone", commit("main~2", "main~3")), "verified tree")
	equal(t, h.verdicts("clone", commit("main~2", "main")), "missing")
	equal(t, h.verdicts("clone", commit("main", "main~1")), "missing")
}
