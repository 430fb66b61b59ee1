package server

import (
	"crypto/ed25519"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/server/api"
)

const (
	lfsMerge = `mode: autonomous
nodes:
  write: {run: 'grep -qx first a.bin && echo second > b.bin'}
  test: {needs: write, check: 'grep -qx second b.bin && ! grep -q git-lfs *.bin'}
  accept: {needs: test, approval: "Ship it?"}
  merge: {needs: accept, merge: main}`
	lfsProposal = `mode: autonomous
nodes:
  write: {run: 'echo proposed > p.bin'}
  test: {needs: write, check: grep -qx proposed p.bin}
  pr: {needs: test, pull_request: main}`
)

// hostLargeFiles makes a private repository on Gitea that keeps *.bin in Git LFS, and has a.bin.
func hostLargeFiles(s *site, g *gitea, files ...string) *hosted {
	h := host(s, g, "", files...)
	h.g.want("PATCH "+h.repo, args{"private": true})
	h.git("other", "lfs", "install", "--local")
	h.change("other", ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
	h.change("other", "a.bin", "first\n")
	h.push("main")
	return h
}

func (h *hosted) servePrivate() {
	address := h.g.url + strings.TrimPrefix(h.repo, "/repos") + ".git"
	h.want(http.StatusCreated, h.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: address, Name: "p", Credential: h.g.token})
	h.want(http.StatusNoContent, h.admin, "PUT /api/v1/projects/p/secrets/FORGE", api.SecretValue{Value: h.g.token})
}

// inFreshClone returns a file as someone gets it who clones a branch now.
func (h *hosted) inFreshClone(branch, file string) string {
	clone := h.t.TempDir()
	filter := []string{"--config=filter.lfs.process=git-lfs filter-process", "--config=filter.lfs.required=true"}
	h.git("other", "clone", "-q", filter[0], filter[1], "--branch", branch, h.git("other", "remote", "get-url", "origin"), clone)
	return string(must(os.ReadFile(filepath.Join(clone, file))))
}

func (h *hosted) approveFirst(id string) {
	h.until(id, flow.WaitingApproval)
	h.decide(id, flow.Approve, "")
}

func TestGitLFSWithGitea(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("SKIPPED: git-lfs is not on PATH")
	}
	g := startGitea(t)
	for name, story := range map[string]func(*testing.T, *gitea){
		"merging": mergesLargeFiles, "proposing": proposesLargeFiles, "incoming": testsIncomingLargeFiles, "apart": followsLFSConfig,
		"ssh": mergesLargeFilesOverSSH, "editing": pushesTheUsersLargeFiles,
	} {
		t.Run(name, func(t *testing.T) { story(t, g) })
	}
}

func mergesLargeFiles(t *testing.T, g *gitea) {
	h := hostLargeFiles(newSite(t), g, "workflows/ship.yaml", lfsMerge)
	h.servePrivate()
	id := h.start(h.admin, "p", "ship", nil)
	h.until(id, flow.WaitingApproval)

	// The check runs again with a file whose content Sluice has not downloaded yet.
	h.change("other", "c.bin", "third\n")
	h.push("main")
	h.approveFirst(id)
	equal(t, h.run(id, hasEnded).Status, flow.Succeeded)
	equal(t, h.inFreshClone("main", "b.bin"), "second\n")
	contains(t, h.g.want("GET "+h.repo+"/raw/b.bin", nil).body, "oid sha256:")
}

func mergesLargeFilesOverSSH(t *testing.T, g *gitea) {
	h := hostLargeFiles(newSite(t), g, "workflows/ship.yaml", lfsMerge)
	public, private, err := ed25519.GenerateKey(nil)
	must(0, err)
	h.g.post(h.repo+"/keys", args{"title": "sluice", "key": string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public))))})
	key := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))))
	h.want(http.StatusCreated, h.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: g.ssh + "/ann/ssh.git", Name: "p", Credential: key})
	id := h.start(h.admin, "p", "ship", nil)
	h.approveFirst(id)
	equal(t, h.run(id, hasEnded).Status, flow.Succeeded)
	equal(t, h.inFreshClone("main", "b.bin"), "second\n")
}

// The editor's push takes the earlier commits of the branch along.
func pushesTheUsersLargeFiles(t *testing.T, g *gitea) {
	h := hostLargeFiles(newSite(t), g, "workflows/ci.yaml", commented)
	h.change("other", "e.bin", "not pushed yet\n")
	h.serve(filepath.Join(h.dir, "other"))
	ann := h.tab(h.admin, ciFile)
	ann.set("description", `"New"`)
	contains(t, ann.commitTo(http.StatusOK, "").body, `"pushed":true`)
	equal(t, h.inFreshClone("main", "e.bin"), "not pushed yet\n")
}

func proposesLargeFiles(t *testing.T, g *gitea) {
	h := hostLargeFiles(newSite(t), g, "workflows/ship.yaml", lfsProposal)
	h.serve(filepath.Join(h.dir, "other"))
	settings := h.git("other", "config", "--local", "--list")
	run := h.run(h.start(h.admin, "p", "ship", nil), hasEnded)
	equal(t, run.Status, flow.Succeeded)
	equal(t, h.inFreshClone(run.Nodes["pr"].Outputs.(map[string]any)["branch"].(string), "p.bin"), "proposed\n")
	equal(t, h.git("other", "config", "--local", "--list"), settings)
}

// The project is a checkout whose own remote cannot give it the content, so the forge's token has to.
func testsIncomingLargeFiles(t *testing.T, g *gitea) {
	h := hostLargeFiles(newSite(t, polling(100*time.Millisecond)), g, "workflows/ci.yaml", "on: {pull_request: {}}\nnodes: {test: {check: grep -qx incoming d.bin}}")
	head := h.propose("origin", "feature", "d.bin", "incoming\n")
	h.git("other", "lfs", "fetch", "origin", "main")
	stored := strings.Fields(h.git("other", "lfs", "ls-files", "--long", "--include=d.bin", "feature"))[0]
	must(0, os.Remove(filepath.Join(h.dir, "other", ".git", "lfs", "objects", stored[:2], stored[2:4], stored)))
	h.git("other", "remote", "remove", "origin")
	h.serve(filepath.Join(h.dir, "other"))
	h.open(h.g, "feature")
	h.statuses(head, "sluice/ci (pull request to main)", "pending success")
}

// A repository can name another server for its content. That server gets the content, and never the remote's token.
func followsLFSConfig(t *testing.T, g *gitea) {
	var sawToken, wasAsked atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wasAsked.Store(true)
		if r.Header.Get("Authorization") != "" {
			sawToken.Store(true)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	h := host(newSite(t), g, "", "workflows/ship.yaml", strings.Replace(lfsMerge, "grep -qx first a.bin && ", "", 1))
	h.change("other", ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
	tip := h.change("other", ".lfsconfig", "[remote \"origin\"]\nlfsurl = "+other.URL+"\n")
	h.push("main")
	h.servePrivate()
	id := h.start(h.admin, "p", "ship", nil)
	h.approveFirst(id)
	contains(t, h.run(id, hasEnded).Summary, "Git LFS")
	contains(t, h.git("other", "ls-remote", "origin", "main"), tip)
	equal(t, wasAsked.Load(), true)
	equal(t, sawToken.Load(), false)
}
