package proc

import (
	"os"
	"path/filepath"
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
