package engine

import (
	"context"
	"errors"

	"sluice/engine/driver"
)

func (e *Engine) patience() driver.IdlePolicy {
	switch {
	case e.config.Serving:
		return driver.UntilQuiet
	case e.config.Stay || e.config.Background == nil:
		return driver.UntilNoTimer
	default:
		return driver.UntilIdle
	}
}

// drive sets a driver to work, here or in the background.
func (e *Engine) drive(d *driver.Driver) error {
	if d.IsQueued() {
		return nil
	}
	if e.config.Detach {
		return d.HandOver(e.config.Background)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.launch(d)
	return nil
}

// launch gives a driver a goroutine. The caller holds the mutex.
func (e *Engine) launch(d *driver.Driver) {
	root := d.Root()
	e.drivers[root] = d
	delete(e.parked, root)
	delete(e.failures, root)
	if e.draining {
		d.Drain()
	}
	e.working.Go(func() {
		timerLeft, err := d.Drive(e.life, e.patience())
		parks := err == nil && timerLeft && e.config.Serving
		if err == nil && !parks {
			err = e.letGo(d, timerLeft)
		} else if err != nil && e.config.Failed != nil {
			e.config.Failed(&Stopped{root, err})
		}
		e.mutex.Lock()
		defer e.mutex.Unlock()
		if e.drivers[root] == d {
			delete(e.drivers, root)
		}
		if parks {
			e.parked[root] = d
		} else if err != nil {
			e.failures[root] = &Stopped{root, err}
		}
		close(e.rested)
		e.rested = make(chan struct{})
	})
}

// local returns this process's driver of a run, or why its last one stopped, and a signal that either has changed.
func (e *Engine) local(root string) (*driver.Driver, <-chan struct{}, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.drivers[root], e.rested, e.failures[root]
}

// holds reports whether this process has a run's lease.
func (e *Engine) holds(root string) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.drivers[root] != nil || e.parked[root] != nil
}

// wake has this process's driver of a run look for signals, and reports whether there is one.
func (e *Engine) wake(root string) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if d := e.parked[root]; d != nil {
		e.launch(d)
	} else if d := e.drivers[root]; d != nil {
		d.Wake()
	}
	return e.drivers[root] != nil
}

// attend makes sure that some process drives a run. signal is the caller's own, or 0.
func (e *Engine) attend(ctx context.Context, root string, signal int64) error {
	if e.wake(root) {
		return nil
	}
	claimed, err := driver.Claim(ctx, e.host, root)
	if errors.Is(err, driver.ErrDriven) {
		return nil
	}
	if err != nil {
		return err
	}
	d, err := claimed.Open(ctx)
	if err != nil {
		return err
	}
	// A decision whose sender was killed must not take effect under someone's later resume. A live sender sends again.
	if err := e.store.ForgetOthers(ctx, root, signal); err != nil {
		return errors.Join(err, d.Abandon())
	}
	if claimed.IsReady {
		d.ResumeInterrupted()
	}
	return e.drive(d)
}

// Adopt drives a run whose lock another process handed over, until it needs no driver or ctx ends.
func (e *Engine) Adopt(ctx context.Context, root string, descriptor uintptr) error {
	lock, err := driver.InheritLock(e.config.Home, root, descriptor)
	if err != nil {
		return err
	}
	claimed, err := driver.Inherit(ctx, e.host, root, lock)
	if err != nil {
		return err
	}
	d, err := claimed.Open(ctx)
	if err != nil {
		return err
	}
	timerLeft, err := d.Drive(ctx, driver.UntilNoTimer)
	if err != nil {
		return &Stopped{root, err}
	}
	return e.letGo(d, timerLeft)
}

func (e *Engine) letGo(d *driver.Driver, timerLeft bool) error {
	switch {
	case !timerLeft:
		return d.Release(e.life)
	case e.config.Background != nil:
		return d.HandOver(e.config.Background)
	default:
		return d.Abandon()
	}
}
