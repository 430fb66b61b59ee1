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

func TestReportsInEveryEncoding(t *testing.T) {
	report := func(encoding, name string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?><testsuites tests="99"><testsuite><testsuite><testcase name="` + name + `"/>
			<testcase><error/></testcase><testcase><skipped/></testcase><testcase><flakyFailure/></testcase></testsuite></testsuite></testsuites>`
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(report("UTF-16", "é"))
	for _, text := range []string{report("UTF-8", "é"), "\uFEFF" + report("utf-8", "é"), report("ISO-8859-1", "\xe9"), wide} {
		var got flow.Tests
		if err := artifacts.CountTests(strings.NewReader(text), &got); err != nil || got != (flow.Tests{Total: 4, Failed: 1, Skipped: 1}) {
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
			err = artifacts.CountTests(strings.NewReader(string(text)), &got)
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
		if err := artifacts.CountTests(strings.NewReader(report), &got); err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", testCase, got, err, want)
		}
	}
}
