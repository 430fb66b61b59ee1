package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"

	"sluice/editor"
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/server/api"
)

const (
	ciFile    = ".sluice/workflows/ci.yaml"
	commented = "# Runs on every change.\r\nx-base: &base {timeout: 5m}   # shared\r\n\r\nnodes:\r\n  # The slow one.\r\n  test:\r\n    <<: *base\r\n    check: 'true'\r\n" +
		"  lint:\r\n    check: \"true\"\r\n    timeout: 1m  # quick\r\n"
)

// tab is a browser on a draft. Its text follows the updates, which count in ASCII here.
type tab struct {
	*site
	socket      *websocket.Conn
	token, file string
	text        string
	view        editor.View
	people      []editor.Presence
}

func (s *site) tab(token, file string) *tab {
	socket, status := s.dial(token, "/api/v1/projects/p/draft/socket?client=c&file="+file, nil)
	equal(s.t, status, http.StatusSwitchingProtocols)
	t := &tab{site: s, socket: socket, token: token, file: file}
	t.receive()
	return t
}

func (t *tab) receive() *editor.Reply {
	_, data, err := t.socket.ReadMessage()
	var message editor.Message
	var plain any
	must(0, errors.Join(err, json.Unmarshal(data, &plain), json.Unmarshal(data, &message)))
	if spec, _ := described(); spec.Components.Schemas["EditorMessage"].Value.VisitJSON(plain) != nil {
		t.t.Errorf("the message is not as described: %.600v", spec.Components.Schemas["EditorMessage"].Value.VisitJSON(plain))
	}
	if message.Text != nil {
		t.text = *message.Text
	}
	for _, update := range message.Updates {
		for i := len(update.Changes) - 1; i >= 0; i-- {
			t.text = t.text[:update.Changes[i].From] + update.Changes[i].Insert + t.text[update.Changes[i].To:]
		}
	}
	if message.Draft != nil {
		t.view = *message.Draft
	}
	if message.People != nil {
		t.people = message.People
	}
	return message.Reply
}

func (t *tab) try(op string, args ...any) string {
	must(0, t.socket.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"id":1,"operation":`+op+"}", args...)))
	for {
		if reply := t.receive(); reply != nil {
			return reply.Error
		}
	}
}

func (t *tab) do(op string, args ...any) {
	t.t.Helper()
	equal(t.t, t.try(op, args...), "")
}

func (t *tab) sync() { t.do(`{"op":"move"}`) }
func (t *tab) set(path, value string) {
	t.do(`{"op":"set","path":["%s"],"value":%s}`, strings.ReplaceAll(path, ".", `","`), value)
}

func (t *tab) post(status int, action string, body any) answer {
	t.t.Helper()
	return t.want(status, t.token, "POST /api/v1/projects/p/draft/"+action+"?file="+t.file, body)
}

func (t *tab) preview() editor.Preview {
	return as[editor.Preview](t.post(http.StatusOK, "preview", nil))
}

func (t *tab) commitTo(status int, branch string) answer {
	t.t.Helper()
	defer t.sync()
	p := t.preview()
	return t.post(status, "commit", editor.NewCommit{Version: p.Version, Message: p.Message + " ", Branch: branch})
}

func (s *site) write(file, text string) {
	must(0, os.WriteFile(filepath.Join(s.dir, file), []byte(text), 0o600))
}

func (s *site) addRemote() {
	s.git(".", "clone", "-q", "--bare", "p", "remote.git")
	s.git(".", "clone", "-q", "remote.git", "other")
	s.git("p", "remote", "add", "origin", filepath.Join(s.dir, "remote.git"))
}

func TestOneTimeoutIsAOneLineCommitThatDisturbsNobody(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", commented, "staged", "old", "unsaved", "old")
	s.addRemote()
	s.write("p/.sluice/staged", "new")
	s.git("p", "add", ".")
	s.write("p/.sluice/unsaved", "new")
	before := s.git("p", "status", "--porcelain")
	ann := s.tab(s.token("ann@example.com", access.Editor), ciFile)
	contains(t, ann.commitTo(http.StatusConflict, "").body, "nothing has changed")

	ann.set("nodes.lint.timeout", `"2m"`)
	equal(t, as[editor.Committed](ann.commitTo(http.StatusOK, "")).Pushed, true)
	equal(t, s.git("remote.git", "show", "--numstat", "--format=%ae %s", "main"), "ann@example.com ci: change timeout of lint from 1m to 2m\n\n1\t1\t"+ciFile)
	equal(t, string(must(os.ReadFile(filepath.Join(s.dir, "p", ciFile)))), strings.Replace(commented, "1m", "2m", 1))
	equal(t, s.git("p", "status", "--porcelain"), before)
	equal(t, ann.view.Changed, false)

	// Moving a node changes no workflow.
	ann.do(`{"op":"move","positions":{"lint":{"x":10.4,"y":-0.2},"nobody":{"x":1,"y":1}}}`)
	ann.commitTo(http.StatusOK, "")
	contains(t, s.git("p", "show"), `+    "lint": {"x": 10, "y": 0}`, "!nobody", "!ci.yaml")

	// Someone's own edit of the file keeps the branch where it is, and a new branch is the way out.
	s.write("p/"+ciFile, "mine")
	tip := s.git("p", "rev-parse", "main")
	ann.set("nodes.test.timeout", `"9m"`)
	contains(t, ann.commitTo(http.StatusConflict, "").body, "would disturb")
	contains(t, ann.commitTo(http.StatusConflict, "a..b").body, "not a valid name")
	contains(t, ann.commitTo(http.StatusConflict, "main/x").body, "beside the branch main")
	ann.commitTo(http.StatusOK, "slower")
	equal(t, s.git("p", "rev-parse", "main")+s.git("remote.git", "rev-parse", "slower^")+string(must(os.ReadFile(filepath.Join(s.dir, "p", ciFile)))), tip+tip+"mine")
	equal(t, ann.view.Changed, false)
}

func TestARefusedPushIsKeptAndRetriedWithoutForce(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", commented)
	s.addRemote()
	hook := filepath.Join(s.dir, "remote.git/hooks/pre-receive")
	must(0, errors.Join(os.MkdirAll(filepath.Dir(hook), 0o700), os.WriteFile(hook, []byte("#!/bin/sh\necho closed today; exit 1"), 0o700)))
	ann := s.tab(s.admin, ciFile)
	ann.set("description", `"New"`)
	ann.commitTo(http.StatusOK, "")
	contains(t, s.tab(s.admin, ciFile).view.Unpushed.Problem, "closed today")
	equal(t, get[[]editor.File](s, "/projects/p/files")[0].Unpushed, true)

	must(0, os.Remove(hook))
	s.commit("other", "notes", "theirs")
	s.git("other", "push", "-q")
	equal(t, as[editor.Committed](ann.post(http.StatusOK, "push", nil)).Pushed, true)
	contains(t, s.git("remote.git", "show", "main:"+ciFile, "main:.sluice/notes"), "description: New", "theirs")
	equal(t, get[[]editor.File](s, "/projects/p/files")[0].Unpushed, false)
	equal(t, s.git("p", "status", "--porcelain"), "")
}

func TestACommitLosesAndOverrulesNobodysWork(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", commented, ".gitignore", "local.yaml")
	s.addRemote()
	s.write("p/.sluice/workflows/local.yaml", "private")
	local := s.tab(s.admin, ".sluice/workflows/local.yaml")
	local.do(`{"op":"load","file":%q}`, ciFile)
	contains(t, local.commitTo(http.StatusConflict, "").body, "is there already")

	// A new branch is new on the remote too.
	s.git("other", "push", "-q", "origin", "main:production")
	contains(t, local.commitTo(http.StatusConflict, "production").body, "origin has a branch production")
	contains(t, local.commitTo(http.StatusConflict, "origin/main").body, "another name")

	ann := s.tab(s.admin, ciFile)
	ann.set("description", `"One"`)
	s.git("p", "-c", "sequence.editor=sed -i.bak s/^pick/edit/", "rebase", "-qi", "--root")
	contains(t, ann.commitTo(http.StatusConflict, "").body, "rebasing")
	s.git("p", "rebase", "--abort")
	ann.commitTo(http.StatusOK, "")

	// What was taken off the remote does not come back, however often one tries.
	s.git("other", "push", "-qf", "origin", "main")
	ann.set("description", `"Two"`)
	contains(t, ann.preview().Refusal, "rewritten")
	contains(t, ann.commitTo(http.StatusOK, "").body+ann.post(http.StatusOK, "push", nil).body, "rewritten", `!"pushed":true`)
	ann.set("description", `"Three"`)
	ann.commitTo(http.StatusOK, "elsewhere")
	equal(t, ann.view.Unpushed.Branch, "main")

	// Nor is a file that both sides changed merged where nobody looks.
	s.git("p", "fetch", "-q")
	s.commit("other", "workflows/ci.yaml", commented+"  theirs: {wait: 2s}\r\n")
	s.git("other", "push", "-q")
	contains(t, ann.post(http.StatusOK, "push", nil).body, "both sides changed")

	// A rename is committed with the callers that its preview showed, and an edit does not bring back a file that went.
	ann.do(`{"op":"rename_file","name":"checks"}`)
	seen := ann.preview()
	s.commit("p", "workflows/caller.yaml", "nodes: {call: {workflow: ci}}")
	contains(t, ann.post(http.StatusConflict, "commit", editor.NewCommit{Version: seen.Version, Message: "m"}).body, "look again")
	ann.set("description", `"Four"`)
	s.git("p", "rm", "-q", ciFile)
	s.commit("p")
	equal(t, len(ann.preview().Conflicts), 1)
}

func TestABranchThatMovedIsMergedOrShownAsAConflict(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", commented)
	s.addRemote()
	ann := s.tab(s.admin, ciFile)
	ann.do(`{"op":"add","name":"ours","value":{"wait":"1s"}}`)
	seen := ann.preview()
	s.commit("other", "workflows/ci.yaml", commented+"  theirs: {wait: 2s}\r\n")
	s.git("other", "push", "-q")
	contains(t, ann.preview().Change.Patch, "+  ours:", "!+  theirs", "!-  theirs")
	contains(t, ann.post(http.StatusConflict, "commit", editor.NewCommit{Version: seen.Version, Message: "m"}).body, "look again")

	ann.set("nodes.lint.timeout", `"2m"`)
	s.commit("p", "workflows/ci.yaml", strings.Replace(commented, "1m", "3m", 1)+"  theirs: {wait: 2s}\r\n")
	contains(t, ann.commitTo(http.StatusConflict, "").body, "settle")
	p := ann.preview()
	equal(t, fmt.Sprint(p.Conflicts), "[{11     timeout: 1m  # quick\n     timeout: 2m  # quick\n     timeout: 3m  # quick\n}]")
	ann.do(`{"op":"discard"}`)
	ann.do(`{"op":"undo"}`)
	const settle = `{"op":"settle","commit":%q,"version":%d,"texts":["    timeout: 4m"]}`
	contains(t, ann.try(settle, p.Commit, p.Version), "look again")
	ann.do(settle, p.Commit, ann.preview().Version)
	ann.commitTo(http.StatusOK, "")
	contains(t, s.git("remote.git", "show", "main:"+ciFile), "timeout: 4m\r\n", "ours:", "theirs:")
}

func TestPeopleEditTogetherAndUndoOnlyTheirOwn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		s := newSite(t, onDatabase(databaseURL))
		s.project("p", "workflows/ci.yaml", commented)
		ann, bo := s.tab(s.token("ann", access.Editor), ciFile), s.tab(s.token("bo", access.Editor), ciFile)
		original := ann.text
		must(0, bo.socket.WriteJSON(editor.Command{Presence: &editor.Presence{Person: "not bo", Nodes: []string{"lint"}}}))
		var editing sync.WaitGroup
		for name, who := range map[string]*tab{"a": ann, "b": bo} {
			editing.Go(func() {
				for i := range 8 {
					who.do(`{"op":"add","name":"%s%d","value":{"run":"x"},"from":"test"}`, name, i)
				}
			})
		}
		editing.Wait()
		ann.sync()
		bo.sync()
		equal(t, ann.text, bo.text)
		equal(t, ann.people[1].Person+ann.people[1].Nodes[0], "bolint")
		for range 8 {
			ann.do(`{"op":"undo"}`)
		}
		contains(t, ann.text, "!a0", "!a7", "b0:", "b7:")
		contains(t, ann.try(`{"op":"undo"}`), "nothing of yours")
		for range 8 {
			bo.do(`{"op":"undo"}`)
		}
		equal(t, bo.text, original)
		ann.do(`{"op":"redo"}`)
		contains(t, ann.text, "a0:", "!b0")

		ann.set("nodes.lint.timeout", `"2m"`)
		bo.set("nodes.lint.timeout", `"3m"`)
		contains(t, ann.try(`{"op":"undo"}`), "someone has changed")

		// Text that is not YAML is kept, beside the last graph, also by a server that starts afresh.
		equal(t, bo.try(`{"op":"text","version":1,"updates":[[]]}`), "stale")
		bo.do(`{"op":"text","version":%d,"updates":[[{"from":0,"to":0,"insert":"a: ["}],[{"from":4,"to":4,"insert":"\n"}]]}`, bo.view.Version)
		contains(t, ann.try(`{"op":"remove","nodes":["lint"]}`), "not valid YAML")
		room, leave, err := new(editor.Rooms).Open(t.Context(), "p", s.Engine.Authoring.Repository(must(s.Engine.Projects.Registry(t.Context()))[0]), ciFile)
		must(0, err)
		defer leave()
		first := <-room.Join("cy", "c").Messages
		equal(t, fmt.Sprint(*first.Text, first.Draft.Broken, len(first.Draft.Graph.Nodes), first.Draft.Version), fmt.Sprint(bo.text, true, 3, bo.view.Version))
		bo.commitTo(http.StatusUnprocessableEntity, "")

		// What was typed without a connection is merged in.
		ann.do(`{"op":"merge","base":%q,"text":%q}`, original, original+"# typed offline\n")
		contains(t, ann.text, "a: [\n", "a0:", "# typed offline")
	})
}

func TestWorkflowsAreCopiedRenamedRestoredAndDeleted(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", commented, "workflows/caller.yaml", "nodes: {call: {workflow: ci}} # here\n", "layouts/ci.json", `{"nodes": {"lint": {"x": 1, "y": 2}}}`)
	copied := s.tab(s.admin, ".sluice/workflows/copy.yaml")
	copied.do(`{"op":"load","file":%q}`, ciFile)
	contains(t, copied.try(`{"op":"load","file":"../../etc/passwd"}`), "is no workflow")
	copied.commitTo(http.StatusOK, "")

	ci := s.tab(s.admin, ciFile)
	ci.do(`{"op":"delete_file"}`)
	contains(t, ci.commitTo(http.StatusUnprocessableEntity, "").body, "caller.yaml")
	ci.do(`{"op":"keep_file"}`)
	contains(t, ci.try(`{"op":"rename_file","name":"copy"}`), "already")
	contains(t, ci.try(`{"op":"rename_file","name":"../x"}`), "not a valid name")
	ci.do(`{"op":"rename_file","name":"checks"}`)
	checks := s.tab(s.admin, as[editor.Committed](ci.commitTo(http.StatusOK, "")).File)
	contains(t, s.git("p", "ls-files")+s.git("p", "show", "HEAD:.sluice/workflows/caller.yaml"), "layouts/checks.json", "!ci.", "{workflow: checks}} # here")

	checks.do(`{"op":"remove","nodes":["lint"]}`)
	checks.commitTo(http.StatusOK, "")
	versions := get[[]git.Revision](s, "/projects/p/history?file="+checks.file)
	change := func(i int) editor.FileDiff {
		return get[editor.FileDiff](s, "/projects/p/history/change?file="+checks.file+"&commit="+versions[i].Commit)
	}
	equal(t, fmt.Sprint(len(versions), change(0).Nodes, change(1).Summary, change(2).Nodes), "3 map[lint:removed] [{renames the workflow ci to checks false}] map[lint:added test:added]")
	checks.do(`{"op":"load","file":%q,"commit":%q}`, versions[2].File, versions[2].Commit)
	checks.commitTo(http.StatusOK, "")
	equal(t, s.git("p", "rev-parse", "HEAD:"+checks.file), s.git("p", "rev-parse", versions[2].Commit+":"+ciFile))

	copied.do(`{"op":"delete_file"}`)
	copied.commitTo(http.StatusOK, "")
	contains(t, s.git("p", "ls-files")+s.git("p", "status", "--porcelain"), "!copy")
	for _, file := range []string{"README.md", ".sluice/workflows/../../x.yaml", ".sluice/workflows/a/b.yaml", ".sluice/other.yaml"} {
		s.want(http.StatusConflict, s.admin, "POST /api/v1/projects/p/draft/preview?file="+file, nil)
	}
}

func TestPoliciesTakeAnAdminAndJudgeDraftsAsCommitted(t *testing.T) {
	const rules = ".sluice/policies/rules.yaml"
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", commented, "policies/rules.yaml", `rules: [{name: no-deploys, when: step.id == "deploy", then: deny}]`)
	ann := s.tab(s.token("ann", access.Editor), rules)
	ann.set("rules.0.when", `"step.idd == 1"`)
	equal(t, ann.view.Diagnostics[0].Path.String(), "rules.0.when")
	ann.set("rules", "[]")
	equal(t, fmt.Sprint(ann.preview().Change.Summary), "[{removes the rule no-deploys true}]")
	ann.commitTo(http.StatusForbidden, "")
	ann.commitTo(http.StatusForbidden, "main")

	ci := s.tab(s.admin, ciFile)
	ci.do(`{"op":"add","name":"deploy","value":{"run":"true"}}`)
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/projects/p/draft/verdicts?file="+ciFile, nil).body, `"deploy":{"effect":"deny","rule":"no-deploys"`)
	contains(t, fmt.Sprint(get[[]editor.Name](s, "/projects/p/draft/names?node=lint&key=if&after=nodes&after=deploy&file="+ciFile)), "{exit_code number}")
	ci.post(http.StatusConflict, "runs", api.DraftRun{Version: int(ci.view.Version) - 1})
	run := s.until(as[runs.Overview](ci.post(http.StatusCreated, "runs", api.DraftRun{Version: int(ci.view.Version)})).ID, flow.Rejected)
	equal(t, fmt.Sprint(run.Draft, run.Nodes["deploy"].Status, run.Branch), "truerejected")

	// An editor may try a draft, as long as it stays in the sandbox.
	own := s.tab(s.token("eve", access.Editor), ciFile)
	own.post(http.StatusCreated, "runs", api.DraftRun{Version: int(own.view.Version)})
	own.set("nodes.deploy.sandbox", `{"read": "~"}`)
	own.post(http.StatusForbidden, "runs", api.DraftRun{Version: int(own.view.Version)})

	ann.commitTo(http.StatusOK, "proposal")
	admin := s.tab(s.admin, rules)
	admin.set("rules", "[]")
	admin.commitTo(http.StatusOK, "")
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/audit?type=file_committed", nil).body, `"actor":"ann"`, "proposal")
}
