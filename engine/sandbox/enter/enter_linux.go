package enter

import (
	"syscall"
	"unsafe"
)

// These have one number on every architecture, and package syscall lacks them.
const (
	sysOpenTree             = 428
	sysMoveMount            = 429
	sysOpenat2              = 437
	sysMountSetattr         = 442
	sysLandlockAddRule      = 445
	sysLandlockRestrictSelf = 446
	prSetNoNewPrivs         = 38
)

func init() {
	if _, wanted := syscall.Getenv(Variable); !wanted {
		return
	}
	for descriptor := ordersDescriptor; descriptor <= reportsDescriptor; descriptor++ {
		syscall.CloseOnExec(descriptor)
	}
	var e entry
	for _, order := range readOrders() {
		if order.Kind < Loopback {
			must("setting up "+order.Text+" in the sandbox", e.root.carryOut(order))
		} else {
			e.carryOut(order)
		}
	}
	syscall.Exit(0) // With no program, it was only asked whether all this works.
}

// entry is what the orders so far have said.
type entry struct {
	root           newRoot
	refused        refusedSockets
	hasPortRules   bool
	arguments, env []string
}

func (e *entry) carryOut(order Order) {
	switch order.Kind { //nolint:exhaustive // The other kinds are newRoot's.
	case Loopback:
		must("bringing up the sandbox's loopback", raiseLoopback())
	case Listen:
		must("opening port "+order.Text+" in the sandbox", listen(int(numberOf(order.Text))))
	case NoNetwork:
		e.refused.network = true
	case NoUnixSockets:
		e.refused.unix = true
	case NoHostSockets:
		e.refused.host = true
	case PortRules:
		e.hasPortRules = true
	case Restrict:
		e.restrict()
	case StartBy:
		if hasCome(numberOf(order.Text)) {
			syscall.Exit(TooLate)
		}
	case Argument:
		e.arguments = append(e.arguments, order.Text)
	case Assignment:
		e.env = append(e.env, order.Text)
	case Become:
		must("starting "+order.Text, syscall.Exec(order.Text, e.arguments, e.env))
	case Supervise:
		supervise(order.Text, e.arguments, e.env)
	}
}

// restrict confines the calling thread, which is the one that starts the step. Go keeps init on one thread.
func (e *entry) restrict() {
	must("giving up privileges", call(syscall.SYS_PRCTL, prSetNoNewPrivs, 1))
	must("giving up capabilities", dropCapabilities())
	must("entering the sandbox", call(sysLandlockRestrictSelf, pathRulesDescriptor, 0))
	if e.hasPortRules {
		must("closing a port", call(sysLandlockRestrictSelf, portRulesDescriptor, 0))
	}
	must("closing sockets off", filterSockets(e.refused))
}

func hasCome(seconds int64) bool {
	var now syscall.Timeval
	must("reading the clock", syscall.Gettimeofday(&now))
	passed, _ := now.Unix()
	return passed >= seconds
}

func numberOf(digits string) (number int64) {
	for _, digit := range digits {
		number = 10*number + int64(digit-'0')
	}
	return number
}

func digitsOf(number int) string {
	last := string(rune('0' + number%10))
	if number < 10 {
		return last
	}
	return digitsOf(number/10) + last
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

func readOrders() (orders []Order) {
	var info syscall.Stat_t
	must("reading the sandbox's orders", syscall.Fstat(ordersDescriptor, &info))
	data := make([]byte, info.Size)
	_, err := syscall.Pread(ordersDescriptor, data, 0)
	must("reading the sandbox's orders", err)
	nextText := func() string {
		end := 0
		for data[end] != 0 {
			end++
		}
		text := string(data[:end])
		data = data[end+1:]
		return text
	}
	for len(data) > 0 {
		order := Order{Kind: Kind(data[0])}
		sources := data[1]
		data = data[2:]
		order.Text = nextText()
		for range sources {
			order.Sources = append(order.Sources, nextText())
		}
		orders = append(orders, order)
	}
	return orders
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
	// Any other user has capabilities only for building the sandbox.
	if syscall.Geteuid() != 0 {
		kept = 0
	}
	clear(sets[:])
	sets[0].effective, sets[0].permitted = kept, kept
	return errorOf(syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0))
}
