package sandbox_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sluice/engine/proc"
	"sluice/engine/sandbox"
)

// machine is a home, a checkout and a state directory, with a key in each.
type machine struct {
	*testing.T
	dir   string
	terms sandbox.Policy
	env   []string
}

func newMachine(t *testing.T, files ...string) *machine {
	if err := sandbox.Check(false); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	files = append(files, "home/.ssh/id", "KEY", "home/.npmrc", "registry=https://mirror.example/\n//mirror.example/:_authToken=KEY\n",
		"home/.cargo/credentials.toml", "KEY", "home/.cargo/bin/tool", "", "home/.fly/config.yml", "KEY", "home/.fly/bin/fly", "", "home/data/set", "data",
		"home/state/sluice.db", "KEY", "home/state/workspaces/other/file", "KEY", "home/state/workspaces/own/src/a", "code", "home/state/workspaces/own/docs/b", "words",
		"checkout/.env", "KEY", "checkout/.git/config", "[core]\n", "checkout/.git/refs/heads/main", "0")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(files[i+1]), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	state := dir + "/home/state"
	return &machine{t, dir, sandbox.Policy{
		Workspace: state + "/workspaces/own", Dir: state + "/workspaces/own", Scratch: state + "/scratch", State: state, Caches: state + "/caches",
		Checkout: dir + "/checkout", GitDir: dir + "/checkout/.git",
	}, []string{"HOME=" + dir + "/home", "PATH=/usr/bin:/bin:" + dir + "/home/.fly/bin", "TOP=" + dir}}
}

func (m *machine) run(script string) (string, error) {
	defer sandbox.RemoveAll(m.terms.Scratch)
	box, err := sandbox.New(m.terms, m.env)
	if err != nil {
		return "", err
	}
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = m.terms.Dir, box.Env
	if err := box.Confine(cmd, time.Time{}); err != nil {
		return "", err
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (m *machine) allows(scripts ...string) {
	m.Helper()
	for _, script := range scripts {
		if out, err := m.run(script); err != nil || strings.Contains(out, "KEY") {
			m.Errorf("%s: %v\n%s", script, err, out)
		}
	}
}

func (m *machine) refuses(scripts ...string) {
	m.Helper()
	for _, script := range scripts {
		if out, err := m.run(script); err == nil || strings.Contains(out, "KEY") {
			m.Errorf("%s got through:\n%s", script, out)
		}
	}
}

func TestByDefault(t *testing.T) {
	m := newMachine(t)
	m.allows("cat src/a; echo 1 > new; mv new docs/; rm docs/new", "mktemp; mkdir ~/.tool; echo 1 > /dev/null", "grep registry ~/.npmrc; cat ~/.npmrc", "fly",
		"cat $TOP/checkout/.git/config", "touch $CARGO_HOME/registry/x $GOCACHE/x ~/.npm/_cacache/x")
	m.refuses("cat ~/.ssh/id", "cat $TOP/home/.ssh/id", "cat $TOP/home/.npmrc", "cat $CARGO_HOME/credentials.toml", "cat $TOP/home/.fly/config.yml", "cat $TOP/checkout/.env",
		"cat ../../sluice.db", "ls ../..", "cat ../other/file", "ln ../../sluice.db mine", "ln -s ../../sluice.db link; cat link",
		"echo > $TOP/home/.bashrc", "echo > $CARGO_HOME/bin/tool", "echo > $TOP/checkout/.git/refs/heads/main", "touch $TOP/checkout/.git/hook", "truncate -s0 ../../sluice.db",
		"cat /proc/$PPID/environ", "cat /etc/shadow")
	if sandbox.Describe() == strings.SplitN(sandbox.Describe(), ",", 2)[0] {
		m.refuses("kill -0 $PPID")
	}
}

func TestARepositoryWithAKeyInItsSettings(t *testing.T) {
	m := newMachine(t)
	for _, settings := range []string{"[remote]\n\turl = https://me:KEY@example.com/r\n", "[http]\n\textraheader = AUTHORIZATION: basic KEY\n"} {
		if err := os.WriteFile(m.terms.GitDir+"/config", []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		m.refuses("cat $TOP/checkout/.git/config")
	}
	m.terms.Read = []string{m.terms.GitDir + "/config"}
	m.allows("test -n \"$(cat $TOP/checkout/.git/config)\"")
}

func TestWideningAndNarrowing(t *testing.T) {
	m := newMachine(t)
	m.terms.Read, m.terms.Write = []string{"~/data"}, []string{"src"}
	m.allows("cat ~/data/set $TOP/home/data/set docs/b", "touch src/new")
	m.refuses("touch ~/data/new", "touch docs/new", "touch new")
	m.terms.Read, m.terms.Write = []string{"src"}, []string{}
	m.allows("cat src/a")
	m.refuses("cat docs/b", "touch src/newer")
	m.terms.Read, m.terms.Write = nil, []string{"/"}
	m.allows("echo 1 > $TOP/home/data/set", "touch new")
	m.refuses("cat ../../sluice.db", "echo > $TOP/checkout/.git/refs/heads/main")
	m.terms.ReadOnly, m.terms.Write = true, []string{"src"}
	m.refuses("touch src/newer")

	m.terms.ReadOnly = false
	if err := os.Symlink(m.dir+"/home/.ssh", m.terms.Dir+"/out"); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"out": "leads out", "missing": "must exist", "~/state/sluice.db": "no sandbox opens"} {
		m.terms.Write = []string{path}
		if _, err := m.run("true"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAPlantedLinkOpensNothing(t *testing.T) {
	m := newMachine(t, "home/go/pkg/mod/x", "", "home/go/pkg/bin/x", "", "home/disk/cache/x", "", "home/lib/x", "")
	m.env = append(m.env, "GOMODCACHE="+m.dir+"/home/go/pkg/mod", "PATH=/usr/bin:/bin:"+m.dir+"/home/go/pkg/bin:"+m.terms.Dir+"/bin", "UV_CACHE_DIR="+m.dir+"/home/linked")
	if err := os.Symlink("disk/cache", m.dir+"/home/linked"); err != nil {
		t.Fatal(err)
	}
	m.allows("touch $UV_CACHE_DIR/new", "cd $GOPATH/pkg; rm -r mod bin; ln -s ../../.ssh mod; ln -s $TOP/home/.ssh bin", "ln -s $TOP/home/.ssh bin")
	m.refuses("cat $TOP/home/.ssh/id", "touch $TOP/home/.ssh/new")

	m.terms.Write, m.terms.Opened = []string{"~/disk"}, []string{"~/disk"}
	m.allows("rm -r ~/disk/cache; ln -s ../.ssh ~/disk/cache")
	m.terms.Write = nil
	m.refuses("cat $TOP/home/.ssh/id")
}

func TestTheUsersTerminalsAreClosed(t *testing.T) {
	m := newMachine(t)
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer master.Close()
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	terminal := fmt.Sprint("/dev/pts/", number)
	m.refuses("echo > "+terminal, ": < "+terminal)
	m.terms.Write = []string{"/dev/pts"}
	m.allows("echo > " + terminal)
}

func TestTheNetwork(t *testing.T) {
	m := newMachine(t)
	listen := func(network, address string) net.Addr {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr()
	}
	open, database := listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port, listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port
	connect := func(kind string, port int) string { return fmt.Sprintf("exec 3<>/dev/%s/127.0.0.1/%d", kind, port) }
	m.terms.ClosedPort = database
	m.allows(connect("tcp", open), connect("udp", open))
	m.refuses(connect("tcp", database))
	unix := fmt.Sprintf(`perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un("%s")) || die $!'`, listen("unix", m.dir+"/s"))
	if out, err := exec.Command("sh", "-c", unix).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	m.refuses(unix)
	m.terms.Offline = true
	m.refuses(connect("tcp", open), connect("udp", open))
}

func TestInTheCheckoutItself(t *testing.T) {
	m := newMachine(t)
	if err := sandbox.Check(true); err != nil {
		t.Skip(err)
	}
	m.terms.Workspace, m.terms.Dir = m.terms.Checkout, m.terms.Checkout
	m.allows("echo 1 > new; cat .git/config")
	m.refuses("echo 1 > .git/refs/heads/main", "mv .git away", "umount .git", "unshare -rm umount .git")
}

// Each uses the toolchain and the caches of whoever runs the test, and no network.
func TestOrdinaryBuilds(t *testing.T) {
	for program, script := range map[string]string{
		"go": `printf 'module m\n' > go.mod; printf 'package m\nimport "testing"\nfunc TestA(t *testing.T) { t.TempDir() }' > m_test.go; go test ./...; go vet`,
		"npm": `mkdir dep; echo '{"name": "dep", "version": "1.0.0"}' > dep/package.json; touch dep/index.js; (cd dep; npm pack)
			echo '{"scripts": {"test": "node -r dep -e 1"}}' > package.json; npm install --offline --no-audit ./dep/dep-1.0.0.tgz; npm ci --offline --no-audit; npm test`,
		"cargo":  `cargo init --offline --lib --name m --vcs none; cargo test --offline`,
		"pytest": `printf 'def test_a(tmp_path):\n    (tmp_path / "a").write_text("a")\n' > test_a.py; pytest`,
		"git":    `cd $(mktemp -d); git init; git -c user.name=t -c user.email=t@t commit --allow-empty -m x`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			if exec.Command(program, map[bool]string{true: "version", false: "--version"}[program == "go"]).Run() != nil {
				t.Skip(program, " is not installed")
			}
			m := newMachine(t)
			m.env, m.terms.Offline = proc.Inherit(os.Environ(), nil), true
			m.allows(script)
		})
	}
}

func TestAProcessDoesNotStartAfterItsTime(t *testing.T) {
	for ahead, want := range map[time.Duration]string{time.Hour: "started\n", -time.Second: ""} {
		cmd := exec.Command("echo", "started")
		if err := (*sandbox.Sandbox)(nil).Confine(cmd, time.Now().Add(ahead)); err != nil {
			t.Fatal(err)
		}
		if out, err := cmd.Output(); string(out) != want || (err == nil) != (want != "") {
			t.Errorf("%s ahead, it printed %q: %v", ahead, out, err)
		}
	}
}
