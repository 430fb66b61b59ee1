package artifacts

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/engine/flow"
)

// This file reads JUnit XML. The format has no standard, so it follows what the common test runners write.

// Limits on what is kept of a check's reports. The counts take in every test.
const (
	// mostTestsKept holds for the tests that did not fail, and again for those that did.
	mostTestsKept = 200_000
	// mostMessages holds for the tests that were skipped, and again for those that failed.
	mostMessages       = 1000
	longestTestName    = 300
	longestTestMessage = 2000
)

// TestReport gathers the tests of a check's reports.
type TestReport struct {
	// Mask takes the secrets out of a text.
	Mask   func(string) string
	Counts flow.Tests
	Tests  []flow.TestResult
	// messages counts the messages that have been kept, by the status of their tests.
	messages map[flow.TestStatus]int
}

// Read adds the testcase elements of a JUnit report. The totals in its header are often wrong, so it counts for itself.
func (r *TestReport) Read(report io.Reader) error {
	decoder := xml.NewDecoder(transform.NewReader(report, transform.Chain(unicode.BOMOverride(transform.Nop), hideIllegalRunes)))
	// UTF-16 has been decoded by its mark, and in the other encodings the tags are ASCII.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	suite := ""
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err //nolint:wrapcheck // The caller names the report, and the decoder gives the line.
		}
		start, isStart := token.(xml.StartElement)
		if isStart && start.Name.Local == "testsuite" {
			suite = attribute(start, "name")
		}
		if !isStart || start.Name.Local != "testcase" {
			continue
		}
		var test testCase
		if err := decoder.DecodeElement(&test, &start); err != nil {
			return err //nolint:wrapcheck // As above.
		}
		r.add(&test, suite)
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

func (r *TestReport) add(test *testCase, suite string) {
	status, cause := test.outcome()
	r.Counts.Total++
	alike := r.Counts.Total - r.Counts.Failed
	if status == flow.TestFailed {
		r.Counts.Failed++
		alike = r.Counts.Failed
	}
	if status == flow.TestSkipped {
		r.Counts.Skipped++
	}
	if alike > mostTestsKept {
		return
	}
	result := flow.TestResult{
		Name:    r.clean(decodeText(test.Name), longestTestName),
		Suite:   r.clean(decodeText(cmp.Or(test.Class, suite)), longestTestName),
		Status:  status,
		Seconds: secondsOf(test.Time),
	}
	if cause != nil && r.messages[status] < mostMessages {
		if r.messages == nil {
			r.messages = map[flow.TestStatus]int{}
		}
		r.messages[status]++
		result.Message = r.clean(cause.text(), longestTestMessage)
	}
	r.Tests = append(r.Tests, result)
}

// clean masks a text before it cuts it, since a part of a secret could not be masked.
func (r *TestReport) clean(text string, longest int) string {
	text = strings.TrimSpace(r.Mask(withoutControls(r.Mask(text))))
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// secondsOf returns 0 for a time that makes no sense. Some versions of Maven write a comma between the thousands.
func secondsOf(text string) float64 {
	if strings.Contains(text, ".") {
		text = strings.ReplaceAll(text, ",", "")
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || seconds < 0 || math.IsNaN(seconds) || math.IsInf(seconds, 0) {
		return 0
	}
	return seconds
}

type testCase struct {
	Name  string `xml:"name,attr"`
	Class string `xml:"classname,attr"`
	Time  string `xml:"time,attr"`
	// GoogleTest and CTest mark a disabled test this way alone.
	Status string `xml:"status,attr"`

	Failures []testCause `xml:"failure"`
	Errors   []testCause `xml:"error"`
	Skipped  *testCause  `xml:"skipped"`
	// Maven and cargo-nextest write these for the failed tries of a test that passed in the end.
	FlakyFailures []testCause `xml:"flakyFailure"`
	FlakyErrors   []testCause `xml:"flakyError"`
}

// outcome returns a test's status, and the element that says why, if there is one.
func (t *testCase) outcome() (flow.TestStatus, *testCause) {
	// Node runs a todo test and reports its failure, but does not count it as one.
	isTodo := t.Skipped != nil && t.Skipped.Type == "todo"
	switch {
	case !isTodo && t.Failures != nil:
		return flow.TestFailed, &t.Failures[0]
	case !isTodo && t.Errors != nil:
		return flow.TestFailed, &t.Errors[0]
	case t.Skipped != nil || t.Status == "notrun" || t.Status == "disabled":
		return flow.TestSkipped, t.Skipped
	case t.FlakyFailures != nil:
		return flow.TestFlaky, &t.FlakyFailures[0]
	case t.FlakyErrors != nil:
		return flow.TestFlaky, &t.FlakyErrors[0]
	default:
		return flow.TestPassed, nil
	}
}

// testCause is an element that says why a test did not pass.
type testCause struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Body    string `xml:",innerxml"`
}

// text joins the message and the body. jest writes only a body, Go's tools write the message "Failed",
// and Maven's body starts with the message. pytest's body ends with the message, where the cut would take it.
func (c *testCause) text() string {
	// No secret is this long, so this cut leaves no part of one within the length that is kept.
	const longestRead = 512 << 10
	message := strings.TrimSpace(decodeText(c.Message[:min(len(c.Message), longestRead)]))
	body := strings.TrimSpace(decodeText(c.Body[:min(len(c.Body), longestRead)]))
	at := strings.Index(body, message)
	switch {
	case body == "":
		return cmp.Or(message, decodeText(c.Type))
	case message == "Failed" || at >= 0 && at < longestTestMessage/4:
		return body
	default:
		return message + "\n" + body
	}
}
