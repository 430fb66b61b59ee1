package flow

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// AgentContext is what an agent is told beside its prompt.
type AgentContext struct {
	// Feedback says why a loop came back to it, and Failure why its last attempt failed.
	Feedback *LoopFeedback
	Failure  string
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
	Node    string            `json:"node"`
	Outcome templates.Outcome `json:"outcome"`
	Reason  string            `json:"reason,omitempty"`
	Outputs expr.Values       `json:"outputs,omitempty"`
	Log     string            `json:"log,omitempty"`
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

func hasDuty(n *templates.Node, duty templates.Duty) bool {
	return n.Role != nil && n.Role.BasedOn == duty
}

func senderOf(n *templates.Node, last *Result) *LoopFeedback {
	sender := &LoopFeedback{n.ID, last.Outcome, last.Reason, last.Outputs, last.Log}
	// An agent's answer says it all, and its log is a transcript.
	if n.Kind == templates.KindAgent && last.Outcome == templates.Success {
		sender.Log = ""
	}
	return sender
}

// answerOf returns the answer of an agent's latest attempt, or nil.
func answerOf(n *templates.Node, s *Node) *Answer {
	if n.Kind != templates.KindAgent || len(s.Tasks) == 0 || s.Tasks[0].Result == nil || s.Tasks[0].Result.Outputs == nil || s.Phase == Pending || s.Ended == NodeSkipped || s.Ended == NodeNotReached {
		return nil
	}
	return &Answer{n.ID, s.Tasks[0].Result.Outputs, s.Tasks[0].Result.Fallback}
}

func openQuestions(n *templates.Node, result *Result) (questions []string) {
	list, _ := result.Outputs[templates.OpenQuestions].([]any)
	for i := 0; n.Kind == templates.KindAgent && i < len(list); i++ {
		questions = append(questions, expr.Text(list[i]))
	}
	return questions
}

func (m *StateMachine) briefing(n *templates.Node, task *Task) *AgentContext {
	if !n.IsAgent() {
		return nil
	}
	briefing := &AgentContext{Feedback: m.node(n).Feedback}
	if last := task.Result; last != nil && last.FailureClass != FailureQuota && last.FailureClass != FailureBudget {
		briefing.Failure = last.Reason
	}
	if n.Composes() {
		briefing.Feedback, briefing.Planning = nil, m.planning(n)
	}
	if !hasDuty(n, templates.Reviewer) {
		return briefing
	}
	briefing.BaseTree = m.run().BaseTree
	briefing.Tree = m.tree()
	briefing.Checks = m.allProofs()
	for _, run := range append(slices.Clip(m.world.Callers), m) {
		for _, other := range run.Workflow.Order {
			s := run.node(other)
			if answer := answerOf(other, s); answer != nil && hasDuty(other, templates.Steward) {
				briefing.Briefs = append(briefing.Briefs, *answer)
			} else if answer != nil && hasDuty(other, templates.Builder) {
				briefing.Tasks = append(briefing.Tasks, s.Tasks[0].Action.Prompt)
			}
		}
	}
	return briefing
}

// NoProgress is the rule that stops a loop whose last round changed nothing.
const NoProgress = "loop/no-progress"

// Durations, clock times, addresses and the names of scratch folders differ between two runs of one failure.
var incidental = regexp.MustCompile(`\d[\d.]* ?(ms|µs|ns|s|seconds)\b|\d\d:\d\d:\d\d[\d.,]*|0x[0-9a-f]+|\d+\.scratch\S*|\(run [0-9a-f]+\)|duration_ms:? [\d.]+`)

// roundDigest sums up the files and how a node ended. It is "" unless the loop has an agent who is to change the files, and no person in it has spoken.
func (m *StateMachine) roundDigest(n *templates.Node, transition int) string {
	last := m.node(n).Last
	if !m.Workflow.HasAgent || m.tree() == "" || last.Outcome == templates.Rejected || n.Kind == templates.KindApproval {
		return ""
	}
	builds := func(step *templates.Node) bool {
		return (step.IsWritingAgent() || step.Called != nil && step.Called.HasAgent) && slices.Contains(templates.Following(step), n)
	}
	if !slices.ContainsFunc(templates.Following(n.Transitions[transition].Targets...), builds) {
		return ""
	}
	how := []any{m.tree(), transition, last.Outcome}
	// An agent never words the same objection twice alike.
	if n.Kind != templates.KindAgent {
		how = append(how, last.Outputs, incidental.ReplaceAllString(last.Reason+"\n"+last.Log, ""))
	}
	sum := sha256.Sum256(canonical(how))
	return hex.EncodeToString(sum[:8])
}

func (m *StateMachine) isStalled(n *templates.Node, transition int) bool {
	return m.run().Ending == nil && m.node(n).LastRound != "" && m.node(n).LastRound == m.roundDigest(n, transition)
}
