package capacity

import (
	"time"

	"sluice/engine/proc"
)

const (
	// stretchEvery is how often a slot is added or taken back.
	stretchEvery = time.Second
	// idleCores is the use of the processor below which the running steps count as idle. Scripts that poll stay below it.
	idleCores = 0.5
	// mostStretch is how many times its own size the limit can become.
	mostStretch = 4
)

// stretch is the state of a limit that grows while the running steps are idle.
type stretch struct {
	// extra counts the slots that have been added, for commands and for agents alike.
	extra      int
	isWatching bool
}

// watchForIdleness starts the goroutine that stretches the limit, if steps wait. The caller holds the mutex.
func (q *Queue) watchForIdleness() {
	if !q.limits.Stretches || q.waiting == 0 || q.stretch.isWatching {
		return
	}
	q.stretch.isWatching = true
	go func() {
		for goesOn := true; goesOn; {
			goesOn = q.adjust(proc.CoresInUse(stretchEvery) < idleCores)
		}
	}()
}

// adjust adds a slot if steps wait while the running steps are idle, and otherwise takes one back.
// It reports whether there is anything left to watch.
func (q *Queue) adjust(isIdle bool) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	extra := max(q.stretch.extra-1, 0)
	if isIdle && q.waiting > 0 {
		extra = min(q.stretch.extra+1, (mostStretch-1)*q.limits.Steps)
	}
	added := int64(extra - q.stretch.extra)
	q.free = q.free.plus(amount{commands: added, agents: added})
	q.stretch.extra = extra
	q.dispatch()
	q.stretch.isWatching = q.waiting > 0 || extra > 0
	return q.stretch.isWatching
}
