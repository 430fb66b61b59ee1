package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sluice/engine/sandbox/enter"
)

// Confine has a command enter the sandbox as it starts. The caller closes its ExtraFiles once it has.
// With startBy, the process itself gives up if that time has come, however long its parent was held up. A nil Sandbox does only that.
//
// In namespaces, the command becomes the step's supervisor, and the caller must wait through the Supervisor. Otherwise that is nil.
// ports are opened on the loopback of a network namespace, and their listeners come from [Supervisor.Wait].
func (b *Sandbox) Confine(cmd *exec.Cmd, startBy time.Time, ports ...int) (*Supervisor, error) {
	hasNamespaces := b != nil && b.hasNamespaces
	var orders []enter.Order
	if hasNamespaces {
		mounts, err := b.mounts()
		if err != nil {
			return nil, err
		}
		orders = append(b.networkOrders(ports), mounts...)
	}
	if b != nil {
		orders = append(orders, b.restrictions()...)
	}
	file, err := ordersFile(append(orders, startOrders(cmd, startBy, hasNamespaces)...))
	if err != nil {
		return nil, err
	}
	redirect(cmd, file)
	if b == nil {
		return nil, nil
	}
	if err := b.addRulesets(cmd); err != nil {
		return nil, fmt.Errorf("making the sandbox: %w", err)
	}
	if !hasNamespaces {
		return nil, nil
	}
	cmd.SysProcAttr = newNamespaces(b.HasOwnNetwork())
	return newSupervisor(cmd)
}

func (b *Sandbox) networkOrders(ports []int) []enter.Order {
	if !b.HasOwnNetwork() {
		return nil
	}
	orders := []enter.Order{{Kind: enter.Loopback}}
	for _, port := range ports {
		orders = append(orders, enter.Order{Kind: enter.Listen, Text: strconv.Itoa(port)})
	}
	return orders
}

func (b *Sandbox) restrictions() (orders []enter.Order) {
	switch {
	case b.HasOwnNetwork():
		orders = append(orders, enter.Order{Kind: enter.NoHostSockets})
	case b.policy.Network == NoNetwork:
		orders = append(orders, enter.Order{Kind: enter.NoNetwork})
	}
	// Namespaces hide the machine's socket files. Sockets with abstract names take a network namespace, or Landlock's scopes.
	hidesSockets := b.HasOwnNetwork() || b.hasNamespaces && abi() >= abiScopes
	if abi() < abiUnixSockets && !hidesSockets {
		orders = append(orders, enter.Order{Kind: enter.NoUnixSockets})
	}
	if b.closesPort() {
		orders = append(orders, enter.Order{Kind: enter.PortRules})
	}
	return append(orders, enter.Order{Kind: enter.Restrict})
}

func (b *Sandbox) closesPort() bool {
	return b.policy.ClosedPort != 0 && b.policy.Network != NoNetwork && !b.HasOwnNetwork()
}

func startOrders(cmd *exec.Cmd, startBy time.Time, isSupervised bool) (orders []enter.Order) {
	for _, argument := range cmd.Args {
		orders = append(orders, enter.Order{Kind: enter.Argument, Text: argument})
	}
	for _, variable := range cmd.Environ() {
		orders = append(orders, enter.Order{Kind: enter.Assignment, Text: variable})
	}
	if !startBy.IsZero() {
		orders = append(orders, enter.Order{Kind: enter.StartBy, Text: strconv.FormatInt(startBy.Unix(), 10)})
	}
	if isSupervised {
		return append(orders, enter.Order{Kind: enter.Supervise, Text: cmd.Path})
	}
	return append(orders, enter.Order{Kind: enter.Become, Text: cmd.Path})
}

// addRulesets gives the command the two rulesets. The second may be nil.
func (b *Sandbox) addRulesets(cmd *exec.Cmd) error {
	paths, err := b.pathRules()
	if err != nil {
		return err
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, paths)
	var ports *os.File
	if b.closesPort() {
		ports, err = portRules(b.policy.ClosedPort)
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, ports)
	return err
}

// redirect has a command start Sluice's own binary, which finds its orders in the first of the files.
func redirect(cmd *exec.Cmd, files ...*os.File) {
	cmd.Path = "/proc/self/exe"
	cmd.Args = []string{"sluice"}
	// The step's own variables could have the loader run code before the sandbox is entered.
	cmd.Env = []string{enter.Variable + "=", "GOMAXPROCS=1"}
	cmd.ExtraFiles = files
}

func ordersFile(orders []enter.Order) (*os.File, error) {
	var data []byte
	for _, order := range orders {
		if strings.ContainsRune(order.Text, 0) {
			return nil, errors.New("an argument or a variable holds a NUL")
		}
		data = order.AppendTo(data)
	}
	descriptor, err := unix.MemfdCreate("orders", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(descriptor), "orders")
	if _, err := file.Write(data); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func newNamespaces(withNetwork bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC,
		UidMappings: userMap(),
		GidMappings: groupMap(),
		// Root may change its groups, as it can outside, unless it is itself in a namespace that forbids that.
		GidMappingsEnableSetgroups: os.Geteuid() == 0 && maySetGroups(),
		// The first three build the sandbox. Overlayfs uses the others to copy files to its upper layer.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN,
		},
	}
	if withNetwork {
		attributes.Cloneflags |= syscall.CLONE_NEWNET
	}
	return attributes
}

var (
	userMap      = sync.OnceValue(func() []syscall.SysProcIDMap { return identityMap("/proc/self/uid_map", os.Geteuid()) })
	groupMap     = sync.OnceValue(func() []syscall.SysProcIDMap { return identityMap("/proc/self/gid_map", os.Getegid()) })
	maySetGroups = sync.OnceValue(func() bool {
		setting, _ := os.ReadFile("/proc/self/setgroups") // If it cannot be read, the answer is no.
		return strings.HasPrefix(string(setting), "allow")
	})
)

// identityMap keeps ids as they are outside. Root keeps all that Sluice's own namespace has. Any other user can map only their own.
func identityMap(file string, own int) (ranges []syscall.SysProcIDMap) {
	text, err := os.ReadFile(file)
	if err != nil || os.Geteuid() != 0 {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}

func newSupervisor(cmd *exec.Cmd) (*Supervisor, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("making the sandbox's socket: %w", err)
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, os.NewFile(uintptr(pair[1]), "reports"))
	file := os.NewFile(uintptr(pair[0]), "reports")
	defer file.Close()
	reports, err := net.FileConn(file)
	if err != nil {
		return nil, fmt.Errorf("making the sandbox's socket: %w", err)
	}
	return &Supervisor{cmd: cmd, reports: reports.(*net.UnixConn)}, nil
}
