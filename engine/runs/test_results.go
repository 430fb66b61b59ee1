package runs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/expr/suggest"
)

// TestFilter chooses among a run's test results. Its zero value takes all.
type TestFilter struct {
	Status flow.TestStatus
	// Search is a text in the name, the suite or the node, in any case.
	Search string
	Limit  int
}

// TestResults lists the tests of each check's latest attempt, in a run and in the runs that it called. Those that failed come first.
func (svc *Service) TestResults(ctx context.Context, id string, filter TestFilter) ([]flow.TestResult, error) {
	statuses := filter.Status.Choices()
	if filter.Status != "" && !slices.Contains(statuses, string(filter.Status)) {
		return nil, errs.Invalidf("a test has no status %.80q; %s", filter.Status, suggest.Hint(string(filter.Status), statuses))
	}
	all, err := svc.testsOfRun(ctx, id)
	if err != nil {
		return nil, err
	}
	search := strings.ToLower(filter.Search)
	byStatus := map[flow.TestStatus][]flow.TestResult{}
	for _, test := range all {
		isFound := search == "" || strings.Contains(strings.ToLower(test.Node+" "+test.Title()), search)
		if isFound && (filter.Status == "" || test.Status == filter.Status) {
			byStatus[test.Status] = append(byStatus[test.Status], test)
		}
	}
	found := []flow.TestResult{}
	for _, status := range statuses {
		found = append(found, byStatus[flow.TestStatus(status)]...)
	}
	if filter.Limit > 0 {
		found = found[:min(len(found), filter.Limit)]
	}
	return found, nil
}

func (svc *Service) testsOfRun(ctx context.Context, id string) (all []flow.TestResult, err error) {
	state, err := svc.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	definition, err := svc.Projects.Definition(ctx, &state.Origin)
	if err != nil {
		return nil, err
	}
	for _, n := range definition.Workflow.Order {
		for _, task := range state.Node(n.ID).Tasks {
			tests, err := svc.testsOfTask(ctx, task)
			if err != nil {
				return nil, err
			}
			all = append(all, flow.TestsAt(flow.StepName(n.ID, task.Action.Label()), tests)...)
		}
	}
	return all, nil
}

// testsOfTask reads the report that a result names. A result that was reused, or carried over by a rewind, names another run's report.
// If retention has removed that run, only the failed tests that the result itself holds are left.
func (svc *Service) testsOfTask(ctx context.Context, task *flow.Task) (tests []flow.TestResult, err error) {
	if task.Child != nil {
		tests, err = svc.testsOfRun(ctx, task.Child.ID)
	} else if task.Result != nil && task.Result.TestReport != "" {
		tests, err = svc.Store.TestsOf(ctx, task.Result.TestReport)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if tests == nil && task.Result != nil {
		return task.Result.FailedTests, nil
	}
	return tests, nil
}
