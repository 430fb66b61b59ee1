// Package enter is the half of the sandbox that runs in the step's own process. It carries out a list of orders that confine it,
// and then starts the step.
//
// It does so in init, and imports nothing above syscall. Go then initialises it before os and all that
// needs os, so a step does not pay for starting the rest of Sluice.
package enter

// Variable is set, alone, in the environment of a process that is to enter a sandbox.
const Variable = "SLUICE_ENTER_SANDBOX"

// The process is given these files, as far as its orders need them.
const (
	ordersDescriptor = 3 + iota
	// pathRulesDescriptor and portRulesDescriptor are Landlock rulesets.
	pathRulesDescriptor
	portRulesDescriptor
	// reportsDescriptor is a socket for the reports to Sluice.
	reportsDescriptor
)

// Order is one thing to do. Orders are carried out in the order in which they are given.
type Order struct {
	Kind Kind
	// Text is the path, or whatever else the kind names.
	Text string
	// Sources are paths outside the sandbox, or the target of a link.
	Sources []string
}

// Kind says what an order does.
type Kind byte

// These orders build the step's file system. They need a mount namespace.
const (
	// NewRoot starts an empty file system, and SealRoot finishes it and goes to the folder that it names.
	NewRoot Kind = 'A' + iota
	SealRoot
	// BindReadOnly and BindWritable show a source at a path.
	BindReadOnly
	BindWritable
	// Overlay shows layers at a path. Its sources are the upper layer, overlayfs's work folder, and the lower layers from the top down.
	Overlay
	// Hide covers a folder with an empty one that cannot be written, and Temporary with one that can.
	Hide
	Temporary
	// Processes and Terminals mount the step's own /proc and /dev/pts.
	Processes
	Terminals
	// Link makes a symbolic link.
	Link
)

// These orders confine the process, and say what it starts.
const (
	// Loopback brings up the loopback interface of a new network namespace.
	Loopback Kind = 'a' + iota
	// Listen opens a TCP port on loopback, and hands it to Sluice in a ListenerReport.
	Listen
	// NoNetwork, NoUnixSockets and NoHostSockets make Restrict refuse kinds of sockets.
	// The last refuses the kinds that a network namespace does not keep in.
	NoNetwork
	NoUnixSockets
	NoHostSockets
	// PortRules makes Restrict apply the second ruleset too.
	PortRules
	// Restrict gives up privileges, and applies Landlock and seccomp.
	Restrict
	// StartBy has the process end with TooLate if that time, in decimal seconds since 1970, has come.
	StartBy
	Argument
	Assignment
	// Become replaces the process with a program.
	Become
	// Supervise starts a program as a child, and stays as the first process of the namespace. It sends an ExitReport.
	Supervise
)

// A report is one message, which starts with one of these bytes.
const (
	// ListenerReport carries a listening socket.
	ListenerReport = 'l'
	// ExitReport goes on with the two bytes of the program's wait status, low byte first.
	// Its last byte is 1 if the program left other processes running.
	ExitReport = 'x'
)

// TooLate is the exit code of a step that was not started, because of StartBy.
const TooLate = 125

// AppendTo encodes the order: its kind, the number of its sources, and then its text and its sources, each ended by a NUL.
func (o Order) AppendTo(data []byte) []byte {
	data = append(data, byte(o.Kind), byte(len(o.Sources)))
	for _, text := range append([]string{o.Text}, o.Sources...) {
		data = append(data, text...)
		data = append(data, 0)
	}
	return data
}
