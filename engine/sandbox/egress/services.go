package egress

import (
	"maps"
	"net"
	"slices"
)

// Dialer connects to one of the step's services, wherever that runs.
type Dialer func() (net.Conn, error)

// ServicePorts lists the ports at which the step finds its services.
func (p *Proxy) ServicePorts() []int { return slices.Sorted(maps.Keys(p.config.Services)) }

// forwardToService joins each connection to a port with one to a service.
func (p *Proxy) forwardToService(listener net.Listener, dial Dialer) {
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer inside.Close()
			if p.config.Admits != nil && !p.config.Admits(inside) {
				return
			}
			service, err := dial()
			if err != nil {
				return // The step's own tool reports the closed connection.
			}
			defer service.Close()
			p.join(inside, service)
		}()
	}
}
