package files

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"sluice/engine/sandbox"
)

// Stamp changes whenever its file does. It holds the time at which the file's inode changed, which no process can set.
// The stamp of a folder has only its mode.
type Stamp struct {
	Mode              fs.FileMode
	Inode             uint64
	Size              int64
	Modified, Changed int64
}

// StampOf returns the stamp of a path.
func StampOf(path string) (Stamp, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return Stamp{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	mode := fs.FileMode(stat.Mode).Perm()
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return Stamp{Mode: mode | fs.ModeDir}, nil
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	case unix.S_IFREG:
	default:
		mode |= fs.ModeIrregular
	}
	return Stamp{Mode: mode, Inode: stat.Ino, Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano()}, nil
}

// Stamps holds the stamps of some paths.
type Stamps map[string]Stamp

// Names lists the paths, each folder before what it holds.
func (s Stamps) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Scan stamps some entries under root, with all that they hold. It leaves out those that do not exist.
func Scan(root string, names []string) (Stamps, error) {
	stamps := Stamps{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		stamp, err := StampOf(filepath.Join(root, name))
		var entries []fs.DirEntry
		if err == nil && stamp.Mode.IsDir() {
			entries, err = readFolder(filepath.Join(root, name), 0)
		}
		// A step that is running may have removed it just now.
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		stamps[name] = stamp
		for _, entry := range entries {
			queue = append(queue, name+"/"+entry.Name())
		}
	}
	return stamps, nil
}

// Copy copies one entry, with its mode and its time, from under one folder to the same path under another.
// A folder is made empty. Sockets, pipes and devices are left out.
func Copy(from, to, name string, stamp Stamp) error {
	source := filepath.Join(from, name)
	target := filepath.Join(to, name)
	if stamp.Mode.IsDir() {
		if err := MakeFolder(to, name); err != nil {
			return err
		}
		return os.Chmod(target, stamp.Mode.Perm()|0o700)
	}
	if err := sandbox.RemoveAll(target); err != nil {
		return err
	}
	if stamp.Mode&fs.ModeSymlink != 0 {
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	}
	if !stamp.Mode.IsRegular() {
		return nil
	}
	if err := copyContent(source, target, stamp.Mode); err != nil {
		return err
	}
	return os.Chtimes(target, time.Time{}, time.Unix(0, stamp.Modified))
}

// Open opens a file for reading. It neither follows a link, nor waits for a pipe, that has taken the file's place.
func Open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
}

func copyContent(source, target string, mode fs.FileMode) error {
	in, err := Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// CopyAll copies stamped entries from under one folder to the same paths under another.
func CopyAll(from, to string, stamps Stamps) error {
	for _, name := range stamps.Names() {
		if _, isCopied := stamps[parentOf(name)]; !isCopied {
			if err := MakeFolder(to, parentOf(name)); err != nil {
				return err
			}
		}
		// A step that is running may have removed the file just now.
		if err := Copy(from, to, name, stamps[name]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Sum returns the SHA-256 of a file, or nil if it cannot be read.
func Sum(path string) []byte {
	file, err := Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
