package flow

// TestStatus is how one test ended.
type TestStatus string

// The statuses of a test. A test that both failed and passed is flaky.
const (
	TestPassed  TestStatus = "passed"
	TestFailed  TestStatus = "failed"
	TestSkipped TestStatus = "skipped"
	TestFlaky   TestStatus = "flaky"
)

// Choices lists every status, the most pressing first.
func (TestStatus) Choices() []string { return []string{"failed", "flaky", "skipped", "passed"} }

// TestResult is one test in a check's reports.
type TestResult struct {
	Name string `json:"name"`
	// Suite is the test's class, package or file.
	Suite string `json:"suite,omitempty"`
	// Node is the path of the check, such as call/node[item]. In the result of the check's own attempt, it is "".
	Node   string     `json:"node"`
	Status TestStatus `json:"status"`
	// Message says why the test failed or was skipped. It is masked, and may be cut short.
	Message string  `json:"message"`
	Seconds float64 `json:"seconds"`
}

// Title returns the test's name, with its suite.
func (t TestResult) Title() string {
	if t.Suite == "" || t.Suite == t.Name {
		return t.Name
	}
	return t.Name + " (" + t.Suite + ")"
}

// MostFailedTests is how many failed tests a result names. Results are part of the event log, and the store has all the tests.
const MostFailedTests = 10

// FailedTestsOf returns the first tests that failed in a node's latest attempts, each with its path from the node's run.
func FailedTestsOf(id string, s *Node) (failed []TestResult) {
	for _, task := range s.Tasks {
		if task.Result == nil {
			continue
		}
		failed = append(failed, TestsAt(StepName(id, task.Action.Label()), task.Result.FailedTests)...)
		if len(failed) >= MostFailedTests {
			return failed[:MostFailedTests]
		}
	}
	return failed
}

// TestsAt returns a copy of some tests with a step's name in front of their paths.
func TestsAt(step string, tests []TestResult) (moved []TestResult) {
	for _, test := range tests {
		if test.Node == "" {
			test.Node = step
		} else {
			test.Node = step + "/" + test.Node
		}
		moved = append(moved, test)
	}
	return moved
}

// failedTests returns the first tests that failed in the nodes that fail the run.
func (m *StateMachine) failedTests() (failed []TestResult) {
	for _, n := range m.Workflow.Order {
		if m.failsTheRun(n) {
			failed = append(failed, FailedTestsOf(n.ID, m.node(n))...)
		}
	}
	return failed[:min(len(failed), MostFailedTests)]
}
