package enter

import (
	"syscall"
	"unsafe"
)

// supervise starts the step, reports how it ended, and exits once no other process is left.
//
// The step cannot be the first process of its namespace itself. That process ignores every signal for which it has no handler,
// and must reap all orphans. When it dies, the kernel kills the rest.
func supervise(program string, arguments, env []string) {
	// Go's other threads are not confined, so the step must not be able to trace this process or open its memory.
	must("closing the supervisor off", call(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0))
	removeSignalHandlers()
	must("opening the step's input", reopenNullInput())
	attributes := &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true}}
	step, err := syscall.ForkExec(program, arguments, attributes)
	must("starting "+program, err)
	// The step's pipes must close when the step closes them.
	for descriptor := range 3 {
		_ = syscall.Close(descriptor)
	}
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		if err == syscall.ECHILD {
			syscall.Exit(0)
		}
		if ended == step {
			report := []byte{ExitReport, byte(status), byte(status >> 8), 0}
			if hasChildren() {
				report[3] = 1
			}
			_, _ = syscall.Write(reportsDescriptor, report) // If Sluice is gone, this process is being killed.
		}
	}
}

// reopenNullInput replaces an input that is the machine's /dev/null. Root could change the device's mode through that descriptor.
func reopenNullInput() error {
	var info syscall.Stat_t
	if err := syscall.Fstat(0, &info); err != nil || info.Mode&syscall.S_IFMT != syscall.S_IFCHR {
		return err
	}
	null, err := syscall.Open("/dev/null", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return syscall.Dup3(null, 0, 0)
}

// hasChildren reaps the children that have ended, and reports whether any are left.
func hasChildren() bool {
	for {
		ended, err := syscall.Wait4(-1, nil, syscall.WNOHANG|syscall.WALL, nil)
		if ended <= 0 {
			return err != syscall.ECHILD
		}
	}
}

// removeSignalHandlers takes Go's handlers away. They would exit on SIGTERM, and so kill the step before it has cleaned up.
func removeSignalHandlers() {
	const lastSignal, maskSize = 31, 8
	var byDefault [4]uint64
	for signal := uintptr(1); signal <= lastSignal; signal++ {
		// This fails only for SIGKILL and SIGSTOP, which have no handler.
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&byDefault)), 0, maskSize, 0, 0)
	}
}
