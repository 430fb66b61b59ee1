package services

import (
	"errors"
	"math/rand/v2"
	"net"
	"syscall"
)

// Services get their ports from this range. It lies below the ports that the system hands out by itself,
// so no connection or test can be given a service's port in the moment before the service listens.
const (
	firstPort = 20000
	portCount = 10000
)

// reservedPort is a TCP port that no other Sluice on this machine gives to a service.
type reservedPort struct {
	number int
	// lock is a UDP socket that stands for the port. It needs no folder that all users share, and the system frees it after a crash.
	lock net.PacketConn
}

func reservePort() (*reservedPort, error) {
	const tries = 1000
	loopback := net.IPv4(127, 0, 0, 1)
	for range tries {
		number := firstPort + rand.IntN(portCount)
		// The lock has another number, since a service may use its own for UDP too.
		lock, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback, Port: number - portCount})
		if err != nil {
			continue
		}
		if isFree(&net.TCPAddr{IP: loopback, Port: number}) {
			return &reservedPort{number: number, lock: lock}, nil
		}
		_ = lock.Close() // Nothing was sent.
	}
	return nil, errors.New("no port is free")
}

func isFree(address *net.TCPAddr) bool {
	listener, err := net.ListenTCP("tcp4", address)
	if err != nil {
		return false
	}
	// A process that is being started has a copy of every descriptor for a moment, so the listener may outlast Close.
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) { _ = syscall.Shutdown(int(descriptor), syscall.SHUT_RDWR) })
	}
	return listener.Close() == nil
}

func (p *reservedPort) release() {
	_ = p.lock.Close() // Nothing was sent.
}
