// Package toolchains installs the toolchains that workflows ask for, by running mise.
//
// Each tool and version has a folder of its own, which is all that mise knows of: its home, its settings and its data.
// So mise reads nothing of a repository or of the user's own mise. Beside the folder, a record says what was installed.
// A later step reads only that record, and does not start mise.
package toolchains

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/home"
	"sluice/engine/sandbox"
)

// Request is a toolchain as a workflow asks for it. The version may be only the start of one, such as 1.25.
type Request struct{ Name, Version string }

// String writes the request as mise takes it.
func (r Request) String() string { return r.Name + "@" + r.Version }

// Toolchain is an installed toolchain.
type Toolchain struct {
	// Version is exact.
	Version string `json:"version"`
	// Dir holds all of its files.
	Dir string `json:"dir"`
	// Path lists the folders of its programs.
	Path []string `json:"path"`
	// Variables holds what else its programs need, as NAME=value.
	Variables []string `json:"variables,omitempty"`
}

// Store is the folder that holds the toolchains of one project.
type Store string

func (s Store) dirOf(request Request) string {
	// Two names can have the same last part.
	sum := sha256.Sum256([]byte(request.String()))
	return filepath.Join(string(s), fmt.Sprintf("%s-%s-%.4x", filepath.Base(request.Name), request.Version, sum))
}

func (s Store) recordOf(request Request) string { return s.dirOf(request) + ".json" }

// Find returns a toolchain that is installed already.
func (s Store) Find(request Request) (toolchain Toolchain, isInstalled bool) {
	record, err := os.ReadFile(s.recordOf(request))
	if err != nil {
		return Toolchain{}, false
	}
	if err := json.Unmarshal(record, &toolchain); err != nil {
		return Toolchain{}, false
	}
	// If its programs have been deleted or moved, PATH would lead on to the machine's own.
	return toolchain, toolchain.Dir == s.dirOf(request) && slices.ContainsFunc(toolchain.Path, hasFiles)
}

func hasFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // A folder that cannot be read has none to offer.
	return len(entries) > 0
}

// Runner runs the installer in a folder, which is the only one that the installer has to write.
type Runner func(ctx context.Context, command Command) error

// Command is one call of the installer.
type Command struct {
	Dir  string
	Args []string
	// Env is the whole environment.
	Env    []string
	Stdout io.Writer
}

const lockRetry = 50 * time.Millisecond

// Install installs a toolchain, unless another step or process has done so meanwhile.
func (s Store) Install(ctx context.Context, installer Mise, request Request) (Toolchain, error) {
	if err := os.MkdirAll(string(s), home.Private); err != nil {
		return Toolchain{}, err
	}
	dir := s.dirOf(request)
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return Toolchain{}, fmt.Errorf("waiting for another installation: %w", err)
	}
	defer lock.Close()
	if toolchain, isInstalled := s.Find(request); isInstalled {
		return toolchain, nil
	}
	// An installation that was cut off has left no record, and starts again from nothing.
	if err := s.remove(request); err != nil {
		return Toolchain{}, err
	}
	if err := os.Mkdir(dir, home.Private); err != nil {
		return Toolchain{}, err
	}
	toolchain, err := installer.install(ctx, dir, request)
	if err != nil {
		_ = s.remove(request) // The next attempt removes what is left.
		return Toolchain{}, err
	}
	record, err := json.Marshal(toolchain)
	if err != nil {
		return Toolchain{}, fmt.Errorf("recording the installation: %w", err)
	}
	return toolchain, home.WriteOnce(s.recordOf(request), record)
}

func (s Store) remove(request Request) error {
	recordErr := os.RemoveAll(s.recordOf(request))
	filesErr := sandbox.RemoveAll(s.dirOf(request))
	return errors.Join(recordErr, filesErr)
}
