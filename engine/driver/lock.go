package driver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"sluice/engine/home"
	"sluice/engine/store"
)

// Errors of TryLock.
var (
	ErrDriven    = errors.New("another process is driving the run")
	ErrElsewhere = store.ErrElsewhere
)

// InheritLock returns the lock that another process handed over as an open descriptor.
func InheritLock(dir home.Dir, root string, descriptor uintptr) (*os.File, error) {
	var have, want syscall.Stat_t
	isKnown := syscall.Fstat(int(descriptor), &have) == nil && syscall.Stat(dir.DriverLock(root), &want) == nil
	if !isKnown || have.Dev != want.Dev || have.Ino != want.Ino {
		return nil, fmt.Errorf("the lock of run %s was not handed over", root)
	}
	// A step that inherited the lock would keep the run looking driven after this process died.
	syscall.CloseOnExec(int(descriptor))
	return os.NewFile(descriptor, dir.DriverLock(root)), nil
}

// TryLock takes the lock that the driver of a root run holds. The system frees it when its
// holder dies, so a dead driver is noticed at once. Closing the file frees it too.
func TryLock(dir home.Dir, root string) (*os.File, error) {
	file, err := os.OpenFile(dir.DriverLock(root), os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("run %s cannot be driven from here: %w (%s)", root, ErrElsewhere, dir)
	}
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrDriven
		}
		return nil, fmt.Errorf("locking run %s: %w", root, err)
	}
	return file, nil
}

// Unlock frees a lock at once. Were it only closed, a child that is between fork and exec would hold it a moment longer.
func Unlock(lock *os.File) error {
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) // Closing says what is wrong with the file.
	return lock.Close()
}
