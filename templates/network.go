package templates

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"sluice/lazy"
	"sluice/templates/yamldoc"
)

// Network is what a sandboxed step may reach beside its model and the package registries: more hosts, everything, or nothing at all.
type Network struct {
	Hosts            Names
	IsOpen, IsClosed bool
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (n *Network) DecodeYAML(f *yamldoc.File, name string, at *yamldoc.Node) {
	if isOpen, isSwitch := yamldoc.ParseBool(at.Text); isSwitch {
		n.IsOpen = isOpen
		n.IsClosed = !isOpen
		return
	}
	f.Decode(name, at, &n.Hosts)
	checkHosts(f, at)
}

// Network returns what the node's sandbox says about the network.
func (n *Node) Network() Network {
	if n == nil || n.Sandbox == nil || n.Sandbox.Network == nil {
		return Network{}
	}
	return *n.Sandbox.Network
}

// IsLimited reports whether an allow-list applies.
func (n Network) IsLimited() bool { return !n.IsOpen && !n.IsClosed }

func checkHosts(f *yamldoc.File, list *yamldoc.Node) {
	for _, at := range list.Each() {
		if _, err := ParseHost(at.Text); err != nil && at.Kind == yamldoc.Scalar {
			f.Report(at, err.Error(), "write example.com, *.example.com or example.com:8443, with no scheme or path")
		}
	}
}

// Host is an entry of an allow-list.
type Host struct {
	// Name is a name in lower case, or an IP address. If it starts with "*.", it stands for every name below the rest.
	Name string
	// Port is 0 for the ports of HTTP and HTTPS.
	Port int
}

var validHost = lazy.Regexp(`^(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)

// ParseHost reads name, *.name or name:port.
func ParseHost(text string) (Host, error) {
	const longestName = 253
	host := Host{Name: text}
	if name, digits, err := net.SplitHostPort(text); err == nil {
		port, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || port == 0 {
			return Host{}, fmt.Errorf("%.80q is not a host, or has no valid port", text)
		}
		host = Host{Name: name, Port: int(port)}
	}
	if address, err := netip.ParseAddr(strings.Trim(host.Name, "[]")); err == nil && address.Zone() == "" {
		host.Name = address.Unmap().String()
		return host, nil
	}
	host.Name = strings.TrimSuffix(strings.ToLower(host.Name), ".")
	if len(host.Name) > longestName || !validHost().MatchString(host.Name) {
		return Host{}, fmt.Errorf("%.80q is not a host", text)
	}
	return host, nil
}

// IsWildcard reports whether the entry stands for many names.
func (h Host) IsWildcard() bool { return strings.HasPrefix(h.Name, "*.") }

// Covers reports whether the entry allows a host, which has a name and a port.
func (h Host) Covers(other Host) bool {
	coversName := h.Name == other.Name || h.IsWildcard() && strings.HasSuffix(other.Name, h.Name[1:])
	return coversName && (h.Port == other.Port || h.Port == 0 && other.hasWebPort())
}

func (h Host) hasWebPort() bool { return h.Port == 80 || h.Port == 443 }

// String returns the shortest entry that covers the host.
func (h Host) String() string {
	if h.Port == 0 || h.hasWebPort() {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// NetworkLine returns the YAML with which a project file allows some hosts.
func NetworkLine(hosts []string) string {
	written := slices.Clone(hosts)
	for i, host := range written {
		if strings.ContainsAny(host, "[*") || strings.Contains(host, "::") {
			written[i] = strconv.Quote(host)
		}
	}
	return "network: [" + strings.Join(written, ", ") + "]"
}

// SandboxLine returns the YAML with which a node allows some hosts.
func SandboxLine(hosts []string) string { return "sandbox: {" + NetworkLine(hosts) + "}" }
