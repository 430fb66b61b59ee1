package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"sluice/engine/sandbox/enter"
)

// The versions of Landlock that brought what the sandbox uses.
const (
	abiTruncate    = 3
	abiTCP         = 4
	abiScopes      = 6
	abiUnixSockets = 9
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	deviceRights = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

var abi = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

var checkReadOnlyMounts = sync.OnceValue(func() error {
	cmd := &exec.Cmd{}
	err := (&Sandbox{readOnlyMounts: []string{"/usr"}}).Confine(cmd, time.Time{})
	if err != nil {
		return err
	}
	defer cmd.ExtraFiles[0].Close()
	defer cmd.ExtraFiles[1].Close()
	return cmd.Run() // Check says what was tried.
})

// Check says why steps cannot be confined here, or returns nil. In the user's own checkout, that takes a mount namespace too.
func Check(inPlace bool) error {
	switch {
	case !enter.IsSupported():
		return errors.New("the sandbox needs an amd64 or arm64 processor")
	case abi() < abiTruncate:
		return errors.New("the sandbox needs Linux 6.2 or later, with Landlock turned on")
	case inPlace && checkReadOnlyMounts() != nil:
		return fmt.Errorf("a sandbox in the checkout itself needs user namespaces: %w", checkReadOnlyMounts())
	default:
		return nil
	}
}

// Describe says what the sandbox stands on.
func Describe() string {
	text := fmt.Sprint("Landlock ", abi())
	if abi() < abiUnixSockets {
		text += ", so steps in it get no Unix sockets"
	}
	if abi() < abiScopes {
		text += " and can signal other processes"
	}
	return text
}

// Confine has a command enter the sandbox as it starts. The caller closes its ExtraFiles once it has.
// With startBy, the process itself gives up if that time has come, however long its parent was held up. A nil Sandbox does only that.
func (b *Sandbox) Confine(cmd *exec.Cmd, startBy time.Time) (err error) {
	var orders []byte
	order := func(kind byte, texts ...string) {
		for _, text := range texts {
			if strings.ContainsRune(text, 0) {
				err = errors.New("an argument or a variable holds a NUL")
			}
			orders = append(append(append(orders, kind), text...), 0)
		}
	}
	if cmd.Path != "" {
		order(enter.Program, cmd.Path)
		order(enter.Argument, cmd.Args...)
		order(enter.Assignment, cmd.Environ()...)
	}
	if !startBy.IsZero() {
		order(enter.StartBy, strconv.FormatInt(startBy.Unix(), 10))
	}
	var rulesets []func() (*os.File, error)
	if b != nil {
		order(enter.Freeze, b.readOnlyMounts...)
		if b.policy.Offline {
			order(enter.NoNetwork, "")
		}
		if abi() < abiUnixSockets {
			order(enter.NoUnixSockets, "")
		}
		rulesets = append(rulesets, b.pathRules)
		if port := b.policy.ClosedPort; port != 0 && !b.policy.Offline {
			rulesets = append(rulesets, func() (*os.File, error) { return portRules(port) })
		}
	}
	order(enter.Ruleset, make([]string, len(rulesets))...)
	for _, open := range slices.Insert(rulesets, 0, func() (*os.File, error) { return inMemory(orders) }) {
		if file, openErr := open(); openErr == nil {
			cmd.ExtraFiles = append(cmd.ExtraFiles, file)
		} else {
			err = errors.Join(err, fmt.Errorf("making the sandbox: %w", openErr))
		}
	}
	// The step's own variables could have the loader run code before the sandbox is entered.
	cmd.Path = "/proc/self/exe"
	cmd.Args = []string{"sluice"}
	cmd.Env = []string{enter.Variable + "=", "GOMAXPROCS=1"}
	if b != nil && b.readOnlyMounts != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
			UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		}
	}
	return err
}

func inMemory(data []byte) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("orders", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(descriptor), "orders")
	_, err = file.Write(data)
	return file, err
}

func newRuleset(handled unix.LandlockRulesetAttr) (*os.File, error) {
	descriptor, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return nil, errno
	}
	return os.NewFile(descriptor, "ruleset"), nil
}

func addRule(ruleset *os.File, kind uintptr, rule unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset.Fd(), kind, uintptr(rule), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func handledRights() uint64 {
	rights := uint64(unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1)
	if abi() >= abiUnixSockets {
		rights |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	return rights
}

func (b *Sandbox) pathRules() (*os.File, error) {
	handled := unix.LandlockRulesetAttr{Handled_access_fs: handledRights()}
	if abi() >= abiScopes {
		handled.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, err := newRuleset(handled)
	if err != nil {
		return nil, err
	}
	for _, g := range b.grants {
		if err := g.addTo(ruleset); err != nil {
			return nil, errors.Join(err, ruleset.Close())
		}
	}
	return ruleset, nil
}

// addTo adds a rule for the path. Landlock can only allow, so a folder with something closed in it is opened entry by entry.
func (g grant) addTo(ruleset *os.File) error {
	if slices.Contains(g.except, g.path) {
		return nil
	}
	if slices.ContainsFunc(g.except, func(closed string) bool { return Contains(g.path, closed) }) {
		entries, _ := os.ReadDir(g.path) // What Sluice cannot list stays closed.
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink != 0 {
				continue
			}
			if err := (grant{path: filepath.Join(g.path, entry.Name()), write: g.write, except: g.except}).addTo(ruleset); err != nil {
				return err
			}
		}
		return nil
	}
	// What was a folder a moment ago may have been made a link by a step that is running.
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	descriptor, err := unix.Openat2(unix.AT_FDCWD, g.path, how)
	if err != nil {
		return nil // What is gone needs no rule.
	}
	defer unix.Close(descriptor)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: readRights, Parent_fd: int32(descriptor)}
	if g.write {
		rule.Allowed_access = handledRights() &^ deviceRights
	}
	// A rule for a file is refused if it has rights that only folders have.
	if err = addRule(ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&rule)); errors.Is(err, unix.EINVAL) {
		rule.Allowed_access &= fileRights
		err = addRule(ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&rule))
	}
	return err
}

var portRulesets sync.Map

// portRules allows every port but one. That is many rules, so they are made once.
func portRules(closed int) (*os.File, error) {
	const ruleNetPort, ports = 2, 1 << 16
	once, _ := portRulesets.LoadOrStore(closed, sync.OnceValues(func() (*os.File, error) {
		if abi() < abiTCP {
			return nil, errors.New("this kernel cannot keep a step from a database that takes no password; give it one")
		}
		ruleset, err := newRuleset(unix.LandlockRulesetAttr{Handled_access_net: unix.LANDLOCK_ACCESS_NET_CONNECT_TCP})
		for port := 1; port < ports && err == nil; port++ {
			if port != closed {
				err = addRule(ruleset, ruleNetPort, unsafe.Pointer(&[2]uint64{unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, uint64(port)}))
			}
		}
		return ruleset, err
	}))
	ruleset, err := once.(func() (*os.File, error))()
	if err != nil {
		return nil, err
	}
	descriptor, err := unix.FcntlInt(ruleset.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	return os.NewFile(uintptr(descriptor), "ruleset"), err
}
