package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// By default Go collects garbage whenever the heap has doubled, so a command with a small heap is collected every few megabytes.
// A fixed, higher GC percent would multiply the memory of a large run too. So the percent is set again after each collection.
const (
	defaultGCPercent = 100
	// heapHeadroom is how much more the heap may grow between two collections than it would by default.
	heapHeadroom = 16 << 20
	// smallestHeap is the size at which Go first collects by default.
	smallestHeap = 4 << 20
)

// collector holds whether this process sets the GC percent itself.
var collector struct {
	sync.Mutex
	isRelaxed bool
}

// relaxCollector makes collections rarer while the heap is small. It yields to the user's GOGC, and Go keeps to GOMEMLIMIT in any case.
func relaxCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	collector.isRelaxed = true
	setGCPercent(0)
}

// restoreCollector returns to Go's default. It is for a server or a worker, which is idle for long and should then be small.
func restoreCollector() {
	collector.Lock()
	defer collector.Unlock()
	if collector.isRelaxed {
		collector.isRelaxed = false
		debug.SetGCPercent(defaultGCPercent)
	}
}

// setGCPercent gives a heap of some size its headroom, until the next collection.
func setGCPercent(liveBytes uint64) {
	collector.Lock()
	defer collector.Unlock()
	if !collector.isRelaxed {
		return
	}
	extraPercent := 100 * heapHeadroom / max(liveBytes, smallestHeap)
	debug.SetGCPercent(defaultGCPercent + int(extraPercent))

	// Nothing refers to this object, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { setGCPercent(liveHeap()) }, struct{}{})
}

// liveHeap returns how many bytes the last collection found in use.
func liveHeap() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
