package cache

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sluice/templates"
)

// tally holds one archive to its limits.
type tally struct{ files, bytes int64 }

func (t *tally) add(header *tar.Header) error {
	t.files++
	t.bytes += header.Size
	if t.files > MaxFiles || t.bytes > MaxBytes {
		return fmt.Errorf("it is larger than the limit of %d GB, or of %d files", MaxBytes>>30, MaxFiles)
	}
	return nil
}

// checkLink lets a link climb only at its start, through real folders. A later .. could follow another link, and end up anywhere.
func checkLink(name, target string) error {
	rest := strings.TrimPrefix(target, "./")
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	climbsLater := rest != ".." && slices.Contains(strings.Split(rest, "/"), "..")
	if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) || climbsLater {
		return fmt.Errorf("the link %s may lead out of the workspace", name)
	}
	return nil
}

// checkFolders refuses a path that lies beyond a link, where its files would have other names.
func checkFolders(root *os.Root, name string) error {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is not a plain folder", dir)
		}
	}
	return nil
}

type packer struct {
	*tar.Writer
	tally
	Private
	root *os.Root
}

func (p *packer) packAll(name string) error {
	if err := checkFolders(p.root, name); err != nil {
		return err
	}
	info, err := p.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return p.pack(name, info)
	}
	return fs.WalkDir(p.root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			info, err = entry.Info()
		}
		if err != nil {
			return err
		}
		return p.pack(name, info)
	})
}

// pack leaves out sockets, pipes and devices.
func (p *packer) pack(name string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch mode := info.Mode(); {
	case mode.Type() == fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case mode.Type() == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = p.root.Readlink(name); err == nil {
			err = checkLink(name, header.Linkname)
		}
	case mode.IsRegular():
		header.Typeflag = tar.TypeReg
		header.Size = info.Size()
	default:
		return nil
	}
	if names := name + " " + header.Linkname; p.Masker.Text(names) != names {
		return fmt.Errorf("%s has a secret in its name", name)
	}
	if templates.MatchesAny(p.Globs, name) {
		return fmt.Errorf("%s is one of the project's files to copy", name)
	}
	if err != nil {
		return err
	}
	if err := p.add(header); err != nil {
		return err
	}
	if err := p.WriteHeader(header); err != nil {
		return fmt.Errorf("writing the archive: %w", err)
	}
	if header.Size == 0 {
		return nil
	}
	file, err := p.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	masked := p.Masker.Writer(io.Discard)
	if _, err := io.CopyN(io.MultiWriter(p, masked), file, header.Size); err != nil {
		return fmt.Errorf("archiving %s: %w", name, err)
	}
	err = masked.Flush()
	if masked.Found > 0 {
		return fmt.Errorf("%s holds a secret", name)
	}
	return err
}

// unpack makes only new entries, each one of the paths or in a folder that it made itself.
func unpack(archive *tar.Reader, root *os.Root, paths []string) error {
	var size tally
	made := map[string]bool{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the archive: %w", err)
		}
		switch name := header.Name; {
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		case slices.Contains(paths, name):
			if err = checkFolders(root, name); err == nil {
				err = root.MkdirAll(path.Dir(name), fs.ModePerm)
			}
		case name != path.Clean(name) || !made[path.Dir(name)]:
			err = fmt.Errorf("%.200q is not within its paths", name)
		}
		if err != nil {
			return err
		}
		if err := size.add(header); err != nil {
			return err
		}
		if err := unpackEntry(root, header, archive); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeDir {
			made[header.Name] = true
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := header.Name
	mode := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(name, mode|0o700)
	case tar.TypeSymlink:
		if err := checkLink(name, header.Linkname); err != nil {
			return err
		}
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return root.Chtimes(name, header.ModTime, header.ModTime)
	default:
		return fmt.Errorf("%.200q is no file, folder or link", name)
	}
}
