package home

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice/lazy"
)

// Pools returns the folder that holds the workspaces of all projects, by its real path. CreatePools makes it.
func (d Dir) Pools() string {
	link := d.join("pools")
	if pools, err := filepath.EvalSymlinks(link); err == nil {
		return pools
	}
	if removed, err := os.Readlink(link); err == nil && filepath.IsAbs(removed) {
		return removed
	}
	return link
}

// CreatePools makes the folder of workspaces, if it is missing. That is "pools" in the state directory, or what a link there leads to.
// Some tools hide all that lies under a folder whose name starts with a dot, so it is a link if the state lies under one.
func (d Dir) CreatePools() error {
	link := d.join("pools")
	state, err := filepath.EvalSymlinks(string(d))
	if err != nil {
		return err
	}
	if _, err := os.Lstat(link); err != nil && isHidden(state) {
		if err := linkToVisibleFolder(link); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return os.MkdirAll(d.Pools(), Private)
}

func isHidden(path string) bool { return strings.Contains(path, "/.") }

func linkToVisibleFolder(link string) error {
	if user, err := os.UserHomeDir(); err == nil && !isHidden(user) {
		pools := filepath.Join(user, "sluice-workspaces")
		if err := os.Mkdir(pools, Private); err == nil || errors.Is(err, fs.ErrExist) {
			return os.Symlink(pools, link)
		}
	}
	pools, err := os.MkdirTemp("/var/tmp", "sluice-workspaces-")
	if err != nil {
		return fmt.Errorf("making a folder for workspaces: %w", err)
	}
	return os.Symlink(pools, link)
}

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9_]+`)

// ShortName returns a project's name as the folders of its workspaces have it.
func ShortName(project string) string {
	name := strings.TrimSuffix(filepath.Base(project), ".git")
	name = strings.Trim(unsafeInName().ReplaceAllString(name, "-"), "-")
	return fmt.Sprintf("%.20s", cmp.Or(name, "project"))
}

// Pool holds the workspaces of one project. Several state directories can share a folder of pools.
func (d Dir) Pool(project string) string {
	state, _ := filepath.EvalSymlinks(string(d)) // A state directory that is missing has no pool.
	return filepath.Join(d.Pools(), fmt.Sprintf("%s-%.4x", ShortName(project), sha256.Sum256([]byte(state+"\x00"+project))))
}
