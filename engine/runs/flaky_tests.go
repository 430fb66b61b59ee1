package runs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
)

// Reading a report takes time, so a search for flaky tests reads only the latest ones.
const (
	mostFlakyContents  = 200
	mostOutcomesOfEach = 20
)

// FlakyTest is a test that both passed and failed on the same content. Its message and seconds are those of its latest failure.
type FlakyTest struct {
	flow.TestResult
	Workflow string `json:"workflow"`
	// Passes and Failures count its results on the contents on which it did both.
	Passes   int `json:"passes"`
	Failures int `json:"failures"`
	// Run is where it last failed.
	Run      string    `json:"run"`
	FailedAt time.Time `json:"failed_at"`
}

// FlakyTests lists the flaky tests of a project, the one that failed last first.
func (svc *Service) FlakyTests(ctx context.Context, project string) ([]FlakyTest, error) {
	reports, err := svc.Store.DisagreeingTestReports(ctx, project, mostFlakyContents)
	if err != nil {
		return nil, err
	}
	byContent := map[string][]store.TestReport{}
	for _, report := range reports {
		byContent[report.Content] = append(byContent[report.Content], report)
	}
	var found []FlakyTest
	for _, alike := range byContent {
		flaky, err := svc.flakyAmong(ctx, alike)
		if err != nil {
			return nil, err
		}
		found = append(found, flaky...)
	}
	slices.SortFunc(found, func(a, b FlakyTest) int {
		return cmp.Or(b.FailedAt.Compare(a.FailedAt), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Title(), b.Title()))
	})
	return sumUpByTest(found), nil
}

// sumUpByTest joins the entries that one test has for several contents. The first of them stands for all.
func sumUpByTest(found []FlakyTest) []FlakyTest {
	type key struct{ workflow, node, suite, name string }
	indexes := map[key]int{}
	sums := []FlakyTest{}
	for _, test := range found {
		k := key{workflow: test.Workflow, node: test.Node, suite: test.Suite, name: test.Name}
		if i, isKnown := indexes[k]; isKnown {
			sums[i].Passes += test.Passes
			sums[i].Failures += test.Failures
			continue
		}
		indexes[k] = len(sums)
		sums = append(sums, test)
	}
	return sums
}

type testName struct{ suite, name string }

// flakyAmong compares the reports of one content, which come newest first.
func (svc *Service) flakyAmong(ctx context.Context, reports []store.TestReport) (flaky []FlakyTest, err error) {
	// Reports with the same outcomes are read once, and counted as often as they occur.
	occurrences := map[string]int{}
	var distinct []store.TestReport
	for _, report := range reports {
		if occurrences[report.Outcomes] == 0 {
			distinct = append(distinct, report)
		}
		occurrences[report.Outcomes]++
	}
	passes := map[testName]int{}
	failed := map[testName]*FlakyTest{}
	for _, report := range distinct[:min(len(distinct), mostOutcomesOfEach)] {
		tests, err := svc.Store.TestsOf(ctx, report.ID)
		if err != nil {
			return nil, err
		}
		for name, test := range worstByName(tests) {
			if test.Status != flow.TestFailed {
				passes[name] += occurrences[report.Outcomes]
			}
			if test.Status == flow.TestPassed {
				continue
			}
			if failed[name] == nil {
				failed[name] = &FlakyTest{TestResult: test, Run: report.RunID, FailedAt: time.UnixMilli(report.RecordedAt).UTC()}
			}
			failed[name].Failures += occurrences[report.Outcomes]
		}
	}
	workflow, node, err := svc.pathOfReport(ctx, reports[0])
	if err != nil {
		return nil, err
	}
	for name, test := range failed {
		if passes[name] > 0 {
			test.Passes = passes[name]
			test.Status = flow.TestFlaky
			test.Workflow = workflow
			test.Node = node
			flaky = append(flaky, *test)
		}
	}
	return flaky, nil
}

// worstByName leaves out the tests that were skipped. Two tests of a report may share a name,
// so a name that both passes and fails within one report is no sign of flakiness, and counts as failed.
func worstByName(tests []flow.TestResult) map[testName]flow.TestResult {
	worst := make(map[testName]flow.TestResult, len(tests))
	for _, test := range tests {
		name := testName{suite: test.Suite, name: test.Name}
		known, isKnown := worst[name]
		isWorse := !isKnown || known.Status == flow.TestPassed || test.Status == flow.TestFailed && known.Status != flow.TestFailed
		if test.Status != flow.TestSkipped && isWorse {
			worst[name] = test
		}
	}
	return worst
}

// pathOfReport returns the workflow of a report's root run, and the path from there to its check.
func (svc *Service) pathOfReport(ctx context.Context, report store.TestReport) (workflow, node string, err error) {
	node = flow.StepName(report.Node, report.Item)
	origin, err := svc.Store.Origin(ctx, report.RunID)
	if err != nil {
		return "", "", err
	}
	for origin.Parent != nil {
		caller, err := svc.Store.Origin(ctx, origin.Parent.Run)
		if err != nil {
			return "", "", err
		}
		item := strings.TrimPrefix(strings.TrimPrefix(origin.Item, caller.Item), "/")
		node = flow.StepName(origin.Parent.Node, item) + "/" + node
		origin = caller
	}
	return origin.Workflow, node, nil
}
