package weakening

import (
	"cmp"
	"regexp"
	"strings"

	"sluice/lazy"
)

// suite is what one file says about tests.
type suite struct {
	tests []test
	// switchesOff counts what turns off many tests at once, such as describe.skip or it.only.
	switchesOff       int
	skipsOutsideTests int
}

type test struct {
	name string
	// body holds the lines that do something, up to an early return.
	body  []line
	skips int
}

func (t test) runs() bool { return len(t.body) > 0 }

func (t test) assertions() (texts []string) {
	for _, l := range t.body {
		if assertion().MatchString(l.code) {
			texts = append(texts, l.text)
		}
	}
	return texts
}

func readSuite(file string, content []byte) (s suite) {
	language := languageOf(file)
	if language.tokens == nil {
		return s
	}
	lines := language.lines(string(content))
	for _, l := range lines {
		s.switchesOff += matches(language.switchesOff, l.code)
		s.skipsOutsideTests += matches(language.skips, l.code)
	}
	for i := 0; i < len(lines); i++ {
		if !language.starts.MatchString(lines[i].code) {
			continue
		}
		t, last := language.readTest(lines, i)
		s.tests = append(s.tests, t)
		s.skipsOutsideTests -= t.skips
		i = last
	}
	// A script with no test functions is one test.
	if len(s.tests) == 0 && language.isScript && len(lines) > 0 {
		s.tests = []test{{name: file, body: effective(lines)}}
	}
	return s
}

func matches(pattern *regexp.Regexp, code string) int {
	if pattern == nil {
		return 0
	}
	return len(pattern.FindAllStringIndex(code, -1))
}

var (
	quotedName     = lazy.Regexp("\"([^\"]*)\"|'([^']*)'|`([^`]*)`")
	macroArguments = lazy.Regexp(`^[A-Z_]+\s*\((.*)\)`)
	functionName   = lazy.Regexp(`([A-Za-z_]\w*)\(`)
	// The annotations of Python, Java, Rust, PHP and C#.
	annotations = lazy.Regexp(`^(?:(?:@[\w.]+(?:\(.*\))?|#?\[.*\])\s*)+`)
	opensBody   = lazy.Regexp(`\{|=>|:\s|\bdo\b`)
)

// readTest reads the test that starts at a line, and returns the index of its last line.
func (l language) readTest(lines []line, start int) (t test, last int) {
	first, declaration := start, start
	for first > 0 && lines[first-1].isAnnotation() {
		first--
	}
	for declaration+1 < len(lines) && lines[declaration].isAnnotation() {
		declaration++
	}
	head := lines[declaration]
	last = declaration
	for last+1 < len(lines) && lines[last+1].continues(head) {
		last++
	}
	for _, each := range lines[first : last+1] {
		t.skips += matches(l.skips, each.code)
	}
	t.name = nameOf(head)
	body := lines[declaration+1 : last+1]
	if len(body) == 0 {
		body = inlineBody(head)
	}
	t.body = effective(body)
	// A skipped test does nothing, unless it only skips under a condition.
	for _, each := range lines[first : declaration+1] {
		if matches(l.skips, each.code) > 0 && !conditionalSkip().MatchString(each.code) {
			t.body = nil
		}
	}
	if len(t.body) > 0 && matches(l.skips, t.body[0].code) > 0 && !conditionalSkip().MatchString(t.body[0].code) {
		t.body = nil
	}
	return t, last
}

// nameOf returns a test's description if it has one, and otherwise its function's name or its macro's arguments.
func nameOf(declaration line) string {
	start := len(annotations().FindString(declaration.code))
	end := len(declaration.code)
	if brace := strings.Index(declaration.code[start:], "{"); brace >= 0 {
		end = start + brace
	}
	signature := declaration.text[start:end]
	for _, pattern := range []*regexp.Regexp{quotedName(), macroArguments(), functionName()} {
		if match := pattern.FindStringSubmatch(signature); match != nil {
			return cmp.Or(match[1:]...)
		}
	}
	return strings.TrimSpace(signature)
}

// inlineBody returns what follows the opening of a test that is written on one line.
func inlineBody(declaration line) []line {
	opening := opensBody().FindStringIndex(declaration.code)
	if opening == nil {
		return nil
	}
	// A line's text and code are of the same length.
	return []line{{text: strings.TrimSpace(declaration.text[opening[1]:]), code: strings.TrimSpace(declaration.code[opening[1]:])}}
}

// effective leaves out the lines that do nothing, and all that follows a return at the body's own depth.
func effective(body []line) (kept []line) {
	depth := -1
	for _, l := range body {
		if depth < 0 && !strings.HasPrefix(l.code, "{") {
			depth = l.indent
		}
		if l.indent == depth && earlyReturn().MatchString(l.code) {
			break
		}
		if !idle().MatchString(l.code) {
			kept = append(kept, line{text: l.text, code: l.code})
		}
	}
	return kept
}
