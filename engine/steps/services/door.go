package services

import (
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"sluice/engine/proc"
	"sluice/engine/sandbox/egress"
	"sluice/engine/steps"
)

// door is the port, on the machine's loopback, of a service that has a network of its own. It is for steps in the machine's network.
// The steps of other projects are in that network too, so it looks up who has made each connection.
// A service that is itself in the machine's network has a nil door.
type door struct {
	proxy *egress.Proxy
	// reportRefusal says once in the service's log that a connection was refused.
	reportRefusal func()

	lock  sync.Mutex
	marks []proc.Mark
}

func openDoor(endpoint steps.Endpoint, log io.Writer) (*door, error) {
	listener, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", endpoint.Port))
	if err != nil {
		return nil, fmt.Errorf("opening its port: %w", err)
	}
	d := &door{}
	d.reportRefusal = sync.OnceFunc(func() {
		fmt.Fprint(log, "sluice: a connection was refused, since no process of this service's steps had it open.\n")
	})
	d.proxy = egress.New(egress.Config{Services: map[int]egress.Dialer{endpoint.Port: endpoint.Dial}, Admits: d.admits})
	d.proxy.Serve(listener)
	return d, nil
}

// admit lets the processes with a mark use the service.
func (d *door) admit(mark proc.Mark) {
	if d == nil {
		return
	}
	d.lock.Lock()
	defer d.lock.Unlock()
	d.marks = append(d.marks, mark)
}

func (d *door) admits(connection net.Conn) bool {
	d.lock.Lock()
	marks := slices.Clone(d.marks)
	d.lock.Unlock()
	from := connection.RemoteAddr().(*net.TCPAddr).AddrPort()
	to := connection.LocalAddr().(*net.TCPAddr).AddrPort()
	if proc.HoldsConnection(marks, from, to) {
		return true
	}
	d.reportRefusal()
	return false
}

func (d *door) close() { d.proxy.Close() }
