package artifacts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/store"
	"sluice/templates"
)

// This file finds the reports that a check wrote, and records their tests.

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

// collectTests fails a check unless its reports say that it passed, and stores their tests. Only a failure to store them is an error.
func collectTests(ctx context.Context, a *steps.Attempt, dir string, result *flow.Result, earlier map[string]time.Time) error {
	report := &TestReport{Mask: a.Masker.Text}
	fresh, problem := readReports(dir, a.Node.Report, earlier, report)
	if problem != nil {
		steps.Fail(result, problem)
		return nil
	}
	result.Tests = &report.Counts
	for _, test := range report.Tests {
		if test.Status == flow.TestFailed && len(result.FailedTests) < flow.MostFailedTests {
			result.FailedTests = append(result.FailedTests, test)
		}
	}
	switch counts := report.Counts; {
	case fresh == 0:
		steps.Fail(result, errors.New("no test ran: the check wrote no report"))
	case counts.Failed > 0 && result.Outcome == templates.Failure:
		result.Reason += "; " + failuresInWords(counts, result.FailedTests)
	case counts.Failed > 0:
		steps.Fail(result, errors.New(failuresInWords(counts, result.FailedTests)))
	case counts.Total == counts.Skipped:
		steps.Fail(result, errors.New("no test ran"))
	}
	if len(report.Tests) == 0 {
		return nil
	}
	result.TestReport = strings.ToLower(rand.Text())
	// A check that has run into its time limit still leaves its tests.
	return a.Store.SaveTestReport(context.WithoutCancel(ctx), a.Lease, store.TestReport{
		ID:         result.TestReport,
		RunID:      a.Origin.ID,
		Project:    a.Origin.Project,
		Node:       a.Node.ID,
		Item:       steps.Storable(a.Action.Label()),
		RecordedAt: time.Now().UnixMilli(),
		Content:    contentOf(a),
	}, report.Tests)
}

// contentOf sums up all that Sluice gave an attempt. Two attempts with the same content should have the same results.
func contentOf(a *steps.Attempt) string {
	origin := a.Origin
	step := []any{origin.File, origin.Item, a.Node.ID, a.Action.Label()}
	// A step with sources sees no other file, so its runs on different trees can be compared.
	if a.SourcesKey != "" {
		return steps.Digest([]any{step, a.SourcesKey})
	}
	// The artifacts that it consumes follow from the files, and few builds give the same bytes twice.
	action := a.Action
	action.Consumes = nil
	return steps.Digest([]any{step, a.Tree, origin.Version.Digest, a.Node.Command().Script, origin.Inputs, action, a.Resolved.Used()})
}

// failuresInWords counts the failed tests, and names the first of them.
func failuresInWords(counts flow.Tests, failed []flow.TestResult) string {
	const mostNamed = 3
	var names []string
	for _, test := range failed[:min(len(failed), mostNamed)] {
		names = append(names, fmt.Sprintf("%.100s", test.Name))
	}
	words := fmt.Sprintf("%d of %d tests failed: %s", counts.Failed, counts.Total, strings.Join(names, ", "))
	if counts.Failed > mostNamed {
		words += fmt.Sprintf(" and %d more", counts.Failed-mostNamed)
	}
	return strings.TrimRight(words, ":, ") // A test need not have a name.
}

// readReports reads the reports that a check wrote, and returns how many there are.
func readReports(dir string, globs []string, earlier map[string]time.Time, into *TestReport) (fresh int, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	names, err := matchFiles(root, globs)
	if err != nil {
		return 0, fmt.Errorf("report: %w", err)
	}
	for _, name := range names {
		info, err := root.Stat(name)
		if err != nil || info.ModTime().Equal(earlier[name]) {
			continue
		}
		if info.Size() > maxReportBytes {
			return 0, fmt.Errorf("report %s is larger than the limit of %d MB", name, maxReportBytes>>20)
		}
		file, err := root.Open(name)
		if err != nil {
			return 0, fmt.Errorf("report %s cannot be opened: %w", name, err)
		}
		err = into.Read(file)
		_ = file.Close()
		if err != nil {
			return 0, fmt.Errorf("report %s is not JUnit XML: %w", name, err)
		}
		fresh++
	}
	return fresh, nil
}
