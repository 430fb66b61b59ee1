package steps

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"sluice/engine/home"
)

const (
	// MaxLogBytes bounds the log of one attempt.
	MaxLogBytes = 2 << 30
	// TailBytes is how much of a log's end expressions can read.
	TailBytes = 32 << 10
	// The disk's free space is looked at each time that a log has grown by this much.
	bytesPerDiskCheck = 1 << 20
)

var errFlood = fmt.Errorf("the log passed the limit of %d GB", MaxLogBytes>>30)

// LogFile is a file that is created by the first write to it. If a write fails, the step is stopped.
type LogFile struct {
	path string
	stop func(error)
	// awaitRoom, if it is set, reports whether to go on trying on a full disk. Meanwhile the step waits, once its pipe is full.
	awaitRoom  func() bool
	hasGivenUp bool
	file       *os.File
	size       int64
	err        error
}

// Write never fails, so that a step is stopped by a signal and not by a pipe that fills.
func (l *LogFile) Write(data []byte) (int, error) {
	if len(data) == 0 || l.err != nil {
		return len(data), nil //nolint:nilerr // The error is kept for Finish.
	}
	l.err = l.appendWithinLimits(data)
	if l.err != nil {
		l.stop(l.err)
	}
	return len(data), nil
}

func (l *LogFile) appendWithinLimits(data []byte) error {
	err := l.write(data)
	for home.IsFull(err) && l.awaitRoom != nil && !l.hasGivenUp {
		l.hasGivenUp = !l.awaitRoom()
		err = l.write(data)
	}
	if err != nil {
		return fmt.Errorf("writing the log: %w", err)
	}
	before := l.size
	l.size += int64(len(data))
	if l.size > MaxLogBytes {
		return errFlood
	}
	isDiskCheckDue := l.size/bytesPerDiskCheck != before/bytesPerDiskCheck
	if isDiskCheckDue && l.isFillingDisk() {
		return fmt.Errorf("writing the log: %w, but for what is kept free for the database", syscall.ENOSPC)
	}
	return nil
}

func (l *LogFile) write(data []byte) error {
	if l.file == nil {
		file, err := os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		l.file = file
	}
	_, err := l.file.WriteAt(data, l.size)
	return err
}

// isFillingDisk tells a log that fills the disk from a modest log on a disk that something else fills.
func (l *LogFile) isFillingDisk() bool {
	room := home.RoomAt(l.path)
	return room.Free < room.Kept && l.size > max(room.Free, room.Kept/8)
}

// HasGivenUp reports whether the step was stopped while its log waited for room on the disk.
func (l *LogFile) HasGivenUp() bool { return l.hasGivenUp }

// Finish closes the file. It returns the end of the log, and the first error that writing it met.
func (l *LogFile) Finish() (string, error) {
	if l.file == nil {
		return "", l.err
	}
	tail, readErr := io.ReadAll(io.NewSectionReader(l.file, max(0, l.size-TailBytes), TailBytes))
	closeErr := l.file.Close()
	if l.err != nil {
		return Storable(string(tail)), l.err
	}
	return Storable(string(tail)), errors.Join(readErr, closeErr)
}
