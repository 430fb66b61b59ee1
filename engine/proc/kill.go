package proc

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

// killAtOnce kills processes with no grace. It kills their groups, since a process cannot escape that signal by forking.
func killAtOnce(pids []int) {
	// A step has a session of its own, but is in Sluice's group for a moment as it starts.
	spared := map[int]bool{0: true, 1: true, syscall.Getpgrp(): true}
	for _, pid := range pids {
		group, err := syscall.Getpgid(pid)
		if err != nil || spared[group] {
			continue
		}
		spared[group] = true
		send([]int{-group}, syscall.SIGKILL)
	}
}

// awaitCollection waits a little for the system to collect dead processes.
// Until then they count towards the process limit, and the next step would fail to start any.
func awaitCollection(pids []int) {
	deadline := time.Now().Add(Grace)
	for _, pid := range pids {
		for syscall.Kill(pid, 0) == nil && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// ReserveThreads has Go make some threads now, which it then keeps.
// Go ends the program if it needs a thread and the system refuses one, as the system does while a step uses up the process limit.
func ReserveThreads(count int) {
	if room := roomForTasks(); room > 0 {
		count = min(count, room/4)
	}
	var allLocked, allDone sync.WaitGroup
	allLocked.Add(count)
	for range count {
		allDone.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			allLocked.Done()
			allLocked.Wait()
		})
	}
	allDone.Wait()
}
