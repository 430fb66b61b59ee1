package flow

import (
	"maps"
	"slices"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// AgentContext is what an agent is told beside its prompt.
type AgentContext struct {
	// Feedback says why a loop came back to it, and Failure why its last attempt failed.
	Feedback *LoopFeedback
	Failure  string
	// Dropped lists the ignored files that were dropped after its last attempt. For a Reviewer, it lists those of the other agents.
	Dropped []string
	// LastStanding is when the last step ended that has succeeded, and that no loop has taken back. Agents do not count.
	LastStanding time.Time
	// Planning is for an agent that plans.
	Planning *Planning
	// The rest is for a Reviewer: what was asked for, the change from BaseTree to Tree, and the checks.
	Briefs         []Answer
	Tasks          []string
	BaseTree, Tree string
	Checks         []CheckResult
}

// LoopFeedback is how the node that took a loop ended.
type LoopFeedback struct {
	Node        string            `json:"node"`
	Outcome     templates.Outcome `json:"outcome"`
	Reason      string            `json:"reason,omitempty"`
	Outputs     expr.Values       `json:"outputs,omitempty"`
	Log         string            `json:"log,omitempty"`
	FailedTests []TestResult      `json:"failed_tests,omitempty"`
}

// Answer is what an agent said.
type Answer struct {
	Node     string      `json:"node"`
	Outputs  expr.Values `json:"outputs"`
	Fallback bool        `json:"fallback,omitempty"`
}

// InWords says whose answer it is, and then each output that is not empty. It cuts nothing, since half a secret could not be masked.
func (a *Answer) InWords() []string {
	if a == nil {
		return nil
	}
	lines := []string{"from " + a.Node}
	if a.Fallback {
		lines[0] += "'s fallback; no agent ran"
	}
	for _, name := range slices.Sorted(maps.Keys(a.Outputs)) {
		if text := expr.Text(a.Outputs[name]); text != "" && text != "[]" {
			lines = append(lines, name+": "+text)
		}
	}
	return lines
}

func feedbackFrom(n *templates.Node, s *Node) *LoopFeedback {
	last := s.Last
	sender := &LoopFeedback{Node: n.ID, Outcome: last.Outcome, Reason: last.Reason, Outputs: last.Outputs, Log: last.Log}
	sender.FailedTests = FailedTestsOf(n.ID, s)
	// An agent's answer says it all, and its log is a transcript.
	if n.Kind == templates.KindAgent && last.Outcome == templates.Success {
		sender.Log = ""
	}
	return sender
}

// answerOf returns the answer of an agent's latest attempt, or nil.
func answerOf(n *templates.Node, s *Node) *Answer {
	if n.Kind != templates.KindAgent || len(s.Tasks) == 0 || s.Phase == Pending || s.wasPassedOver() {
		return nil
	}
	result := s.Tasks[0].Result
	if result == nil || result.Outputs == nil {
		return nil
	}
	return &Answer{Node: n.ID, Outputs: result.Outputs, Fallback: result.Fallback}
}

func openQuestions(n *templates.Node, result *Result) (questions []string) {
	list, _ := result.Outputs[templates.OpenQuestions].([]any)
	for i := 0; n.Kind == templates.KindAgent && i < len(list); i++ {
		questions = append(questions, expr.Text(list[i]))
	}
	return questions
}
