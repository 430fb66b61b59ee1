package home

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

// CallbacksKey is the key from which the addresses of callbacks are made.
func (d Dir) CallbacksKey() string { return d.join("callbacks.key") }

func (d Dir) serverLock() string { return d.join("server.lock") }

// MarkServed tells other processes that a server runs on this state, until the result is closed or this process dies.
func (d Dir) MarkServed() (io.Closer, error) {
	file, err := os.OpenFile(d.serverLock(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
	}
	return file, nil
}

// IsServed reports whether a server is running on this state.
func (d Dir) IsServed() bool {
	file, err := os.Open(d.serverLock())
	if err != nil {
		return false
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return true
	}
	// A child that is between fork and exec would hold the lock past the close.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	return false
}
