package server

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"sluice/editor"
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/notify/notifytest"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/server/api"
	"sluice/server/porttest"
)

// It calls nothing but loopback.
const giteaSettings = `WORK_PATH = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
DOMAIN = 127.0.0.1
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %d
SSH_SERVER_HOST_KEYS = ssh/host.rsa
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
`

// gitea is a real one, with the user ann, whose token it holds, and her private repository shop.
type gitea struct {
	t               *testing.T
	url, ssh, token string
	// addUser returns the token of a new user.
	addUser func(name string) string
}

func startGitea(t *testing.T) *gitea {
	installed, err := exec.LookPath("gitea")
	if err != nil {
		t.Skip("SKIPPED: gitea is not on PATH")
	}
	// Gitea refuses to run as root. It gets a folder, and a copy of itself, that another user can reach.
	dir, web, secure := must(os.MkdirTemp("", "gitea")), porttest.Free(t), porttest.Free(t) //nolint:usetesting // The test's own folder is closed to others.
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	program, settings, as := filepath.Join(dir, "gitea"), filepath.Join(dir, "app.ini"), &syscall.SysProcAttr{}
	must(0, errors.Join(exec.Command("cp", installed, program).Run(), os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, dir, web, secure), 0o600)))
	if nobody := 65534; os.Getuid() == 0 {
		as.Credential = &syscall.Credential{Uid: uint32(nobody), Gid: uint32(nobody)}
		must(0, errors.Join(os.Chown(dir, nobody, nobody), os.Chown(settings, nobody, nobody)))
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--config", settings}, args...)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr, cmd.Stderr = dir, []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "HOME=" + dir, "USER=git"}, as, t.Output()
		return cmd
	}
	must(command("migrate").Output())
	g := &gitea{t: t, url: fmt.Sprint("http://127.0.0.1:", web), ssh: fmt.Sprint("ssh://git@127.0.0.1:", secure), addUser: func(name string) string {
		created := strings.Fields(string(must(command("admin", "user", "create", "--username", name, "--email", name+"@example.com", "--random-password", "--must-change-password=false", "--access-token").Output())))
		return created[len(created)-1]
	}}
	g.token = g.addUser("ann")
	server := command("web")
	must(0, proc.Start(server, proc.NoMark))
	t.Cleanup(func() { _ = errors.Join(server.Process.Kill(), server.Wait()) })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if connection, err := net.Dial("tcp", strings.TrimPrefix(g.url, "http://")); err == nil {
			_ = connection.Close()
			break
		}
	}
	g.post("/user/repos", args{"name": "shop", "private": true, "default_branch": "main"})
	return g
}

// call sends "METHOD /path".
func (g *gitea) call(line string, body any) answer {
	method, path, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(g.t.Context(), method, g.url+"/api/v1"+path, bytes.NewReader(must(json.Marshal(body)))))
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := client.Do(request)
	must(0, err)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

// want expects success. Gitea's API learns of a push from a queue, and until then has no such branch, or an empty repository.
func (g *gitea) want(line string, body any) answer {
	g.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		got := g.call(line, body)
		if got.status/100 == 2 {
			return got
		}
		mayBeEarly := got.status == http.StatusNotFound || got.status == http.StatusConflict
		if !mayBeEarly || time.Now().After(deadline) {
			g.t.Fatalf("%s: %d %s", line, got.status, got.body)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (g *gitea) post(path string, body args) {
	g.t.Helper()
	g.want("POST "+path, body)
}

func (g *gitea) hook(address, secret, format, event string) {
	g.post("/repos/ann/shop/hooks", args{"type": "gitea", "active": true, "events": []string{event}, "config": args{"url": address, "secret": secret, "content_type": format}})
}

func TestFromAPushToGiteaToAClickInSlack(t *testing.T) {
	s, slack := newSite(t, polling(time.Hour)), notifytest.NewSlack(t)
	g := startGitea(t)
	s.commit("other", "project.yaml", fmt.Sprintf("notify:\n  slack: {token: SLACK, signing_secret: SIGNING, url: %q, people: {T0TEAM/UANN: ann}}\n  channels: {team: {slack: CTEAM}}", slack.URL),
		"workflows/triage.yaml", `inputs: {title: {}}
on: {webhook: {secret: HOOK, if: 'event == "issues" && payload.action == "opened"', params: {title: "${{ payload.issue.title }}"}}}
nodes: {a: `+passing+"}")
	s.git("other", "remote", "add", "origin", strings.Replace(g.url, "//", "//ann:"+g.token+"@", 1)+"/ann/shop.git")
	s.push("main")
	s.want(http.StatusConflict, s.admin, "POST /api/v1/projects", projects.AddRequest{Path: g.url + "/ann/shop.git"})
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: g.url + "/ann/shop.git", Name: "p", Credential: g.token})
	for name, value := range map[string]string{"SLACK": slack.Token, "SIGNING": slack.SigningSecret, "HOOK": hookSecret} {
		s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/"+name, api.SecretValue{Value: value})
	}
	g.hook(s.URL()+"/api/v1/projects/p/push", as[api.SecretValue](s.want(http.StatusCreated, s.admin, "POST /api/v1/projects/p/push-secret", nil)).Value, "json", "push")

	// Nothing polls, so it is Gitea's webhook that brings each push.
	const nightly = "on: {schedule: [{cron: '@every 1s'}]}\nnodes: {gate: {approval: 'Ship %s?'}}\noutputs: {shipped: %[1]s}"
	s.commit("other", "workflows/nightly.yaml", fmt.Sprintf(nightly, "first"))
	s.push("main")
	asked, first := slack.Await("Ship first?"), s.runs()[0]
	second := s.change("other", ".sluice/workflows/nightly.yaml", fmt.Sprintf(nightly, "second"))
	s.push("main")
	await(s, "/projects", func(all []projects.Served) bool { return all[0].InForce == second })
	slack.Click(s.URL(), asked, "Approve", "UANN")
	finished := s.until(first.ID, flow.Succeeded)
	equal(t, fmt.Sprint(finished.Actor, " ", finished.Outputs["shipped"], finished.Version == first.Version), "schedule firsttrue")
	slack.Await("Approved by ann")
	slack.Await("Ship second?")

	g.hook(s.URL()+"/api/v1/projects/p/workflows/triage/webhook", hookSecret, "form", "issues")
	g.post("/repos/ann/shop/issues", args{"title": "it's $(broken) & é"})
	equal(t, get[runs.Run](s, "/runs/"+s.pushes("triage", "issues:succeeded")[0].Run).Inputs["title"], "it's $(broken) & é")

	// Over SSH, with a deploy key as Windows would save it. One repository is one project, so the first has to go.
	s.want(http.StatusNoContent, s.admin, "DELETE /api/v1/projects/p", nil)
	public, private, err := ed25519.GenerateKey(nil)
	must(0, err)
	key := strings.ReplaceAll(string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))), "\n", "\r\n")
	overSSH := projects.AddRequest{Path: g.ssh + "/ann/shop.git", Name: "q", Credential: key}
	contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/projects", overSSH).body, "Permission denied")
	g.post("/repos/ann/shop/keys", args{"title": "sluice", "read_only": true, "key": string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public))))})
	equal(t, as[projects.Served](s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", overSSH)).Commit, second)
}

func TestTheEditorCommitsToGiteaWithACredentialAndAProtectedBranch(t *testing.T) {
	s := newSite(t, polling(time.Hour))
	g := startGitea(t)
	// Ann's repository protects main, and Sluice has the token of a collaborator who may not push there.
	token := g.addUser("sluice")
	g.want("PUT /repos/ann/shop/collaborators/sluice", args{"permission": "write"})
	signedIn := func(user, token string) string {
		return strings.Replace(g.url, "//", "//"+user+":"+token+"@", 1) + "/ann/shop.git"
	}
	s.commit("other", "workflows/ci.yaml", commented)
	s.git("other", "remote", "add", "origin", signedIn("ann", g.token))
	s.push("main")
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: g.url + "/ann/shop.git", Name: "p", Credential: token})
	onGitea := func(branch string) string { return g.want("GET /repos/ann/shop/raw/"+ciFile+"?ref="+branch, nil).body }

	bo := s.tab(s.token("bo@example.com", access.Editor), ciFile)
	bo.set("nodes.lint.timeout", `"2m"`)
	equal(t, as[editor.Committed](bo.commitTo(http.StatusOK, "")).Pushed, true)
	equal(t, onGitea("main"), strings.Replace(commented, "1m", "2m", 1))
	contains(t, g.want("GET /repos/ann/shop/commits?limit=1", nil).body, `"email":"bo@example.com"`, "change timeout of lint")

	g.post("/repos/ann/shop/branch_protections", args{"rule_name": "main"})
	bo.set("nodes.lint.timeout", `"3m"`)
	contains(t, bo.commitTo(http.StatusConflict, "").body, "protected branch", "!"+token)
	equal(t, bo.view.Changed, true)
	bo.commitTo(http.StatusOK, "slower")
	bo.do(`{"op":"resume"}`)
	bo.set("nodes.lint.timeout", `"4m"`)
	bo.commitTo(http.StatusOK, "slower")
	equal(t, onGitea("slower"), strings.Replace(commented, "1m", "4m", 1))

	// Gitea refuses to merge a pull request until it has checked it.
	g.post("/repos/ann/shop/pulls", args{"head": "slower", "base": "main", "title": "Slower"})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if g.call("POST /repos/ann/shop/pulls/1/merge", args{"Do": "squash"}).status == http.StatusOK {
			break
		}
	}
	bo.preview()
	bo.sync()
	contains(t, bo.text, "4m")
	equal(t, bo.view.Proposal, nil)

	// A checkout pushes with git's own credentials. It keeps a commit that the remote refuses, and says why.
	s.want(http.StatusNoContent, s.admin, "DELETE /api/v1/projects/p", nil)
	s.git(".", "clone", "-q", signedIn("sluice", token), "p")
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: filepath.Join(s.dir, "p"), Name: "p"})
	cy := s.tab(s.admin, ciFile)
	cy.set("description", `"New"`)
	contains(t, cy.commitTo(http.StatusOK, "").body, "protected branch", "!"+token)
	g.want("DELETE /repos/ann/shop/branch_protections/main", nil)
	equal(t, as[editor.Committed](cy.post(http.StatusOK, "push", nil)).Pushed, true)
	contains(t, onGitea("main"), "description: New", "4m")
}
