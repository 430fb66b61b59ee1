package agents

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

const maxFile = 4 << 20

// opener is os.OpenFile, or that of an os.Root.
type opener func(string, int, os.FileMode) (*os.File, error)

// openRegular opens a file that an agent may have replaced with a pipe or a device.
func openRegular(open opener, name string, flags int) (*os.File, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(errors.New("it is not a regular file"), file.Close())
	}
	return file, nil
}

func readSmall(open opener, name string, flags int) ([]byte, error) {
	file, err := openRegular(open, name, flags)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("reading it: %w", err)
	}
	if len(data) > maxFile {
		return nil, errors.New("it is too large")
	}
	return data, nil
}

// findUpwards lists the paths of a name in dir and the folders above it, as far as the top of the work tree.
func findUpwards(dir, name string) (found []string) {
	exists := func(path string) bool { _, err := os.Lstat(path); return err == nil }
	for ; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, name)) {
			found = append(found, filepath.Join(dir, name))
		}
		if exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return found
		}
	}
}

// encode returns the JSON of a value that is built from maps, slices and strings, and so always has one.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
