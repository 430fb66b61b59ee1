package server

import (
	"net/netip"
	"sync"
	"time"
)

// MaxFailedAttempts is how often one client may fail to sign in within a minute.
const MaxFailedAttempts = 10

// throttle limits each client's failed attempts. It forgets them all each minute, which also bounds its size.
type throttle struct {
	mutex  sync.Mutex
	since  time.Time
	failed map[netip.Prefix]int
}

// spend counts an attempt, and reports whether it is within the limit.
func (t *throttle) spend(client netip.Addr) bool { return t.add(client, 1) <= MaxFailedAttempts }

// refund takes back the count of an attempt that succeeded.
func (t *throttle) refund(client netip.Addr) { t.add(client, -1) }

// add changes a client's count, and returns the new count.
func (t *throttle) add(client netip.Addr, count int) int {
	// One IPv6 client has a whole network of addresses.
	network, _ := client.Prefix(min(client.BitLen(), 64))
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.failed == nil || time.Since(t.since) > time.Minute {
		t.since = time.Now()
		t.failed = map[netip.Prefix]int{}
	}
	t.failed[network] = max(0, t.failed[network]+count)
	return t.failed[network]
}
