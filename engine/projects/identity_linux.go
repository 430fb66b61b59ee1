package projects

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identityOf names a folder in a way that a move keeps, and a copy does not. It returns "" if the file system cannot tell.
// The inode is not enough, since the next folder to be made often gets the inode of one that was just deleted.
func identityOf(folder string) string {
	const wanted = unix.STATX_INO | unix.STATX_BTIME
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, folder, 0, wanted, &info) != nil || info.Mask&wanted != wanted || info.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprintf("%d %d.%09d", info.Ino, info.Btime.Sec, info.Btime.Nsec)
}
