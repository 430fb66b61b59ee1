package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// FindInstalled finds a program on the PATH of an environment. It passes over relative entries, which could lead into a repository.
func FindInstalled(name string, environ []string) (program string, isFound bool) {
	for _, folder := range filepath.SplitList(Variables(environ)["PATH"]) {
		if !filepath.IsAbs(folder) {
			continue
		}
		program = filepath.Join(folder, name)
		info, err := os.Stat(program)
		if err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return program, true
		}
	}
	return "", false
}

// DefaultPath is searched for programs where an environment has no PATH.
const DefaultPath = "/usr/local/bin:/usr/bin:/bin"

// LookPath finds a program on the PATH of an environment, which exec.LookPath cannot. A relative entry of PATH starts from dir.
func LookPath(program, dir string, env []string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	searchPath := DefaultPath
	for _, variable := range env {
		if value, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			searchPath = value
		}
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		candidate := filepath.Join(folder, program)
		if info, err := os.Stat(candidate); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("%.200q was not found in PATH", program)
}
