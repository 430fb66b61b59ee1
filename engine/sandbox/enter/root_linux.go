package enter

import (
	"syscall"
	"unsafe"
)

// oldRoot is where the machine's own files are while the new root is built.
const oldRoot = "/.old"

// Flags and values of system calls that package syscall lacks.
const (
	atCurrentDir = ^uintptr(99) // AT_FDCWD is -100.
	atEmptyPath  = 0x1000
	atRecursive  = 0x8000
	openPath     = 0x200000
	noPrivileges = syscall.MS_NOSUID | syscall.MS_NODEV
)

// Landlock's rights for what is mounted here. Sluice has added the rules for the machine's own files.
const (
	listRight  = 1 << 3
	readRights = 1<<0 | 1<<2 | listRight
	// writeRights leaves out only the making of devices.
	writeRights = (1<<15 - 1) &^ (1<<6 | 1<<11)
	socketRight = 1 << 16
)

// newRoot builds the file system that a step sees.
//
// Another step may be changing the workspace meanwhile. So no path is followed through a link: Sluice has resolved them all.
type newRoot struct {
	// hidden holds the covers, which become read-only once all that belongs in them is mounted.
	hidden []int
}

func (r *newRoot) carryOut(order Order) error {
	path := order.Text
	switch order.Kind { //nolint:exhaustive // The other kinds are entry's.
	case NewRoot:
		return r.begin()
	case SealRoot:
		return r.seal(path)
	case BindReadOnly:
		return ignoreMissing(bind(order.Sources[0], path, true))
	case BindWritable:
		return ignoreMissing(bind(order.Sources[0], path, false))
	case Overlay:
		return overlay(order.Sources, path)
	case Hide:
		return r.hide(path)
	case Temporary:
		return mountNew("tmpfs", path, noPrivileges, "mode=1777", writeRights)
	case Processes:
		return mountNew("proc", path, noPrivileges|syscall.MS_NOEXEC|syscall.MS_RDONLY, "", readRights)
	case Terminals:
		return mountNew("devpts", path, syscall.MS_NOSUID|syscall.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620", writeRights)
	case Link:
		return link(order.Sources[0], path)
	default:
		return syscall.EINVAL
	}
}

// ignoreMissing lets the step start without a source that has been removed since Sluice saw it.
func ignoreMissing(err error) error {
	if err == syscall.ENOENT {
		return nil
	}
	return err
}

func (r *newRoot) begin() error {
	// Any folder will do for a start. The pivot moves the new root away, and uncovers the folder again.
	const start = "/dev"
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := syscall.Mount("tmpfs", start, "tmpfs", noPrivileges, "mode=755"); err != nil {
		return err
	}
	if err := syscall.Mkdir(start+oldRoot, 0o700); err != nil {
		return err
	}
	if err := syscall.PivotRoot(start, start+oldRoot); err != nil {
		return err
	}
	return allow("/", listRight)
}

func (r *newRoot) seal(dir string) error {
	start, err := makePath(dir, true)
	if err != nil {
		return err
	}
	if err := syscall.Fchdir(start); err != nil {
		return err
	}
	if err := syscall.Unmount(oldRoot, syscall.MNT_DETACH); err != nil {
		return err
	}
	if err := syscall.Rmdir(oldRoot); err != nil {
		return err
	}
	top, err := openExactly("/")
	if err != nil {
		return err
	}
	for _, mount := range append(r.hidden, top) {
		if err := makeReadOnly(mount, 0); err != nil {
			return err
		}
	}
	return nil
}

func (r *newRoot) hide(path string) error {
	if err := mountNew("tmpfs", path, noPrivileges, "mode=755", listRight); err != nil {
		return err
	}
	cover, err := openExactly(path)
	r.hidden = append(r.hidden, cover)
	return err
}

// openExactly opens a path without reading it, and fails if there is a link on the way.
func openExactly(path string) (int, error) {
	const noSymlinks = 0x04
	name := append([]byte(path), 0)
	how := struct{ flags, mode, resolve uint64 }{flags: openPath | syscall.O_CLOEXEC, resolve: noSymlinks}
	descriptor, _, errno := syscall.RawSyscall6(sysOpenat2, atCurrentDir,
		uintptr(unsafe.Pointer(&name[0])), uintptr(unsafe.Pointer(&how)), unsafe.Sizeof(how), 0, 0)
	return int(descriptor), errorOf(0, 0, errno)
}

// makePath opens a path in the new root. If it is missing, it is first made as an empty folder or file.
func makePath(path string, isFolder bool) (int, error) {
	descriptor, err := openExactly(path)
	if err != syscall.ENOENT {
		return descriptor, err
	}
	parent, name, err := makeParent(path)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(parent)
	if isFolder {
		err = syscall.Mkdirat(parent, name, 0o755)
	} else {
		err = syscall.Mknodat(parent, name, syscall.S_IFREG|0o644, 0)
	}
	if err != nil {
		return 0, err
	}
	return openExactly(path)
}

func makeParent(path string) (parent int, name string, err error) {
	slash := len(path) - 1
	for path[slash] != '/' {
		slash--
	}
	parent, err = makePath(path[:max(slash, 1)], true)
	return parent, path[slash+1:], err
}

// pathOf names an open file, for the calls that take only paths.
func pathOf(descriptor int) string { return oldRoot + "/proc/self/fd/" + digitsOf(descriptor) }

func link(target, path string) error {
	parent, name, err := makeParent(path)
	if err != nil {
		return err
	}
	defer syscall.Close(parent)
	// A folder that was bound has brought its links along.
	if err := syscall.Symlink(target, pathOf(parent)+"/"+name); err != syscall.EEXIST {
		return err
	}
	return nil
}

func bind(source, path string, isReadOnly bool) error {
	const cloneTree, fromDescriptor, toDescriptor = 1, 0x04, 0x40
	original, err := openExactly(oldRoot + source)
	if err != nil {
		return err
	}
	defer syscall.Close(original)
	var info syscall.Stat_t
	if err := syscall.Fstat(original, &info); err != nil {
		return err
	}
	target, err := makePath(path, info.Mode&syscall.S_IFMT == syscall.S_IFDIR)
	if err != nil {
		return err
	}
	defer syscall.Close(target)
	var empty byte
	tree, _, errno := syscall.RawSyscall(sysOpenTree, uintptr(original), uintptr(unsafe.Pointer(&empty)),
		cloneTree|syscall.O_CLOEXEC|atEmptyPath|atRecursive)
	if errno != 0 {
		return errno
	}
	defer syscall.Close(int(tree))
	// A device can be written on a read-only mount, and its mode is then safe.
	if isReadOnly || info.Mode&syscall.S_IFMT == syscall.S_IFCHR {
		if err := makeReadOnly(int(tree), atRecursive); err != nil {
			return err
		}
	}
	return errorOf(syscall.RawSyscall6(sysMoveMount, tree, uintptr(unsafe.Pointer(&empty)),
		uintptr(target), uintptr(unsafe.Pointer(&empty)), fromDescriptor|toDescriptor, 0))
}

func makeReadOnly(mount int, flags uintptr) error {
	const readOnly = 1
	var empty byte
	attributes := [4]uint64{readOnly}
	return errorOf(syscall.RawSyscall6(sysMountSetattr, uintptr(mount), uintptr(unsafe.Pointer(&empty)), atEmptyPath|flags,
		uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0))
}

// mountNew mounts a new file system, and has Landlock allow some rights in it.
func mountNew(kind, path string, flags uintptr, options string, rights uint64) error {
	target, err := makePath(path, true)
	if err != nil {
		return err
	}
	defer syscall.Close(target)
	if err := syscall.Mount(kind, pathOf(target), kind, flags, options); err != nil {
		return err
	}
	return allow(path, rights)
}

// overlay carries out the order Overlay.
func overlay(layers []string, path string) error {
	if len(layers) > 2 && mountOverlay(layers, path) == nil {
		return nil
	}
	// There is no lower layer, or the file system cannot hold an upper one, as NFS and overlayfs itself cannot. The cache starts empty.
	if err := bind(layers[0], path, false); err != nil {
		return err
	}
	return allow(path, writeRights)
}

func mountOverlay(layers []string, path string) error {
	// Without volatile, unmounting would sync the whole disk.
	options := "userxattr,volatile"
	keys := []string{",upperdir=", ",workdir=", ",lowerdir=", ":"}
	for i, layer := range layers {
		descriptor, err := openExactly(oldRoot + layer)
		if err != nil {
			return err
		}
		defer syscall.Close(descriptor)
		options += keys[min(i, len(keys)-1)] + pathOf(descriptor)
	}
	return mountNew("overlay", path, noPrivileges, options, writeRights)
}

func allow(path string, rights uint64) error {
	descriptor, err := openExactly(path)
	if err != nil {
		return err
	}
	defer syscall.Close(descriptor)
	// Older kernels refuse the right to connect to sockets, since they do not know it.
	if rights == writeRights && addRule(descriptor, rights|socketRight) == nil {
		return nil
	}
	return addRule(descriptor, rights)
}

func addRule(folder int, rights uint64) error {
	const pathBeneath = 1
	rule := struct {
		rights uint64
		folder int32
	}{rights, int32(folder)}
	return errorOf(syscall.RawSyscall6(sysLandlockAddRule, pathRulesDescriptor, pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0))
}
