package artifacts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sluice/engine/flow"
	"sluice/engine/steps/artifacts"
)

func read(text string) (*artifacts.TestReport, error) {
	report := &artifacts.TestReport{Mask: strings.NewReplacer("a&secret", "***").Replace}
	return report, report.Read(strings.NewReader(text))
}

func count(text string, counts *flow.Tests) error {
	report, err := read(text)
	*counts = report.Counts
	return err
}

func TestWhatIsKeptOfATest(t *testing.T) {
	padding := strings.Repeat("x", 1995)
	for testCase, want := range map[string]flow.TestResult{
		// As gotestsum, Maven, pytest, jest and cargo-nextest shape them.
		`<testcase classname="" name="TestMain" time="0.5"><failure message="Failed">a.go:3: got 1&#xA;&#x9;want &lt;2&gt;</failure></testcase>`: {Name: "TestMain", Suite: "suite", Status: "failed", Message: "a.go:3: got 1\n\twant <2>", Seconds: 0.5},
		`<testcase classname="a.B" name="c" time="1,200.5"><error message="boom"><![CDATA[Error: boom &lt; <b>]]></error></testcase>`:            {Name: "c", Suite: "a.B", Status: "failed", Message: "Error: boom &lt; <b>", Seconds: 1200.5},
		`<testcase name="t[&lt;a&gt;]"><failure message="assert 1">` + padding + `E assert 1</failure></testcase>`:                               {Name: "t[<a>]", Suite: "suite", Status: "failed", Message: "assert 1\n" + padding[:1991] + "…"},
		"<testcase name='a > b' time='NaN'><failure>\x1b[31mred\x1b[0m\x00 &#27;[1mbold</failure></testcase>":                                    {Name: "a > b", Suite: "suite", Status: "failed", Message: "red bold"},
		`<testcase name="t"><flakyFailure message="late"><stackTrace>late at 3</stackTrace></flakyFailure></testcase>`:                           {Name: "t", Suite: "suite", Status: "flaky", Message: "late at 3"},
		`<testcase name="t"><skipped message="no network"/></testcase>`:                                                                          {Name: "t", Suite: "suite", Status: "skipped", Message: "no network"},
		// A secret is masked however it is written, and before the cut.
		`<testcase name="a&amp;secret"><failure>` + padding + `a&#38;secret</failure></testcase>`: {Name: "***", Suite: "suite", Status: "failed", Message: padding + "***"},
		"<testcase name='t'><failure>a&amp;\x1b[1msecret</failure></testcase>":                    {Name: "t", Suite: "suite", Status: "failed", Message: "***"},
	} {
		report, err := read(`<testsuite name="suite">` + testCase + "</testsuite>")
		if err != nil || len(report.Tests) != 1 || report.Tests[0] != want {
			t.Errorf("%.200q: got %+v, %v; want %+v", testCase, report.Tests, err, want)
		}
	}
}

func TestReportsInEveryEncoding(t *testing.T) {
	report := func(encoding, name string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?><testsuites tests="99"><testsuite><testsuite><testcase name="` + name + `"/>
			<testcase><error/></testcase><testcase><skipped/></testcase><testcase><flakyFailure/></testcase></testsuite></testsuite></testsuites>`
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(report("UTF-16", "é"))
	for _, text := range []string{report("UTF-8", "é"), "\uFEFF" + report("utf-8", "é"), report("ISO-8859-1", "\xe9"), wide} {
		var got flow.Tests
		if err := count(text, &got); err != nil || got != (flow.Tests{Total: 4, Failed: 1, Skipped: 1}) {
			t.Errorf("%.50q: got %+v, %v", text, got, err)
		}
	}
}

// The samples are other projects' files, so they are kept beside the repository and not in it.
func TestReportsOfRealTools(t *testing.T) {
	const samples = "../../../../shared/samples/junit"
	expected, err := os.ReadFile(filepath.Join(samples, "expected.tsv"))
	if err != nil {
		t.Skipf("SKIPPED: there are no samples in %s", samples)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(expected)), "\n")[1:] {
		var name string
		var got, want flow.Tests
		var errored int
		if _, err := fmt.Sscan(row, &name, &want.Total, &want.Failed, &errored, &want.Skipped); err != nil {
			t.Fatal(err)
		}
		want.Failed += errored
		text, err := os.ReadFile(filepath.Join(samples, name))
		if err == nil {
			err = count(string(text), &got)
		}
		report, _ := read(string(text))
		for _, test := range report.Tests {
			if test.Name == "" || test.Status == flow.TestFailed && test.Message == "" {
				t.Errorf("%s: a test lacks its name or its message: %+v", name, test)
			}
		}
		if err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}

// The cases are shaped like those of node --test --test-reporter=junit, which exits with 0 for them.
func TestReportsOfNodesTestRunner(t *testing.T) {
	for testCase, want := range map[string]flow.Tests{
		`<testcase failure="1 == 2"><skipped type="todo" message="true"/><failure>1 == 2</failure></testcase>`: {Total: 1, Skipped: 1},
		`<testcase><skipped type="skipped"/><failure/></testcase>`:                                             {Total: 1, Failed: 1},
		"<testcase name=\"\x1b[31mred\x1b[0m \x00 \xff \uffff\"/>":                                             {Total: 1},
		"<testcase name=\"&#x1B;[31m a & b\"><failure>\x1b[31m&#27;</failure></testcase>":                      {Total: 1, Failed: 1},
	} {
		var got flow.Tests
		report := `<?xml version="1.0" encoding="utf-8"?><testsuites>` + testCase + "</testsuites>"
		if err := count(report, &got); err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", testCase, got, err, want)
		}
	}
}
