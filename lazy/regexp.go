// Package lazy defers work that would otherwise be done at the start of every command.
package lazy

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// isTestBinary avoids testing.Testing, which would link the package testing into the product.
var isTestBinary = len(os.Args) > 0 && strings.HasSuffix(os.Args[0], ".test")

// Regexp is regexp.MustCompile for a package-level variable. The function that it returns compiles the pattern at its first call.
// In a test binary the pattern is compiled at once, so that a mistake in it fails the tests even if none of them uses it.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if isTestBinary {
		compiled()
	}
	return compiled
}
