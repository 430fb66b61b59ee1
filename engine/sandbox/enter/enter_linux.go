package enter

import (
	"syscall"
	"unsafe"
)

// These have one number on every architecture, and package syscall lacks them.
const (
	sysMountSetattr         = 442
	sysLandlockRestrictSelf = 446
	prSetNoNewPrivs         = 38
)

func init() {
	if _, wanted := syscall.Getenv(Variable); !wanted {
		return
	}
	orders := readOrders()
	if orders[Ruleset] != nil {
		confine(orders)
	}
	if orders[StartBy] != nil && hasCome(orders[StartBy][0]) {
		syscall.Exit(TooLate)
	}
	if orders[Program] == nil {
		syscall.Exit(0) // It was only asked whether all this works.
	}
	must("starting "+orders[Program][0], syscall.Exec(orders[Program][0], orders[Argument], orders[Assignment]))
}

func confine(orders map[byte][]string) {
	for _, path := range orders[Freeze] {
		must("making "+path+" read-only", freeze(path))
	}
	must("giving up privileges", call(syscall.SYS_PRCTL, prSetNoNewPrivs, 1))
	must("giving up capabilities", dropCapabilities())
	for i := range orders[Ruleset] {
		descriptor := OrdersDescriptor + 1 + i
		must("entering the sandbox", call(sysLandlockRestrictSelf, uintptr(descriptor), 0))
		syscall.CloseOnExec(descriptor)
	}
	must("closing sockets off", filterSockets(orders[NoNetwork] != nil, orders[NoUnixSockets] != nil))
}

func hasCome(seconds string) bool {
	var now syscall.Timeval
	must("reading the clock", syscall.Gettimeofday(&now))
	var limit int64
	for _, digit := range seconds {
		limit = 10*limit + int64(digit-'0')
	}
	passed, _ := now.Unix()
	return passed >= limit
}

func must(doing string, err error) {
	if err != nil {
		_, _ = syscall.Write(2, []byte("sluice: "+doing+": "+err.Error()+"\n"))
		syscall.Exit(126)
	}
}

func errorOf(_, _ uintptr, errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

func call(trap, first, second uintptr) error {
	return errorOf(syscall.RawSyscall6(trap, first, second, 0, 0, 0, 0))
}

func readOrders() map[byte][]string {
	var info syscall.Stat_t
	must("reading the sandbox's orders", syscall.Fstat(OrdersDescriptor, &info))
	data := make([]byte, info.Size)
	_, err := syscall.Pread(OrdersDescriptor, data, 0)
	must("reading the sandbox's orders", err)
	syscall.CloseOnExec(OrdersDescriptor)
	orders, start := map[byte][]string{}, 0
	for end, b := range data {
		if b == 0 {
			orders[data[start]], start = append(orders[data[start]], string(data[start+1:end])), end+1
		}
	}
	return orders
}

func freeze(path string) error {
	const recursive, readOnly = 0x8000, 1
	if err := syscall.Mount(path, path, "", syscall.MS_BIND|syscall.MS_REC, ""); err != nil {
		return err //nolint:wrapcheck // This package cannot import fmt, and the caller says what was being done.
	}
	name, attributes := append([]byte(path), 0), [4]uint64{readOnly}
	const atCurrentDir = ^uintptr(99) // AT_FDCWD is -100.
	return errorOf(syscall.RawSyscall6(sysMountSetattr, atCurrentDir, uintptr(unsafe.Pointer(&name[0])), recursive,
		uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0))
}

// dropCapabilities leaves root only what builds need of it: to own files and change user. Landlock binds those too.
func dropCapabilities() error {
	const version3, chown, dacOverride, fowner, setgid, setuid = 0x20080522, 0, 1, 3, 6, 7
	header := [2]uint32{version3}
	var sets [2]struct{ effective, permitted, inheritable uint32 }
	err := errorOf(syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0))
	if err != nil {
		return err
	}
	kept := sets[0].permitted & (1<<chown | 1<<dacOverride | 1<<fowner | 1<<setgid | 1<<setuid)
	clear(sets[:])
	sets[0].effective, sets[0].permitted = kept, kept
	return errorOf(syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0))
}
