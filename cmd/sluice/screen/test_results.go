package screen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sluice/engine/flow"
	"sluice/engine/runs"
)

// testLooks gives each status of a test the look of a node's status.
var testLooks = map[flow.TestStatus]string{
	flow.TestPassed: "succeeded", flow.TestFailed: "failed", flow.TestSkipped: "skipped", flow.TestFlaky: "retrying",
}

// TestResults lists a run's tests. Those that failed come last, with their messages, where they stay on the screen.
func (s *Screen) TestResults(tests []flow.TestResult, isFiltered bool) {
	if len(tests) == 0 && isFiltered {
		s.Printf("No test of the run matches.\n")
		return
	}
	if len(tests) == 0 {
		s.Printf("The run has no test results. A check has them if it names its JUnit files under report.\n")
		return
	}
	counts := map[flow.TestStatus]int{}
	rows := [][]string{s.heading("  NODE", "STATUS", "TIME", "TEST")}
	for _, test := range tests {
		counts[test.Status]++
		look := testLooks[test.Status]
		status := s.paint(looks[look].style, string(test.Status))
		rows = append(rows, []string{sign(s, look) + " " + oneLine(test.Node, 80), status, fmt.Sprintf("%.2fs", test.Seconds), testTitle(test)})
	}
	s.table("", rows)
	for _, test := range tests {
		if test.Status == flow.TestFailed && test.Message != "" {
			s.failedTest(test, -1)
		}
	}
	var sums []string
	for _, status := range flow.TestStatus("").Choices() {
		if count := counts[flow.TestStatus(status)]; count > 0 {
			sums = append(sums, fmt.Sprint(count, " ", status))
		}
	}
	s.Printf("\n%s: %s\n", Count(len(tests), "test"), strings.Join(sums, ", "))
}

// FailedTests prints the first tests that failed in a run, each with the start of its message.
func (s *Screen) FailedTests(run *runs.Run) {
	const linesEach = 8
	failed := failedTestsOf(run)
	for _, test := range failed[:min(len(failed), flow.MostFailedTests)] {
		s.failedTest(test, linesEach)
	}
}

// failedTestsOf leaves out the nodes that have passed since, or that a loop has reset.
func failedTestsOf(run *runs.Run) (failed []flow.TestResult) {
	for _, id := range run.Order {
		if n := run.Nodes[id]; n.Status == flow.NodeFailed {
			failed = slices.Concat(failed, n.FailedTests)
		}
	}
	return failed
}

// failedTest prints up to mostLines of a test's message, or with -1 all of it.
func (s *Screen) failedTest(test flow.TestResult, mostLines int) {
	s.Printf("\n%s %s failed in %s\n", sign(s, "failed"), s.paint(bold, testTitle(test)), oneLine(test.Node, 200))
	if test.Message == "" {
		return
	}
	lines := strings.Split(safe(test.Message), "\n")
	if mostLines >= 0 && len(lines) > mostLines {
		lines = append(lines[:mostLines], "…")
	}
	for _, line := range lines {
		s.Printf("%s %s\n", s.paint(faint, "  │"), ansi.Truncate(line, 500, "…"))
	}
}

func testTitle(test flow.TestResult) string { return oneLine(test.Title(), 400) }

// FlakyTests lists a project's flaky tests.
func (s *Screen) FlakyTests(tests []runs.FlakyTest) {
	if len(tests) == 0 {
		s.Printf("No test has both passed and failed on the same content.\n")
		return
	}
	rows := [][]string{s.heading("WORKFLOW", "NODE", "FAILED", "PASSED", "LAST FAILED IN", "TEST")}
	for _, test := range tests {
		rows = append(rows, []string{
			safe(test.Workflow), oneLine(test.Node, 80), strconv.Itoa(test.Failures), strconv.Itoa(test.Passes),
			test.Run, testTitle(test.TestResult),
		})
	}
	s.table("", rows)
}
