package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// createYAML writes a YAML file, unless it is there under either ending.
func createYAML(file, text string) error {
	if _, err := os.Lstat(strings.TrimSuffix(file, ".yaml") + ".yml"); err == nil {
		return fs.ErrExist
	}
	if err := os.MkdirAll(filepath.Dir(file), fs.ModePerm); err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(text)
	return errors.Join(err, out.Close())
}
