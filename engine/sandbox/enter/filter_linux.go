package enter

import (
	"runtime"
	"syscall"
	"unsafe"
)

// native returns the name that seccomp has for this processor, and the number of socket there; or zeros.
func native() (id, socket uint32) {
	switch runtime.GOARCH {
	case "amd64":
		return 0xc000003e, 41
	case "arm64":
		return 0xc00000b7, 198
	default:
		return 0, 0
	}
}

// IsSupported reports whether the filter is written for this processor.
func IsSupported() bool {
	id, _ := native()
	return id != 0
}

// refusedSockets says which kinds of sockets a step cannot open. See the orders NoNetwork, NoUnixSockets and NoHostSockets.
type refusedSockets struct{ network, unix, host bool }

// filterSockets refuses the sockets that Landlock does not cover, or that older kernels' Landlock does not.
func filterSockets(refused refusedSockets) error {
	const (
		number, architecture, family, protocol = 0, 4, 16, 32 // Offsets in what the filter is given.
		allow, refuse                          = 0x7fff0000, 0x00050000 | uint32(syscall.EACCES)
		absent                                 = 0x00050000 | uint32(syscall.ENOSYS)
		ioUringSetup, multipathTCP, x32        = 425, 262, 0x40000000
		prSetSeccomp, modeFilter               = 22, 2
	)
	var filter []syscall.SockFilter
	load := func(offset uint32) {
		filter = append(filter, syscall.SockFilter{Code: syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS, K: offset})
	}
	end := func(verdict uint32) { filter = append(filter, syscall.SockFilter{Code: syscall.BPF_RET, K: verdict}) }
	endIf := func(test uint16, value uint32, holds bool, verdict uint32) {
		jump := syscall.SockFilter{Code: syscall.BPF_JMP | test, K: value, Jt: 1}
		if holds {
			jump.Jt, jump.Jf = 0, 1
		}
		filter = append(filter, jump)
		end(verdict)
	}
	id, socket := native()
	load(architecture)
	endIf(syscall.BPF_JEQ, id, false, absent)
	load(number)
	endIf(syscall.BPF_JGE, x32, true, absent)
	endIf(syscall.BPF_JEQ, ioUringSetup, true, absent) // It can open a socket without this filter seeing it.
	endIf(syscall.BPF_JEQ, socket, false, allow)
	load(protocol)
	endIf(syscall.BPF_JEQ, multipathTCP, true, refuse)
	load(family)
	if refused.unix {
		endIf(syscall.BPF_JEQ, syscall.AF_UNIX, true, refuse)
	}
	if refused.network {
		endIf(syscall.BPF_JEQ, syscall.AF_UNIX, false, refuse)
	}
	if refused.host {
		// A virtual machine's sockets, for one, lead out of every namespace.
		for _, kept := range []uint32{syscall.AF_UNIX, syscall.AF_INET, syscall.AF_INET6} {
			endIf(syscall.BPF_JEQ, kept, true, allow)
		}
		endIf(syscall.BPF_JEQ, syscall.AF_NETLINK, false, refuse)
	}
	end(allow)
	program := syscall.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	return errorOf(syscall.RawSyscall(syscall.SYS_PRCTL, prSetSeccomp, modeFilter, uintptr(unsafe.Pointer(&program))))
}
