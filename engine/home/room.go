package home

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	keptFree = 256 << 20
	// The reserve is given up in this many parts, so that a step which is still filling the disk does not get all of it.
	reserveBytes, reserveParts = 16 << 20, 8
)

// IsFull reports whether an error is that of a full disk.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Room is what is left of a disk, and how much of it a long log must leave to the database and the other runs.
type Room struct{ Free, Kept int64 }

// RoomAt measures the disk that a path is on. One that cannot be measured has no end.
func RoomAt(path string) Room {
	var disk syscall.Statfs_t
	if syscall.Statfs(path, &disk) != nil || disk.Blocks == 0 {
		return Room{Free: 1 << 62}
	}
	block := int64(disk.Bsize) //nolint:unconvert // Its type differs among systems.
	return Room{int64(disk.Bavail) * block, min(keptFree, int64(disk.Blocks)*block/4)}
}

// MaintainReserve keeps a file that holds some of the disk, and gives up a part of it whenever the rest is full. It reports whether it is.
func (d Dir) MaintainReserve() (isFull bool) {
	path := d.join("reserve")
	room := RoomAt(string(d))
	held := int64(0)
	if info, err := os.Stat(path); err == nil {
		held = info.Size()
	}
	part := min(reserveBytes, room.Kept/2) / reserveParts
	// With no reserve, runs wait sooner, and that is all.
	switch isFull = room.Free < part/4; {
	case isFull && held > 0:
		_ = os.Truncate(path, max(0, held-part))
	case room.Free > room.Kept && held < part*reserveParts:
		_ = appendNoise(path, part)
	}
	return isFull
}

// Zeros would take no room on a disk that compresses.
func appendNoise(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, size)
	return errors.Join(err, file.Close())
}

// AwaitRoom gives the reserve, or a person, a moment to make some. It reports whether to try again.
func AwaitRoom(ctx context.Context) bool {
	select {
	case <-time.After(100 * time.Millisecond):
		return true
	case <-ctx.Done():
		return false
	}
}
