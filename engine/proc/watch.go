package proc

import (
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// This file keeps steps within their limits. It measures them and does not use control groups,
// since few machines let an ordinary user make those.

// MostProcesses is how many processes a step may have on any machine.
const MostProcesses = 4096

// Limits is what the processes of a step may use together.
type Limits struct {
	// Cores is how many cores they run on. With 0, they run on all. Only Linux keeps this limit.
	Cores int
	// Memory is in bytes. With 0, it is nine tenths of the machine's.
	Memory int64
	// Tasks counts processes and threads. With 0, it is two thirds of what the system lets Sluice start.
	Tasks int
}

// Breach is a limit that a step has gone over. Only one of its fields is set.
type Breach struct {
	Memory           int64
	Tasks, Processes int
}

// Watch holds the processes with one mark to their limits.
type Watch struct {
	mark   Mark
	limits Limits
	cores  []int
	stop   func(Breach)

	// The watchdog's mutex guards the fields below.
	isMeasured bool
	// earlierKills is how many processes the kernel had killed for lack of memory when the step was first measured.
	earlierKills int
	// killed holds the processes that were killed for going over a limit.
	killed []int
}

// usage is what the processes with one mark use.
type usage struct {
	pids  []int
	tasks int
	// memory counts a page once for each process that has it.
	memory int64
}

// watchdog measures all the steps of this process in one pass. Steps that end before its first look cost almost nothing.
var watchdog = struct {
	sync.Mutex
	watches   map[Mark]*Watch
	isRunning bool
}{watches: map[Mark]*Watch{}}

// Limit applies limits to the processes that are started with a mark, until the watch ends.
// If they go over one, stop is called and they are killed. stop must not block.
func Limit(mark Mark, limits Limits, stop func(Breach)) *Watch {
	w := &Watch{mark: mark, limits: limits, stop: stop}
	watchdog.Lock()
	defer watchdog.Unlock()
	if limits.Cores > 0 {
		w.cores = leastUsedCores(limits.Cores)
	}
	watchdog.watches[mark] = w
	if !watchdog.isRunning {
		watchdog.isRunning = true
		go patrol()
	}
	return w
}

// End ends the watch. Its stop function is not called afterwards.
func (w *Watch) End() {
	watchdog.Lock()
	delete(watchdog.watches, w.mark)
	killed := w.killed
	w.killed = nil
	watchdog.Unlock()
	awaitCollection(killed)
}

// SawMemoryRunOut reports whether the kernel has killed any process for lack of memory while the step ran.
func (w *Watch) SawMemoryRunOut() bool {
	watchdog.Lock()
	defer watchdog.Unlock()
	return w.isMeasured && killsForMemory() > w.earlierKills
}

// leastUsedCores picks the cores that the fewest other steps are held to. The caller holds the watchdog's mutex.
func leastUsedCores(count int) []int {
	users := map[int]int{}
	for _, other := range watchdog.watches {
		for _, core := range other.cores {
			users[core]++
		}
	}
	cores := slices.Clone(allowedCores())
	slices.SortStableFunc(cores, func(a, b int) int { return users[a] - users[b] })
	return cores[:min(count, len(cores))]
}

// coresOf returns the cores that a mark's processes are held to, or nil.
func coresOf(mark Mark) []int {
	watchdog.Lock()
	defer watchdog.Unlock()
	if w := watchdog.watches[mark]; w != nil {
		return w.cores
	}
	return nil
}

// patrol measures the steps until none is left.
func patrol() {
	for {
		time.Sleep(measureEvery)
		watches := currentWatches()
		if len(watches) == 0 {
			return
		}
		for mark, used := range measure(func(mark Mark) bool { return watches[mark] != nil }) {
			watches[mark].check(used)
		}
	}
}

// currentWatches returns a copy of the watches. If there are none, it notes that the patrol ends.
func currentWatches() map[Mark]*Watch {
	watchdog.Lock()
	defer watchdog.Unlock()
	watchdog.isRunning = len(watchdog.watches) > 0
	return maps.Clone(watchdog.watches)
}

func (w *Watch) check(used *usage) {
	breach := w.limits.breachedBy(used)
	isBreached := breach != Breach{}
	watchdog.Lock()
	isCurrent := watchdog.watches[w.mark] == w
	if isCurrent && isBreached {
		w.stop(breach)
		w.killed = append(w.killed, used.pids...)
	}
	if !w.isMeasured {
		w.isMeasured = true
		w.earlierKills = killsForMemory()
	}
	watchdog.Unlock()
	if isCurrent && isBreached {
		killAtOnce(used.pids)
	}
}

func (l Limits) breachedBy(used *usage) Breach {
	if l.Tasks == 0 {
		l.Tasks = roomForTasks() * 2 / 3
	}
	if l.Memory == 0 {
		l.Memory = MachineMemory() / 10 * 9
	}
	switch {
	case len(used.pids) > MostProcesses:
		return Breach{Processes: MostProcesses}
	case l.Tasks > 0 && used.tasks > l.Tasks:
		return Breach{Tasks: l.Tasks}
	// The exact figure takes longer to get, and is never the larger one.
	case l.Memory > 0 && used.memory > l.Memory && exactMemory(used) > l.Memory:
		return Breach{Memory: l.Memory}
	default:
		return Breach{}
	}
}

// CoresInUse waits for a time, and returns how many cores this process and its descendants have kept busy meanwhile.
func CoresInUse(during time.Duration) float64 {
	before := ownTree()
	time.Sleep(during)
	var spent time.Duration
	var alwaysRunnable int
	for _, p := range before {
		spent -= p.cpu
	}
	for pid, p := range ownTree() {
		spent += p.cpu
		if pid != os.Getpid() && p.isRunnable && before[pid].isRunnable {
			alwaysRunnable++
		}
	}
	// On a machine that others overload, a busy process gets little time, but always wants more.
	return max(spent.Seconds()/during.Seconds(), float64(alwaysRunnable))
}

// ownTree returns this process and its descendants.
func ownTree() map[int]process {
	all, _ := list(func(int, Mark) bool { return true }) // Without a list, the steps count as idle.
	addTimes(all)
	tree := map[int]process{os.Getpid(): all[os.Getpid()]}
	gather(all, tree, nil)
	return tree
}
