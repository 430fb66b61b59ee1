package flow

import (
	"maps"
	"slices"

	"sluice/expr"
	"sluice/policies"
)

// PolicyDecided records a verdict with the facts that it saw.
type PolicyDecided struct {
	Stage policies.Stage `json:"stage"`
	policies.Verdict
	Facts *policies.Facts `json:"facts"`
	// Approvers holds, for an ask, the people of each rule that names some.
	Approvers [][]string `json:"approvers,omitempty"`
	// Answer is the approval that had answered the ask already.
	Answer *Grant `json:"answer,omitempty"`
}

func (p PolicyDecided) apply(_ *State, n *Node, _ *Event) {
	if p.Stage == policies.Before {
		n.Approvers = p.Approvers
	} else if p.Effect == policies.Allow {
		n.Unreviewed = ""
	}
	if p.Answer != nil && (n.Grant == nil || n.Grant.Request != p.Answer.Request) {
		n.Grant = p.Answer
	}
}

// ReviewStarted says that the step's change is being worked out for the after-rules.
type ReviewStarted struct{}

func (ReviewStarted) apply(_ *State, n *Node, _ *Event) {
	n.Phase = Inspecting
	n.Changed = true
	n.Unreviewed = n.Before
}

// RestoreStarted says that the files are going back to the tree from before the step.
type RestoreStarted struct {
	Tree string `json:"tree"`
}

func (RestoreStarted) apply(_ *State, n *Node, _ *Event) { n.Phase = Restoring }

// RestoreEnded says that the files are back.
type RestoreEnded struct{}

func (RestoreEnded) apply(_ *State, n *Node, _ *Event) {
	n.Unreviewed = ""
	// If the visit was not aborted, the files were restored so that an interrupted step can run again.
	if n.Abort == nil {
		n.Phase = Active
	}
}

// RequestOpened puts a question to people.
type RequestOpened struct {
	Request Request `json:"request"`
}

func (p RequestOpened) apply(_ *State, n *Node, _ *Event) {
	n.Request = &p.Request
	switch {
	case p.Request.Kind == AskApproval:
		n.Acting, n.Until = true, p.Request.ExpiresAt
	case p.Request.Stage == policies.After:
		n.Phase = Reviewing
	}
}

// RequestAnswered records one person's decision.
type RequestAnswered struct {
	Request string   `json:"request"`
	Choice  Choice   `json:"choice"`
	Comment string   `json:"comment,omitempty"`
	Digest  string   `json:"digest"`
	Groups  []string `json:"groups,omitempty"`
	// Outputs holds the values that were approved. Digest covers them too.
	Outputs expr.Values `json:"outputs,omitempty"`
}

func (p RequestAnswered) apply(_ *State, n *Node, e *Event) {
	earlier := n.Request
	request := *earlier
	n.Request = &request
	if p.Choice == Approve {
		request.Approvals = append(slices.Clip(request.Approvals), e.Actor)
		request.Outputs = p.Outputs
	}
	if p.Choice == Approve && p.Groups != nil {
		request.Groups = map[string][]string{e.Actor: p.Groups}
		maps.Copy(request.Groups, earlier.Groups)
	}
	if p.Comment != "" {
		request.Comment = p.Comment
	}
	if p.Choice == Retry && request.Kind == AskApproval {
		last := Result{}
		if n.Last != nil {
			last = *n.Last
		}
		last.Comment = p.Comment
		n.Last = &last
	}
}

// RequestClosed ends a request, or voids one that was approved.
type RequestClosed struct {
	Request string       `json:"request"`
	State   RequestState `json:"state"`
	Grant   *Grant       `json:"grant,omitempty"`
}

func (p RequestClosed) apply(_ *State, n *Node, _ *Event) {
	if n.Phase == Reviewing && p.State == RequestApproved {
		n.Unreviewed = ""
	}
	// To allow a rebuild or an empty service is not to approve the step, so the approval that the step has stays as it is.
	switch isApproved := p.State == RequestApproved; {
	case isApproved && n.Request.Rule == MergeRebuild:
		n.MayRebuild = true
	case isApproved && n.Request.Rule == ServiceEmpty:
		n.MayLackData = true
	case p.Grant != nil || p.State == RequestVoid:
		n.Grant = p.Grant
	}
	n.Request = nil
}
