package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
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
