package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"sluice/engine/sandbox"
	"sluice/engine/store/storetest"
	"sluice/expr"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sluice": main}) }

// raceOptions is for the environment of a child process, so that make test-race hears of its races.
func raceOptions() string { return "GORACE=" + os.Getenv("GORACE") }

// TestStories runs each file in testdata in a fresh repository, with its files committed.
// Steps can write to $OUT, which is outside the repository. Beside testscript's commands there are:
//
//	exits CODE ARGS...       run sluice and expect an exit code
//	json PATH VALUE          check the last JSON output; a path is dotted, and # is a length
//	capture NAME PATH        set a variable from it
//	start NAME ARGS...       run sluice in the background
//	serve NAME ARGS...       run a server in the background, at $SERVER, and wait for what it prints first
//	same ARGS...             run sluice with and without --server, and expect the same output and exit code
//	tool NAME JSON ARGS...   call a tool of sluice mcp; $RUN works in the JSON
//	tamper SQL [rehash]      change the events behind Sluice's back, and perhaps give them new hashes
//	rows FILE                print how many rows a backup has in each table that has any
//	signal NAME INT|KILL     signal it
//	finish NAME CODE         wait for it
//	await PATTERN ARGS...    run a program until its output matches
//	host NAME                serve HTTP at the address $NAME, and list the requests in $OUT/NAME.requests
//	go-mirror VERSION...     serve these versions of Go to mise, and list the downloads in $OUT/downloads
//	podman                   use a Podman of the story's own
//	image NAME PROGRAM...    make an image of BusyBox and these programs, the first of which is its command
//	registry                 serve an image registry at $REGISTRY, whose sign-in is $SIGN_IN
//	dead FILE                check that none of the processes listed in a file is alive
func TestStories(t *testing.T) { testscript.Run(t, stories("testdata", nil)) }

// The stories in which processes meet in the database are told on PostgreSQL too.
func TestStoriesOnPostgreSQL(t *testing.T) {
	for _, name := range []string{"approvals", "locks", "crash", "calls", "server", "gates", "budgets", "rewind", "rewind-keeps", "audit", "audit-deleted", "audit-machines", "retention", "requests", "rollback", "merge-rebuild", "max-steps", "pool", "move-served", "results", "environments"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			params := stories("", []string{"SLUICE_DATABASE_URL=" + storetest.Postgres(t)})
			params.Files = []string{filepath.Join("testdata", name+".txtar")}
			testscript.Run(t, params)
		})
	}
}

func stories(dir string, variables []string) testscript.Params {
	return testscript.Params{
		Dir: dir, RequireExplicitExec: true,
		Condition: func(name string) (bool, error) {
			switch name {
			case "tmpfs":
				return exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", os.TempDir()).Run() == nil, nil
			case "containers":
				return canRunContainers()
			case "postgres":
				found, err := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
				return len(found) > 0, err
			case "root":
				return os.Geteuid() == 0, nil
			case "namespaces":
				return sandbox.CheckNamespaces() == nil, nil
			default:
				return false, fmt.Errorf("unknown condition %q", name)
			}
		},
		Setup: func(env *testscript.Env) error {
			outside, err := os.MkdirTemp("", "sluice")
			if err != nil {
				return err
			}
			env.Defer(func() { _ = os.RemoveAll(outside) })
			env.Values[started{}] = map[string]*background{}
			env.Vars = append(append(env.Vars, variables...), "OUT="+outside, "SLUICE_HOME="+filepath.Join(outside, "home"), "ME="+actor(),
				"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@t", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@t")
			setup := exec.Command("sh", "-ec", `mkdir -p .sluice; echo "inherit_env: [OUT, ME]" >> .sluice/project.yaml
				git init -qb main; echo .tmp > .git/info/exclude; git add -A; git commit -qm first`)
			setup.Dir, setup.Env = env.WorkDir, env.Vars
			return setup.Run()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json": checkJSON, "capture": capture, "start": start, "signal": sendSignal, "finish": finish, "await": await, "dead": dead,
			"serve": serve, "same": same, "tool": useTool, "tamper": tamper, "rows": countRows, "host": serveHost,
			"go-mirror": serveGoMirror, "podman": usePodman, "image": importImage, "registry": serveRegistry,
		},
	}
}

func expectCode(ts *testscript.TestScript, err error, want string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != want {
		ts.Fatalf("exit code %d, want %s", code, want)
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	expectCode(ts, ts.Exec("sluice", args[1:]...), args[0])
}

func lookUp(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(v) {
				value = v[i]
			} else if value = nil; step == "#" {
				value = len(v)
			}
		default:
			ts.Fatalf("there is no %s in the output", path)
		}
	}
	return expr.Text(value)
}

func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if got := lookUp(ts, args[0]); (got == args[1]) == negated {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], lookUp(ts, args[1]))
}

type started struct{}

type background struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func backgrounds(ts *testscript.TestScript) map[string]*background {
	return ts.Value(started{}).(map[string]*background)
}

func start(ts *testscript.TestScript, _ bool, args []string) {
	b := &background{Cmd: exec.Command("sluice", args[1:]...)}
	b.Stdout = &b.stdout
	b.launch(ts, args[0])
}

// A later server takes the first one's address, as a restarted one does.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	b := &background{Cmd: exec.Command("sluice", "serve", "--json", "--listen", cmp.Or(strings.TrimPrefix(ts.Getenv("SERVER"), "http://"), "127.0.0.1:0"))}
	b.Args = append(b.Args, args[1:]...)
	out, err := b.StdoutPipe()
	ts.Check(err)
	b.launch(ts, args[0])
	var announced struct{ URL, Link string }
	if err := json.NewDecoder(out).Decode(&announced); err != nil {
		ts.Fatalf("%v: %v\n%s", err, b.Wait(), b.stderr.String())
	}
	ts.Setenv("SERVER", announced.URL)
	fmt.Fprint(ts.Stdout(), announced.Link)
}

func same(ts *testscript.TestScript, _ bool, args []string) {
	result := func(args ...string) string {
		err := ts.Exec("sluice", args...)
		return fmt.Sprint(err, "\n", ts.ReadFile("stdout"), ts.ReadFile("stderr"))
	}
	if here, there := result(args...), result(append(args, "--server", ts.Getenv("SERVER"))...); here != there {
		ts.Fatalf("here:\n%s\non the server:\n%s", here, there)
	}
}

func (b *background) prepare(ts *testscript.TestScript) {
	b.Dir, b.Stderr = ts.MkAbs("."), &b.stderr
	for _, name := range []string{"PATH", "HOME", "OUT", "ME", "SLUICE_HOME", "SLUICE_DATABASE_URL", "SLUICE_TOKEN", "GIT_CONFIG_GLOBAL", "GORACE",
		"MISE_GO_DOWNLOAD_MIRROR", "MISE_GO_REPO", "SLUICE_CONTAINER_ENGINE", "CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF", "CONTAINERS_REGISTRIES_CONF"} {
		b.Env = append(b.Env, name+"="+ts.Getenv(name))
	}
}

func (b *background) launch(ts *testscript.TestScript, name string) {
	b.prepare(ts)
	ts.Check(b.Start())
	backgrounds(ts)[name] = b
	ts.Defer(func() { _ = b.Process.Signal(syscall.SIGHUP) })
}

func sendSignal(ts *testscript.TestScript, _ bool, args []string) {
	signals := map[string]syscall.Signal{"INT": syscall.SIGINT, "KILL": syscall.SIGKILL, "HUP": syscall.SIGHUP, "TERM": syscall.SIGTERM}
	ts.Check(backgrounds(ts)[args[0]].Process.Signal(signals[args[1]]))
}

func finish(ts *testscript.TestScript, _ bool, args []string) {
	b := backgrounds(ts)[args[0]]
	err := b.Wait()
	fmt.Fprint(ts.Stdout(), b.stdout.String())
	fmt.Fprint(ts.Stderr(), b.stderr.String())
	expectCode(ts, err, args[1])
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched")
}

func dead(ts *testscript.TestScript, _ bool, args []string) {
	pids := strings.Fields(ts.ReadFile(args[0]))
	if len(pids) == 0 {
		ts.Fatalf("no process is listed")
	}
	for _, pid := range pids {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		number, _ := strconv.Atoi(pid)
		if syscall.Kill(number, 0) == nil && !bytes.Contains(stat, []byte(") Z")) {
			ts.Fatalf("process %s is alive", pid)
		}
	}
}

func tamper(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(storetest.Tamper(ts.Getenv("SLUICE_DATABASE_URL"), filepath.Join(ts.Getenv("SLUICE_HOME"), "sluice.db"), args[0], len(args) > 1))
}

// Tools use no proxy for 127.0.0.1, so another address of the loopback stands for a host far away.
func serveHost(ts *testscript.TestScript, _ bool, args []string) {
	requests, err := os.Create(filepath.Join(ts.Getenv("OUT"), args[0]+".requests"))
	ts.Check(err)
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	ts.Check(err)
	ts.Setenv(args[0], listener.Addr().String())
	record := func(_ http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprintln(requests, r.URL.Path) }
	server := &http.Server{Handler: http.HandlerFunc(record)}
	go func() { _ = server.Serve(listener) }()
	ts.Defer(func() { _ = errors.Join(server.Close(), requests.Close()) })
}
