package sandbox_test

import (
	"errors"
	"fmt"
	"io"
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
	dir    string
	policy sandbox.Policy
	env    []string
}

func hasNamespaces() bool { return sandbox.CheckNamespaces() == nil }

func newMachine(t *testing.T, files ...string) *machine {
	return newMachineIn(t, t.TempDir(), files...)
}

func newMachineIn(t *testing.T, top string, files ...string) *machine {
	if err := sandbox.Check(false); err != nil {
		t.Skip(err)
	}
	dir, err := os.MkdirTemp(top, "machine") //nolint:usetesting // Its place matters.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sandbox.RemoveAll(dir) })
	files = append(files, "home/.ssh/id", "KEY", "home/.npmrc", "registry=https://mirror.example/\n//mirror.example/:_authToken=KEY\n",
		"home/.cargo/credentials.toml", "KEY", "home/.cargo/bin/tool", "", "home/.fly/config.yml", "KEY", "home/.fly/bin/fly", "", "home/data/set", "data",
		"home/state/sluice.db", "KEY", "home/pools/other/file", "KEY", "home/pools/own/src/a", "code", "home/pools/own/docs/b", "words",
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
		Workspace: dir + "/home/pools/own", Dir: dir + "/home/pools/own", Pools: dir + "/home/pools",
		Scratch: state + "/scratch", State: state, Caches: state + "/caches",
		Layer:    sandbox.Layer{Dir: state + "/layer", Run: "1"},
		Checkout: dir + "/checkout", GitDir: dir + "/checkout/.git",
	}, []string{"HOME=" + dir + "/home", "PATH=/usr/bin:/bin:" + dir + "/home/.fly/bin", "TOP=" + dir}}
}

func (m *machine) run(script string) (string, error) {
	defer sandbox.RemoveAll(m.policy.Scratch)
	box, err := sandbox.New(m.policy, m.env)
	if err != nil {
		return "", err
	}
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = m.policy.Dir, box.Env
	defer sandbox.RemoveAll(box.OwnLayer())
	output, input, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = input, input
	supervisor, err := box.Confine(cmd, time.Time{})
	if err == nil {
		err = cmd.Start()
	}
	for _, file := range append(cmd.ExtraFiles, input) {
		_ = file.Close()
	}
	if err != nil {
		return "", err
	}
	out, _ := io.ReadAll(output)
	if supervisor == nil {
		err = cmd.Wait()
	} else {
		if status := supervisor.Wait(nil); status != 0 {
			err = fmt.Errorf("wait status %#x", status)
		}
		supervisor.Close()
	}
	return string(out), errors.Join(err, box.Finish(true))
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
	// The step has a /tmp of its own. Tests keep their files there, and users elsewhere.
	elsewhere, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(elsewhere, 0o700) != nil {
		elsewhere = t.TempDir()
	}
	for _, top := range []string{t.TempDir(), elsewhere} {
		m := newMachineIn(t, top)
		m.allows("cat src/a; echo 1 > new; mv new docs/; rm docs/new", "mktemp; mkdir ~/.tool; echo 1 > /dev/null",
			"grep registry ~/.npmrc; cat ~/.npmrc", "fly", "cat $TOP/checkout/.git/config", "cat <(echo 1) /dev/stdin")
		m.refuses("cat ~/.ssh/id", "cat $TOP/home/.ssh/id", "cat $TOP/home/.npmrc", "cat $TOP/home/.cargo/credentials.toml",
			"cat $TOP/home/.fly/config.yml", "cat $TOP/checkout/.env", "cat /etc/shadow", "cat /proc/$PPID/environ")
		m.refuses("cat ../../state/sluice.db", "ls ../../state | grep sluice.db", "ls .. | grep other", "cat ../other/file",
			"ln ../../state/sluice.db mine", "ln -s ../../state/sluice.db link; cat link")
		m.refuses("echo > $TOP/home/.cargo/bin/tool", "echo > $TOP/checkout/.git/refs/heads/main", "touch $TOP/checkout/.git/hook")
		// In the step's own /tmp, these succeed and are lost.
		_, _ = m.run("echo > $TOP/home/.bashrc; truncate -s0 ../../state/sluice.db")
		if m.read("home/.bashrc") != "" || m.read("home/state/sluice.db") != "KEY" {
			t.Error("the step wrote outside its workspace")
		}
		if !strings.Contains(sandbox.Describe(), "can signal") {
			m.refuses(fmt.Sprint("kill -0 ", os.Getpid()))
		}
	}
}

func (m *machine) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.dir, name))
	return string(content)
}

func TestAStepHasItsOwnProcessesAndTemporaryFiles(t *testing.T) {
	m := newMachine(t)
	if !hasNamespaces() {
		t.Skip(sandbox.CheckNamespaces())
	}
	for _, folder := range []string{"/tmp", "/dev/shm"} {
		outside, err := os.MkdirTemp(folder, "outside") //nolint:usetesting // Its place matters.
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(outside)
		m.allows("mkdir "+outside+"; touch "+outside+"/file", "test ! -e "+outside)
	}
	m.refuses("cat /proc/[0-9]*/cmdline | grep -a 'sandbox[.]test'", "ls /proc/1/root/", "ls /proc/1/fd/3")
	m.refuses("chmod 777 $TOP/home/.ssh", "chmod 777 $TOP/home/.cargo/bin/tool", "touch -c $TOP/checkout/.git/config",
		"chmod --reference /dev/null /dev/null", "chmod --reference /dev/stdin /dev/stdin")
}

// The kernel refuses new namespaces to this copy of the tests, as it does in most containers.
func TestWithLandlockAlone(t *testing.T) {
	if !hasNamespaces() {
		t.Skip("the other tests have run without namespaces")
	}
	t.Parallel()
	const script = `echo 0 > /proc/sys/user/max_user_namespaces && exec "$0" -test.skip 'Builds/(go|npm)'`
	if out, err := exec.Command("unshare", "-r", "sh", "-c", script, os.Args[0]).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestARepositoryWithAKeyInItsSettings(t *testing.T) {
	m := newMachine(t)
	for _, settings := range []string{"[remote]\n\turl = https://me:KEY@example.com/r\n", "[http]\n\textraheader = AUTHORIZATION: basic KEY\n"} {
		if err := os.WriteFile(m.policy.GitDir+"/config", []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		m.refuses("grep . $TOP/checkout/.git/config")
	}
	m.policy.Read = []string{m.policy.GitDir + "/config"}
	m.allows("test -n \"$(cat $TOP/checkout/.git/config)\"")
}

func TestWideningAndNarrowing(t *testing.T) {
	m := newMachine(t)
	m.policy.Read, m.policy.Write = []string{"~/data"}, []string{"src"}
	m.allows("cat ~/data/set $TOP/home/data/set docs/b", "touch src/new")
	m.refuses("touch ~/data/new", "touch docs/new", "touch new")
	m.policy.Read, m.policy.Write = []string{"src"}, []string{}
	m.allows("cat src/a")
	m.refuses("cat docs/b", "touch src/newer")
	m.policy.Read, m.policy.Write = nil, []string{"/"}
	m.allows("echo 1 > $TOP/home/data/set", "touch new")
	m.refuses("cat ../../state/sluice.db", "cat ../other/file", "echo > $TOP/checkout/.git/refs/heads/main")
	m.policy.ReadOnly, m.policy.Write = true, []string{"src"}
	m.refuses("touch src/newer")

	m.policy.ReadOnly = false
	if err := os.Symlink(m.dir+"/home/.ssh", m.policy.Dir+"/out"); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"out": "leads out", "missing": "must exist", "~/state/sluice.db": "no sandbox opens"} {
		m.policy.Write = []string{path}
		if _, err := m.run("true"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAPlantedLinkOpensNothing(t *testing.T) {
	m := newMachine(t, "home/disk/x", "", "home/lib/x", "")
	m.env = append(m.env, "PATH=/usr/bin:/bin:"+m.policy.Dir+"/bin", "UV_CACHE_DIR="+m.dir+"/home/disk/cache")
	m.allows("ln -s $TOP/home/.ssh bin")
	m.refuses("cat $TOP/home/.ssh/id")

	m.policy.Opened = []string{"~/disk"}
	m.policy.Write = m.policy.Opened
	m.allows("ln -s ../.ssh ~/disk/cache")
	m.policy.Write = nil
	m.refuses("cat $TOP/home/.ssh/id", "cat $UV_CACHE_DIR/id")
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
	if hasNamespaces() {
		m.allows("exec 3<>/dev/ptmx; ls /dev/pts/0")
		return
	}
	m.policy.Write = []string{"/dev/pts"}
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
	m.policy.ClosedPort = database
	m.allows(connect("tcp", open), connect("udp", open))
	m.refuses(connect("tcp", database))
	unix := fmt.Sprintf(`perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack_sockaddr_un("%s")) || die $!'`, listen("unix", m.dir+"/s"))
	if out, err := exec.Command("sh", "-c", unix).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	m.refuses(unix)
	m.policy.Network = sandbox.NoNetwork
	m.refuses(connect("tcp", open))
	if !hasNamespaces() {
		m.refuses(connect("udp", open))
		return
	}
	const talkToItself = `perl -MIO::Socket -e '$l = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1");
		IO::Socket::INET->new("127.0.0.1:" . $l->sockport) || die $!'`
	m.allows(talkToItself)
	m.policy.Network = sandbox.OwnNetwork
	m.allows(talkToItself, "test $(grep -c : /proc/net/route) = 0")
	m.refuses(connect("tcp", open), unix)
}

func TestInTheCheckoutItself(t *testing.T) {
	m := newMachine(t)
	if err := sandbox.Check(true); err != nil {
		t.Skip(err)
	}
	m.policy.Workspace, m.policy.Dir = m.policy.Checkout, m.policy.Checkout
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
			m.env, m.policy.Network = proc.Inherit(os.Environ(), nil), sandbox.NoNetwork
			m.allows(script)
		})
	}
}

func TestAProcessDoesNotStartAfterItsTime(t *testing.T) {
	for ahead, want := range map[time.Duration]string{time.Hour: "started\n", -time.Second: ""} {
		cmd := exec.Command("echo", "started")
		if _, err := (*sandbox.Sandbox)(nil).Confine(cmd, time.Now().Add(ahead)); err != nil {
			t.Fatal(err)
		}
		if out, err := cmd.Output(); string(out) != want || (err == nil) != (want != "") {
			t.Errorf("%s ahead, it printed %q: %v", ahead, out, err)
		}
	}
}
