package proc

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// HoldsConnection reports whether a process with one of the marks has a TCP connection open, from one IPv4 address to another.
// Only Linux can tell. Elsewhere the answer is no.
func HoldsConnection(marks []Mark, from, to netip.AddrPort) bool {
	inode := socketInode(from, to)
	if inode == "" {
		return false
	}
	all, _ := list(func(_ int, mark Mark) bool { return slices.Contains(marks, mark) }) // What cannot be listed holds nothing.
	for _, pid := range gather(all, map[int]process{}, marks) {
		folder := fmt.Sprintf("/proc/%d/fd/", pid)
		descriptors, _ := os.ReadDir(folder) // The process may have ended.
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(folder + descriptor.Name()); target == "socket:["+inode+"]" {
				return true
			}
		}
	}
	return false
}

// socketInode returns the number of the socket at the start of a connection, or "".
// Some programs, such as Java, reach an IPv4 address through an IPv6 socket.
func socketInode(from, to netip.AddrPort) string {
	if inode := findInTable("tcp", tableAddress(from, 4)+" "+tableAddress(to, 4)); inode != "" {
		return inode
	}
	return findInTable("tcp6", tableAddress(from, 16)+" "+tableAddress(to, 16))
}

// tableAddress writes an address as the tables in /proc/net do, in 4 or 16 bytes.
func tableAddress(address netip.AddrPort, size int) string {
	whole := address.Addr().As16()
	var text strings.Builder
	for word := range slices.Chunk(whole[len(whole)-size:], 4) {
		fmt.Fprintf(&text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text.String(), address.Port())
}

func findInTable(name, addresses string) string {
	table, _ := os.ReadFile("/proc/net/" + name) // A machine may have no IPv6.
	for line := range strings.Lines(string(table)) {
		const inodeField = 9
		if !strings.Contains(line, addresses) {
			continue
		}
		if fields := strings.Fields(line); len(fields) > inodeField {
			return fields[inodeField]
		}
	}
	return ""
}
