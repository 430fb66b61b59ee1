package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// podmanSettings suit machines with hybrid control groups, low limits or no systemd. The network changes nothing on the machine.
const podmanSettings = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "slirp4netns"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
tmp_dir = "%s/tmp"
`

// makeImage imports an image that has BusyBox, and the machine's programs that are given, with their libraries.
const makeImage = `name=$1; shift
root=$(mktemp -d "$OUT/root.XXXXXX"); chmod 755 "$root"; mkdir "$root/bin" "$root/etc"; mkdir -m 1777 "$root/tmp"
cp "$(command -v busybox)" "$root/bin/busybox"
for applet in $(busybox --list); do [ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"; done
echo "$name" > "$root/etc/image"
for program; do
  cp -L "$(command -v "$program")" "$root/bin/$program"
  ldd "$(command -v "$program")" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$root"
done
tar -C "$root" -cf "$root.tar" .
${SLUICE_CONTAINER_ENGINE:-podman} import -c 'ENV PATH=/bin' -c 'ENV FROM_IMAGE=yes' -c 'USER 1234' -c "CMD [\"/bin/${1:-sh}\"]" "$root.tar" "$name"
rm -rf "$root" "$root.tar"`

// canRunContainers reports whether the machine has all that the stories with images need. In CI, a lack is an error.
func canRunContainers() (bool, error) {
	for _, program := range []string{"podman", "runc", "slirp4netns", "busybox", "docker-registry", "redis-server"} {
		_, err := exec.LookPath(program)
		if err != nil && os.Getenv("CI") != "" {
			return false, err
		}
		if err != nil {
			return false, nil //nolint:nilerr // The story is skipped.
		}
	}
	return true, nil
}

// usePodman gives a story a Podman of its own, with no images.
func usePodman(ts *testscript.TestScript, _ bool, _ []string) {
	// Podman takes only a short path for its running state.
	dir, err := os.MkdirTemp("/tmp", "podman")
	ts.Check(err)
	files := map[string]string{
		"CONTAINERS_CONF":            fmt.Sprintf(podmanSettings, dir),
		"CONTAINERS_STORAGE_CONF":    fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = \"%s/images\"\nrunroot = \"%[1]s/run\"\n", dir),
		"CONTAINERS_REGISTRIES_CONF": "",
	}
	for variable, text := range files {
		ts.Setenv(variable, filepath.Join(dir, variable))
		ts.Check(os.WriteFile(ts.Getenv(variable), []byte(text), 0o600))
	}
	ts.Setenv("SLUICE_CONTAINER_ENGINE", "podman")
	ts.Setenv("HOME", filepath.Join(dir, "home"))
	ts.Check(os.Mkdir(ts.Getenv("HOME"), 0o700))
	ts.Defer(func() {
		_ = ts.Exec("podman", "rm", "--all", "--force", "--time", "0")
		_ = ts.Exec("podman", "rmi", "--all", "--force")
		_ = os.RemoveAll(dir)
	})
}

func importImage(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", append([]string{"-ec", makeImage, "sh"}, args...)...))
}

// serveRegistry runs a real registry at $REGISTRY, behind the sign-in user:password. $SIGN_IN is that as a config.json.
func serveRegistry(ts *testscript.TestScript, _ bool, _ []string) {
	out := ts.Getenv("OUT")
	socket := filepath.Join(out, "registry.sock")
	settings := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %s/registry}}\nhttp: {net: unix, addr: %s}\n", out, socket)
	ts.Check(os.WriteFile(filepath.Join(out, "registry.yaml"), []byte(settings), 0o600))
	registry := exec.Command("docker-registry", "serve", filepath.Join(out, "registry.yaml"))
	ts.Check(registry.Start())
	toRegistry := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = r.In.Host
		},
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "user" || password != "password" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		toRegistry.ServeHTTP(w, r)
	}))
	ts.Defer(func() {
		server.Close()
		_ = registry.Process.Signal(syscall.SIGKILL)
		_ = registry.Wait()
	})
	address := strings.TrimPrefix(server.URL, "http://")
	ts.Setenv("REGISTRY", address)
	ts.Setenv("SIGN_IN", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, address, base64.StdEncoding.EncodeToString([]byte("user:password"))))
	ts.Check(os.WriteFile(ts.Getenv("CONTAINERS_REGISTRIES_CONF"), fmt.Appendf(nil, "[[registry]]\nlocation = %q\ninsecure = true\n", address), 0o600))
	await(ts, false, []string{"registry.sock", "ls", out})
}
