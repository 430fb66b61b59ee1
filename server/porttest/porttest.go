// Package porttest finds ports for the programs that tests start, which cannot be handed an open socket.
package porttest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
)

// The system gives out none of these ports by itself, so no other socket takes a port before its program does.
const first, count = 10_000, 20_000

var (
	// Test binaries run side by side, so each starts somewhere else.
	offset = rand.Int64N(count)
	tried  atomic.Int64
)

// Free returns a port that is free on loopback, and that it has not returned before.
func Free(t *testing.T) int {
	t.Helper()
	for n := tried.Add(1); n <= count; n = tried.Add(1) {
		port := first + int((offset+n)%count)
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}
