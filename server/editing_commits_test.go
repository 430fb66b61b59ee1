package server

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/editor"
	"sluice/engine/auth/access"
)

func TestAPushWhileTheCommitDialogIsOpenBlocksNothing(t *testing.T) {
	s, ann, _ := twoEditors(t, commented)
	s.addRemote()
	ann.do(`{"op":"rename","from":"lint","name":"style"}`)
	seen := ann.preview()
	s.commit("other", "workflows/ci.yaml", strings.Replace(commented, "1m", "3m", 1))
	s.git("other", "push", "-q")
	contains(t, ann.post(http.StatusConflict, "commit", editor.NewCommit{Version: seen.Version, Message: "m"}).body, "look again")

	// A request that is sent again, after its answer was lost, gets the commit that it made.
	wanted := editor.NewCommit{Version: ann.preview().Version, Message: "Rename it"}
	first := as[editor.Committed](ann.post(http.StatusOK, "commit", wanted))
	equal(t, as[editor.Committed](ann.post(http.StatusOK, "commit", wanted)), first)
	equal(t, first.Pushed, true)
	contains(t, s.git("remote.git", "show", "main:"+ciFile), "style:", "3m")
}

func TestCommitsThatCannotBeMergedUnseenGoBackIntoTheDraft(t *testing.T) {
	s, ann, _ := twoEditors(t, commented)
	s.addRemote()
	remote := filepath.Join(s.dir, "remote.git")
	must(0, os.Rename(remote, remote+".away"))
	for _, timeout := range []string{`"2m"`, `"4m"`} {
		ann.set("nodes.lint.timeout", timeout)
		equal(t, as[editor.Committed](ann.commitTo(http.StatusOK, "")).Pushed, false)
	}
	must(0, os.Rename(remote+".away", remote))
	s.commit("other", "workflows/ci.yaml", commented+"  theirs: {wait: 2s}\r\n")
	s.git("other", "push", "-q")

	contains(t, ann.post(http.StatusConflict, "push", nil).body, "back in the draft")
	contains(t, ann.preview().Change.Patch, "-    timeout: 1m", "+    timeout: 4m", "!+  theirs")
	equal(t, as[editor.Committed](ann.commitTo(http.StatusOK, "")).Pushed, true)
	contains(t, s.git("remote.git", "show", "main:"+ciFile), "4m", "theirs")
	equal(t, s.git("p", "status", "--porcelain")+s.git("p", "rev-list", "--count", "main"), "3")
}

func TestAPreviewDoesNotWaitForARemoteThatHangs(t *testing.T) {
	s, ann, _ := twoEditors(t, commented)
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	s.git("p", "remote", "add", "origin", "http://"+silent.Addr().String()+"/p.git")
	ann.set("description", `"New"`)
	equal(t, ann.preview().Unreachable, true)
}

func TestTestsAndPoliciesFollowARename(t *testing.T) {
	const cases = "x-red: &red {test: failure}\ncases:\n  - name: red # why\n    steps: *red\n    expect: {path: [test], attempts: {test: 1}}\n"
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", "nodes:\n  test: {check: a}\n  ship: {needs: test, run: b}\n",
		"workflows/all.yaml", "nodes:\n  call: {workflow: ci}\n  ship: {needs: call, run: c}\n",
		"tests/ci.yaml", cases, "tests/all.yaml", "cases: [{name: red, steps: {call/test: failure, ship: success}, expect: {status: failed}}]\n",
		"policies/rules.yaml", "rules:\n  - {name: tested, when: 'step.id == \"ship\" && \"test\" not in checks.passed', then: deny}\n")
	ann := s.tab(s.token("ann", access.Editor), ciFile)
	ann.do(`{"op":"rename","from":"test","name":"unit"}`)
	ann.set("nodes.unit.check", `"other"`)
	ann.do(`{"op":"rename","from":"ship","name":"land"}`)
	ann.do(`{"op":"rename_file","name":"checks"}`)
	contains(t, fmt.Sprint(ann.preview().Change.Summary), "renames node test to unit", "updates the policy rules", "!removes", "!without")
	ann.commitTo(http.StatusForbidden, "")

	s.tab(s.admin, ciFile).commitTo(http.StatusOK, "")
	show := func(file string) string { return s.git("p", "show", "main:.sluice/"+file) + "\n" }
	equal(t, show("tests/checks.yaml"), strings.ReplaceAll(cases, "test", "unit"))
	contains(t, show("tests/all.yaml"), "{call/unit: failure, ship: success}")
	contains(t, show("policies/rules.yaml"), `'step.id in ["ship", "land"] && "unit" not in checks.passed'`)
	contains(t, s.git("p", "ls-files"), "!ci.yaml")
}

func TestOthersAreToldWhatBecameOfTheFile(t *testing.T) {
	s, ann, bo := twoEditors(t, commented)
	told := func(who *tab) string {
		who.preview()
		who.sync()
		return fmt.Sprint(who.view.Event.Kind, " ", who.view.Event.File)
	}
	ann.set("description", `"One"`)
	ann.do(`{"op":"discard"}`)
	equal(t, told(bo), "discarded ")
	s.commit("p", "workflows/ci.yaml", commented+"# more\r\n")
	equal(t, told(bo), "changed ")
	ann.do(`{"op":"rename_file","name":"checks"}`)
	ann.commitTo(http.StatusOK, "")
	equal(t, told(bo), "renamed .sluice/workflows/checks.yaml")
	equal(t, bo.view.Event.Person, "ann")

	checks := s.tab(s.admin, bo.view.Event.File)
	s.git("p", "mv", checks.file, ".sluice/workflows/tests.yaml")
	s.commit("p")
	equal(t, told(checks), "renamed .sluice/workflows/tests.yaml")
	equal(t, checks.view.Event.Commit, s.git("p", "rev-parse", "main"))
}

func TestAProposalIsAmended(t *testing.T) {
	s, ann, bo := twoEditors(t, commented)
	s.addRemote()
	proposed := func() string { return s.git("remote.git", "show", "idea:"+ciFile) }
	ann.set("nodes.lint.timeout", `"2m"`)
	ann.commitTo(http.StatusOK, "idea")
	bo.sync()
	equal(t, fmt.Sprintln(bo.view.Proposal.Person, bo.view.Proposal.Branch, bo.view.Changed), "ann idea false\n")

	// Another change joins the first, and so does a reviewer's.
	s.git("other", "pull", "-q", "origin", "idea")
	s.commit("other", "notes", "reviewed")
	s.git("other", "push", "-q", "origin", "HEAD:idea")
	bo.set("description", `"New"`)
	equal(t, as[editor.Committed](bo.commitTo(http.StatusOK, "idea")).Pushed, true)
	contains(t, proposed()+s.git("remote.git", "show", "idea:.sluice/notes"), "2m", "New", "reviewed")

	ann.set("nodes.lint.timeout", `"3m"`)
	contains(t, ann.commitTo(http.StatusConflict, "idea").body, "continue from that branch")
	ann.do(`{"op":"discard"}`)
	ann.do(`{"op":"resume"}`)
	contains(t, ann.text, "2m", "New")
	ann.set("nodes.lint.timeout", `"1m"`)
	ann.commitTo(http.StatusOK, "idea")
	contains(t, proposed(), "1m", "New")

	s.git("remote.git", "update-ref", "refs/heads/main", "idea")
	ann.preview()
	ann.sync()
	equal(t, ann.view.Proposal, nil)
}

func TestARenamedAndEditedNodeMergesWithTheBranch(t *testing.T) {
	const before = "nodes:\n  test:\n    check: a\n    lock: x\n    timeout: 1m\n"
	s, ann, _ := twoEditors(t, before)
	ann.do(`{"op":"rename","from":"test","name":"unit"}`)
	ann.set("nodes.unit.check", `"b"`)
	ann.set("nodes.unit.lock", `"z"`)
	s.commit("p", "workflows/ci.yaml", strings.Replace(before, "1m", "2m", 1)+"  ship: {needs: test, run: c}\n")
	ann.commitTo(http.StatusOK, "")
	equal(t, ann.text, "nodes:\n  unit:\n    check: b\n    lock: z\n    timeout: 2m\n  ship: {needs: unit, run: c}\n")
}
