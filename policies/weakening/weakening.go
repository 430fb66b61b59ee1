// Package weakening finds the edits that make a test suite check less: a test that is removed, skipped, emptied or stripped of
// its assertions. It reads lines and indentation, not syntax, so it catches shortcuts and not disguises.
package weakening

import (
	"bytes"
	"fmt"
	"path"
	"slices"
)

// Edit is one file before and after a change. A file that does not exist has no content.
type Edit struct {
	Path          string
	Before, After []byte
	// IsTestFile is set for a file whose path says that it belongs to the tests.
	IsTestFile bool
}

// Concerns reports whether an edit to a file can weaken tests.
func Concerns(file string, isTestFile bool) bool {
	return isTestFile || languageOf(file).hasInlineTests || runnerSettings().MatchString(path.Base(file))
}

// Find returns the paths of the edits that weaken tests. It takes a whole change, since tests and assertions move between files.
func Find(edits []Edit) (weakened []string) {
	before, after := make([]suite, len(edits)), make([]suite, len(edits))
	gains := gains{names: map[string]int{}, assertions: map[string]int{}}
	for i, edit := range edits {
		before[i], after[i] = readSuite(edit.Path, edit.Before), readSuite(edit.Path, edit.After)
		gains.count(before[i], -1)
		gains.count(after[i], +1)
	}
	for i, edit := range edits {
		if isEmptied(edit) || excludesMore(edit) || gains.weakens(before[i], after[i]) {
			weakened = append(weakened, edit.Path)
		}
	}
	return weakened
}

// isEmptied holds for a file of any kind. A Python package's __init__.py is often empty.
func isEmptied(edit Edit) bool {
	isBlank := func(content []byte) bool { return len(bytes.TrimSpace(content)) == 0 }
	return edit.IsTestFile && path.Base(edit.Path) != "__init__.py" && !isBlank(edit.Before) && isBlank(edit.After)
}

// excludesMore reports whether a test runner's settings have gained a way to leave tests out.
func excludesMore(edit Edit) bool {
	if !runnerSettings().MatchString(path.Base(edit.Path)) {
		return false
	}
	return len(exclusion().FindAll(edit.After, -1)) > len(exclusion().FindAll(edit.Before, -1))
}

// gains says how many more times the whole change has each test's name, and each assertion, than it had before.
type gains struct{ names, assertions map[string]int }

func (g gains) count(s suite, step int) {
	for _, t := range s.tests {
		if t.runs() {
			g.names[t.name] += step
		}
		for _, assertion := range t.assertions() {
			g.assertions[assertion] += step
		}
	}
}

func (g gains) weakens(before, after suite) bool {
	if len(before.tests) == 0 {
		return false
	}
	lost, added := 0, 0
	// Tests can share a name, so those that have not changed are set aside before the others are paired by it.
	changed := without(before.tests, after.tests)
	unmatched := map[string][]test{}
	for _, t := range without(after.tests, before.tests) {
		unmatched[t.name] = append(unmatched[t.name], t)
	}
	for _, old := range changed {
		if namesakes := unmatched[old.name]; len(namesakes) > 0 {
			if g.weakensTest(old, namesakes[0]) {
				return true
			}
			unmatched[old.name] = namesakes[1:]
		} else if old.runs() && g.names[old.name] < 0 {
			lost++
		}
	}
	hasNewTests := false
	for _, tests := range unmatched {
		for _, t := range tests {
			hasNewTests = true
			if t.runs() {
				added++
			}
		}
	}
	// A test that is gone has been renamed, if a new one stands in its place.
	return lost > added ||
		after.switchesOff > before.switchesOff ||
		// A helper that skips can only be for the old tests, if there are no new ones.
		after.skipsOutsideTests > before.skipsOutsideTests && !hasNewTests
}

// without returns the tests that have no exact copy among others.
func without(tests, others []test) (rest []test) {
	copies := map[string]int{}
	for _, other := range others {
		copies[fmt.Sprint(other)]++
	}
	for _, t := range tests {
		if whole := fmt.Sprint(t); copies[whole] > 0 {
			copies[whole]--
		} else {
			rest = append(rest, t)
		}
	}
	return rest
}

func (g gains) weakensTest(before, after test) bool {
	if after.skips > before.skips || before.runs() && !after.runs() {
		return true
	}
	// A test that has a new line may check the same in another way, as through a helper.
	oldLines := map[string]bool{}
	for _, line := range before.body {
		oldLines[line.text] = true
	}
	if slices.ContainsFunc(after.body, func(l line) bool { return !oldLines[l.text] }) {
		return false
	}
	isGone := func(assertion string) bool { return g.assertions[assertion] < 0 }
	return len(after.assertions()) < len(before.assertions()) && slices.ContainsFunc(before.assertions(), isGone)
}
