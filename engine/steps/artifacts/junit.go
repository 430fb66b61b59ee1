package artifacts

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"sluice/engine/flow"
)

const maxReportBytes = 256 << 20

// StampReports notes when each report that exists already was written, so that an old one cannot pass a check.
func StampReports(dir string, globs []string) map[string]time.Time {
	if globs == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	stamps := map[string]time.Time{}
	names, _ := matchFiles(root, globs)
	for _, name := range names {
		if info, err := root.Stat(name); err == nil {
			stamps[name] = info.ModTime()
		}
	}
	return stamps
}

// readReports counts the tests in the reports that a check wrote. It returns an error unless they passed.
func readReports(dir string, globs []string, earlier map[string]time.Time) (*flow.Tests, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, err := matchFiles(root, globs)
	if err != nil {
		return nil, fmt.Errorf("report: %w", err)
	}
	tests := &flow.Tests{}
	fresh := 0
	for _, name := range names {
		info, err := root.Stat(name)
		if err != nil || info.ModTime().Equal(earlier[name]) {
			continue
		}
		if info.Size() > maxReportBytes {
			return nil, fmt.Errorf("report %s is larger than the limit of %d MB", name, maxReportBytes>>20)
		}
		file, err := root.Open(name)
		if err != nil {
			return nil, fmt.Errorf("report %s cannot be opened: %w", name, err)
		}
		err = CountTests(file, tests)
		_ = file.Close()
		fresh++
		if err != nil {
			return nil, fmt.Errorf("report %s is not JUnit XML: %w", name, err)
		}
	}
	switch {
	case fresh == 0:
		return tests, errors.New("no test ran: the check wrote no report")
	case tests.Failed > 0:
		return tests, fmt.Errorf("%d of %d tests failed", tests.Failed, tests.Total)
	case tests.Total == tests.Skipped:
		return tests, errors.New("no test ran")
	default:
		return tests, nil
	}
}

// plainMarkup replaces what a test's name or output can hold, and XML cannot: control characters, and references to them.
// Counting reads only tags, so it loses nothing.
var plainMarkup = runes.Map(func(r rune) rune {
	if r < ' ' && r != '\n' || r == '&' || r == '\uFFFE' || r == '\uFFFF' {
		return ' '
	}
	return r
})

// CountTests adds up the testcase elements of a JUnit report. The totals in its header are often wrong.
func CountTests(report io.Reader, tests *flow.Tests) error {
	decoder := xml.NewDecoder(transform.NewReader(report, transform.Chain(unicode.BOMOverride(transform.Nop), plainMarkup)))
	// UTF-16 has been decoded by its mark, and in the other encodings the tags are ASCII.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err //nolint:wrapcheck // The caller names the report, and the decoder gives the line.
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "testcase" {
			continue
		}
		var testCase struct {
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
			Skipped *struct {
				Type string `xml:"type,attr"`
			} `xml:"skipped"`
			// GoogleTest and CTest mark a disabled test this way alone.
			Status string `xml:"status,attr"`
		}
		if err := decoder.DecodeElement(&testCase, &start); err != nil {
			return err //nolint:wrapcheck // As above.
		}
		// Node runs a todo test and reports its failure, but does not count it as one.
		isTodo := testCase.Skipped != nil && testCase.Skipped.Type == "todo"
		tests.Total++
		switch {
		case !isTodo && (testCase.Failure != nil || testCase.Error != nil):
			tests.Failed++
		case testCase.Skipped != nil || testCase.Status == "notrun" || testCase.Status == "disabled":
			tests.Skipped++
		}
	}
}
