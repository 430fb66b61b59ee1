package simulate

import (
	"encoding/xml"
	"fmt"
	"strings"
)

// JUnit returns the report as JUnit XML, with a suite for each file.
func (r *Report) JUnit() ([]byte, error) {
	type failure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testCase struct {
		Name      string   `xml:"name,attr"`
		ClassName string   `xml:"classname,attr"`
		File      string   `xml:"file,attr"`
		Line      int      `xml:"line,attr"`
		Time      string   `xml:"time,attr"`
		Failure   *failure `xml:"failure"`
	}
	type suite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testCase `xml:"testcase"`
	}
	all := struct {
		XMLName  xml.Name `xml:"testsuites"`
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Suites   []*suite `xml:"testsuite"`
	}{Tests: len(r.Cases), Failures: r.Failed}
	for i, c := range r.Cases {
		if i == 0 || r.Cases[i-1].File != c.File {
			all.Suites = append(all.Suites, &suite{Name: c.File})
		}
		s, test := all.Suites[len(all.Suites)-1], testCase{c.Name, c.Workflow, c.File, c.Line, fmt.Sprintf("%.6f", c.Took.Seconds()), nil}
		if !c.Passed {
			s.Failures, test.Failure = s.Failures+1, &failure{c.Failures[0], strings.Join(c.Failures, "\n")}
		}
		s.Tests, s.Cases = s.Tests+1, append(s.Cases, test)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}
