package projects

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identityOf names a folder in a way that a move keeps, and a copy does not. It returns "" if the file system cannot tell.
func identityOf(folder string) string {
	var info unix.Stat_t
	if unix.Stat(folder, &info) != nil || info.Btim.Sec <= 0 {
		return ""
	}
	return fmt.Sprintf("%d %d.%09d", info.Ino, info.Btim.Sec, info.Btim.Nsec)
}
