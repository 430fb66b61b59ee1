package flow

import (
	"fmt"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// This file deals with shared services that have lost their data, since they stop whenever the driver leaves the run.
// Before a step uses them, the run steps that may have filled them run again. If one must not, a person is asked.
// view_refills.go works out which steps those are.

// ServiceEmpty is the rule that asks before a step uses a service which lacks what earlier steps gave it.
const ServiceEmpty = "service/empty"

// TaskID names one item of a node among all runs.
type TaskID struct {
	Run  string `json:"run"`
	Node string `json:"node"`
	Item int    `json:"item,omitempty"`
}

// Filler is a run step that has succeeded, and may have left data in the services that it shares with later steps.
type Filler struct {
	TaskID
	// Name is what people call it. Groups lists the groups that lead to it, outermost first, from the run that has this record.
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
	// WhyNotAgain says why it must not run again by itself, or is "". The fields below it are set only if it may.
	WhyNotAgain string      `json:"why_not_again,omitempty"`
	Action      Action      `json:"action,omitzero"`
	Outputs     expr.Values `json:"outputs,omitempty"`
	Sandboxed   bool        `json:"sandboxed,omitempty"`
	// Tree is the tree that it started on.
	Tree string `json:"tree,omitempty"`
}

// Refill is a filler whose data the services lack.
type Refill struct {
	Filler
	// Depth counts the groups between the step that needs the data and the run in which the filler runs again.
	Depth int
	// Scope is the run whose services lack the data.
	Scope string
	// Launch runs the filler again. It is nil if the step goes on without the data.
	Launch *Launch
}

// askAboutEmptyServices asks whether a step may go on without the data of the fillers that must not run again.
// It reports whether it asked. A run that is ending does not wait for that, so that it can still clean up.
func (m *StateMachine) askAboutEmptyServices(n *templates.Node, refills []Refill) bool {
	s := m.node(n)
	lost := slices.DeleteFunc(slices.Clone(refills), func(refill Refill) bool { return refill.Launch != nil })
	if len(lost) == 0 || s.MayLackData || m.run().Ending != nil {
		return false
	}
	const mostNamed = 5
	var causes []string
	for _, refill := range lost[:min(len(lost), mostNamed)] {
		causes = append(causes, fmt.Sprintf("%s does not run again, since %s.", refill.Name, refill.WhyNotAgain))
	}
	if len(lost) > mostNamed {
		causes = append(causes, fmt.Sprintf("Nor do %d more steps.", len(lost)-mostNamed))
	}
	const format = "The services of %s have stopped since earlier steps used them, and will start empty. %s " +
		"Approve if %[1]s does not need that data. Otherwise reject, and rewind the run to before %[3]s."
	reason := fmt.Sprintf(format, n.ID, strings.Join(causes, " "), lost[0].Name)
	delete(m.cleared, n)
	m.ask(n, Request{Kind: AskPolicy, Stage: policies.Before, Rule: ServiceEmpty, Approvers: s.Approvers, Reason: reason})
	return true
}
