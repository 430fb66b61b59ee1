package containers

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sluice/engine/proc"
)

// Spec describes a container.
type Spec struct {
	Image  *Image
	Mounts []Mount
	// HasNetwork gives the container the engine's default network. Otherwise it has only a loopback.
	HasNetwork bool
	// KeepsImageUser is for a container that writes none of the user's files. Any other runs as the user.
	KeepsImageUser bool
	// CPU and Memory are limits, or 0.
	CPU    float64
	Memory int64
}

// Mount shows a file or a folder of the machine at a path in the container.
type Mount struct {
	Source, Target string
	IsReadOnly     bool
}

// option writes the mount as one line of CSV, which is how the engines read it. A comma in a path then cannot add a setting.
func (m Mount) option() string {
	fields := []string{"type=bind", "source=" + m.Source, "target=" + m.Target}
	if m.IsReadOnly {
		fields = append(fields, "readonly")
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // Writing to memory cannot fail.
	return "--mount=" + strings.TrimSuffix(line.String(), "\n")
}

// rootCapabilities are what root keeps, as it does in the sandbox: to own files and to change user. It may also end what it started.
var rootCapabilities = strings.Fields("CHOWN DAC_OVERRIDE FOWNER SETGID SETUID KILL NET_BIND_SERVICE")

// runOptions returns the options of the engine's run command.
func (e Engine) runOptions(ctx context.Context, spec Spec) ([]string, error) {
	options := []string{
		"--rm", "--pull=never", "--log-driver=none", "--no-healthcheck", "--workdir=/",
		"--cap-drop=ALL", "--security-opt=no-new-privileges", "--pids-limit=" + strconv.Itoa(proc.MostProcesses),
		// Under SELinux, the only other way to let a container use the workspace is to relabel the user's files.
		"--security-opt=label=disable",
	}
	if e.Name() == podman {
		options = append(options, "--http-proxy=false")
	}
	if !spec.HasNetwork {
		options = append(options, "--network=none")
	}
	if spec.CPU > 0 {
		options = append(options, fmt.Sprintf("--cpus=%g", min(spec.CPU, float64(runtime.NumCPU()))))
	}
	if spec.Memory > 0 {
		options = append(options, fmt.Sprint("--memory=", spec.Memory), fmt.Sprint("--memory-swap=", spec.Memory))
	}
	for _, mount := range spec.Mounts {
		options = append(options, mount.option())
	}
	if spec.KeepsImageUser || os.Geteuid() == 0 {
		for _, capability := range rootCapabilities {
			options = append(options, "--cap-add="+capability)
		}
	}
	if spec.KeepsImageUser {
		return options, nil
	}
	user, err := e.userOptions(ctx)
	return append(options, user...), err
}

// userOptions returns the options with which the files that a container writes belong to the user.
func (e Engine) userOptions(ctx context.Context) ([]string, error) {
	own := fmt.Sprintf("--user=%d:%d", os.Geteuid(), os.Getegid())
	if e.Name() == podman {
		if os.Geteuid() == 0 {
			return []string{own}, nil
		}
		return []string{own, "--userns=keep-id"}, nil
	}
	isRootless, err := e.isRootlessDocker(ctx)
	if err != nil {
		return nil, err
	}
	// In a container of rootless Docker, root is the user.
	if isRootless {
		return []string{"--user=0:0"}, nil
	}
	return []string{own, "--userns=host"}, nil
}

// rootlessDockers remembers the answer of each Docker program, since asking takes as long as starting a container.
var rootlessDockers sync.Map

func (e Engine) isRootlessDocker(ctx context.Context) (bool, error) {
	if known, isKnown := rootlessDockers.Load(e.Program); isKnown {
		return known.(bool), nil
	}
	answer, err := e.ask(ctx, "info", "--format", "{{.SecurityOptions}}")
	if err != nil {
		return false, err
	}
	isRootless := strings.Contains(string(answer), "name=rootless")
	rootlessDockers.Store(e.Program, isRootless)
	return isRootless, nil
}

// ownDir is where a container has what the launcher needs.
const ownDir = "/.sluice"

// launcherProgram returns the command that starts Sluice's own binary in a container, and the mounts that it needs.
// A binary that was built with cgo brings its C library along, since the image may have another or none.
func launcherProgram() (command []string, mounts []Mount, err error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	mounts = []Mount{{Source: binary, Target: ownDir + "/sluice", IsReadOnly: true}}
	var loader string
	var libraries []string
	for _, library := range loadedLibraries() {
		mount := Mount{Source: library, Target: ownDir + "/" + path.Base(library), IsReadOnly: true}
		mounts = append(mounts, mount)
		if strings.HasPrefix(path.Base(library), "ld-") {
			loader = mount.Target
		} else {
			libraries = append(libraries, mount.Target)
		}
	}
	if loader != "" {
		command = []string{loader, "--preload", strings.Join(libraries, ":")}
	}
	return append(command, mounts[0].Target), mounts, nil
}

// loadedLibraries lists the shared libraries of this process.
var loadedLibraries = sync.OnceValue(func() (libraries []string) {
	memoryMap, _ := os.ReadFile("/proc/self/maps") // Without it, the container says what it lacks.
	for line := range strings.Lines(string(memoryMap)) {
		// The fields are the addresses, the permissions, an offset, a device, an inode and the path.
		fields := strings.Fields(line)
		isCode := len(fields) >= 6 && strings.Contains(fields[1], "x")
		if isCode && strings.Contains(path.Base(fields[5]), ".so") && !slices.Contains(libraries, fields[5]) {
			libraries = append(libraries, fields[5])
		}
	}
	return libraries
})
