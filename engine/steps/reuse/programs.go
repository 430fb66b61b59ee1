package reuse

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sluice/engine/proc"
	"sluice/engine/workspace/files"
)

// programs sums up what a PATH leads to. A program counts by its name, size and time: reading them all would take seconds.
type programs struct {
	digest string
	// folders holds a digest of each folder that has a program.
	folders map[string]string
}

func findPrograms(search string, variables map[string]string) programs {
	found := programs{folders: map[string]string{}}
	all := sha256.New()
	var seen []string
	for _, folder := range filepath.SplitList(cmp.Or(search, proc.DefaultPath)) {
		// A relative folder lies among the step's sources. On many systems, /bin is /usr/bin.
		actual, err := filepath.EvalSymlinks(folder)
		if err != nil || !filepath.IsAbs(folder) || slices.Contains(seen, actual) {
			continue
		}
		seen = append(seen, actual)
		if digest := digestOfPrograms(actual); digest != "" {
			found.folders[folder] = digest[:16]
			all.Write([]byte(digest))
		}
	}
	for _, file := range versionChoices(variables) {
		describeProgram(all, file)
	}
	found.digest = hex.EncodeToString(all.Sum(nil))
	return found
}

// digestOfPrograms returns "" for a folder that is empty or cannot be read, in which a shell finds nothing either.
func digestOfPrograms(folder string) string {
	entries, _ := os.ReadDir(folder)
	if len(entries) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, entry := range entries {
		describeProgram(sum, folder+"/"+entry.Name())
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func describeProgram(to hash.Hash, file string) {
	info, err := os.Stat(file)
	if err != nil || info.IsDir() {
		return
	}
	to.Write(fmt.Appendln(nil, filepath.Base(file), info.Size(), info.ModTime().Unix()))
	// Nix and Guix give every file the same time, and put a digest in its path instead.
	if info.ModTime().Unix() <= 1 {
		actual, _ := filepath.EvalSymlinks(file)
		to.Write(fmt.Appendln(nil, actual))
	}
}

// versionChoices lists the files by which version managers pick a compiler. Their launchers on PATH stay the same when that changes.
func versionChoices(variables map[string]string) (choices []string) {
	within := func(variable, otherwise, pattern string) {
		folder := cmp.Or(variables[variable], filepath.Join(variables["HOME"], otherwise))
		matches, _ := filepath.Glob(filepath.Join(folder, pattern)) // A folder with a [ in its name has no matches.
		choices = append(choices, matches...)
	}
	within("RUSTUP_HOME", ".rustup", "settings.toml")
	within("RUSTUP_HOME", ".rustup", "toolchains/*/bin/rustc")
	within("PYENV_ROOT", ".pyenv", "version")
	within("RBENV_ROOT", ".rbenv", "version")
	within("VOLTA_HOME", ".volta", "tools/user/platform.json")
	within("XDG_CONFIG_HOME", ".config", "go/env")
	within("XDG_CONFIG_HOME", ".config", "mise/config.toml")
	within("HOME", "", ".tool-versions")
	return choices
}

// newerPrograms lists the programs in a folder that have been installed since a time.
func newerPrograms(folder string, since time.Time) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		actual, _ := filepath.EvalSymlinks(filepath.Join(folder, entry.Name()))
		if stamp, err := files.StampOf(actual); err == nil && stamp.Changed > since.UnixNano() {
			names = append(names, entry.Name())
		}
	}
	return names
}
