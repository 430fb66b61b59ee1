package sources

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"sluice/engine/workspace/files"
)

// DigestOfMade sums up an entry that setup made in a workspace, with all that it holds.
// Reading a node_modules takes seconds, so the digest is noted in a file, and stands until a file's stamp changes.
func DigestOfMade(workspace, name, note string) (string, error) {
	stamps, err := scanMade(workspace, []string{name})
	if err != nil {
		return "", err
	}
	names := stamps.Names()
	stamped := sha256.New()
	for _, name := range names {
		stamped.Write(fmt.Appendln(nil, name, stamps[name]))
	}
	state := hex.EncodeToString(stamped.Sum(nil))
	noted, _ := os.ReadFile(note) // Without a note, the files are read.
	if digest, isCurrent := strings.CutPrefix(string(noted), state); isCurrent && len(digest) == len(state) {
		return digest, nil
	}
	content := sha256.New()
	for _, name := range names {
		if !isInstallersRecord(name, stamps[name]) {
			fmt.Fprintf(content, "%q %v %q\n", name, stamps[name].Mode&(fs.ModeType|0o100), contentOf(workspace, name, stamps[name]))
		}
	}
	digest := hex.EncodeToString(content.Sum(nil))
	return digest, os.WriteFile(note, []byte(state+digest), 0o600)
}

// isInstallersRecord picks the hidden files at the top of a node_modules. pnpm writes the time of each install there.
func isInstallersRecord(name string, stamp files.Stamp) bool {
	return stamp.Mode.IsRegular() && path.Base(path.Dir(name)) == "node_modules" && strings.HasPrefix(path.Base(name), ".")
}

// contentOf leaves out the workspace's own path wherever a copy would have its folder's, so that workspaces agree.
func contentOf(workspace, name string, stamp files.Stamp) []byte {
	file := filepath.Join(workspace, name)
	switch {
	case stamp.Mode&fs.ModeSymlink != 0:
		target, _ := os.Readlink(file) // A step may have removed it just now.
		return []byte(strings.TrimPrefix(target, workspace))
	case isRelocated(stamp):
		text, _ := readRegular(file)
		sum := sha256.Sum256(bytes.ReplaceAll(text, []byte(workspace), nil))
		return sum[:]
	case stamp.Mode.IsRegular():
		return files.Sum(file)
	default:
		return nil
	}
}
