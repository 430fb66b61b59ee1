package flow

import (
	"fmt"
	"slices"
	"strings"

	"sluice/templates"
)

// identities returns the names under which a person can stand in a list of approvers.
func identities(person string, groups []string) []string {
	names := []string{person}
	for _, group := range groups {
		names = append(names, templates.GroupPrefix+group)
	}
	return names
}

// IsAmong reports whether a person, who signed in with some groups, is in a list of approvers.
func IsAmong(person string, groups, approvers []string) bool {
	return overlap(identities(person, groups), approvers)
}

func (r *Request) identities() (names []string) {
	for _, person := range r.Approvals {
		names = append(names, identities(person, r.Groups[person])...)
	}
	return names
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// meets reports whether each list of approvers has one of the names in it.
func meets(names []string, approvers [][]string) bool {
	return !slices.ContainsFunc(approvers, func(allowed []string) bool { return !overlap(names, allowed) })
}

// Excludes says why a person may not make a decision, or "".
func (r *Request) Excludes(d Decision) string {
	allowed := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Approvers...))))
	anyoneCounts := d.Choice == Approve && slices.ContainsFunc(r.quorums(), func(q Quorum) bool { return q.Count > 1 && q.Voters == nil })
	// To retry an interrupted step is to approve it anew.
	approves := d.Choice == Approve || d.Choice == Retry && r.Kind == AskInterrupted
	switch {
	case len(allowed) > 0 && !anyoneCounts && !overlap(identities(d.Actor, d.Groups), allowed):
		return fmt.Sprintf("%s is not an approver of this request; it takes %s", d.Actor, Anyone(allowed))
	case approves && r.Barred != "" && d.Actor == r.Barred:
		return fmt.Sprintf("%s started this run, and %s takes another person's approval", d.Actor, r.Node)
	case d.Choice == Approve && slices.Contains(r.Approvals, d.Actor):
		return fmt.Sprintf("%s has approved already; it takes another person", d.Actor)
	default:
		return ""
	}
}

// Quorum is how many of some people must approve. With no voters, anyone counts.
type Quorum struct {
	Count  int      `json:"count"`
	Voters []string `json:"voters,omitempty"`
}

func (r *Request) quorums() []Quorum {
	return append([]Quorum{{r.Quorum, r.Voters}}, r.FurtherQuorums...)
}

// require adds a quorum to the request. The largest quorum is kept in Quorum and Voters, and the others in FurtherQuorums.
// A quorum of one person is left out, because Approvers already covers it.
func (r *Request) require(q Quorum) {
	if q.Count > r.Quorum {
		smaller := Quorum{Count: r.Quorum, Voters: r.Voters}
		r.Quorum = q.Count
		r.Voters = q.Voters
		q = smaller
	}
	isImplied := slices.ContainsFunc(r.quorums(), func(other Quorum) bool {
		return other.Count >= q.Count && (q.Voters == nil || slices.Equal(other.Voters, q.Voters))
	})
	if q.Count > 1 && !isImplied {
		r.FurtherQuorums = append(r.FurtherQuorums, q)
	}
}

// lacks returns how many more must approve for a quorum.
func (r *Request) lacks(q Quorum) int {
	for _, person := range r.Approvals {
		if q.Voters == nil || overlap(identities(person, r.Groups[person]), q.Voters) {
			q.Count--
		}
	}
	return q.Count
}

func (r *Request) isApproved() bool {
	return !slices.ContainsFunc(r.quorums(), func(q Quorum) bool { return r.lacks(q) > 0 }) && meets(r.identities(), r.Approvers)
}

// Anyone words a list of approvers, of whom one will do.
func Anyone(approvers []string) string {
	var people, groups []string
	for _, name := range approvers {
		if group, isGroup := strings.CutPrefix(name, templates.GroupPrefix); isGroup {
			groups = append(groups, "anyone in "+group)
		} else {
			people = append(people, name)
		}
	}
	all := slices.Concat(people, groups)
	if len(all) < 2 {
		return strings.Join(all, "")
	}
	return strings.Join(all[:len(all)-1], ", ") + " or " + all[len(all)-1]
}

// WaitsFor says in words who has yet to decide.
func (r *Request) WaitsFor() string {
	var parts []string
	for _, q := range r.quorums() {
		// "A person" would add nothing to a list of approvers.
		isWorthNaming := q.Voters != nil || q.Count > 1 || r.Approvers == nil
		if missing := r.lacks(q); missing > 0 && isWorthNaming {
			parts = append(parts, r.describeMissing(q, missing))
		}
	}
	for _, allowed := range r.Approvers {
		isQuorum := slices.ContainsFunc(r.quorums(), func(q Quorum) bool { return slices.Equal(allowed, q.Voters) })
		if !isQuorum && !overlap(r.identities(), allowed) {
			parts = append(parts, Anyone(allowed))
		}
	}
	words := strings.Join(parts, ", and ")
	if r.Barred != "" && r.Kind != AskExhausted {
		words += " (not " + r.Barred + ", who started it)"
	}
	return words
}

// describeMissing says who can give the approvals that a quorum still lacks.
func (r *Request) describeMissing(q Quorum, missing int) string {
	cannotVote := func(name string) bool { return name == r.Barred || slices.Contains(r.Approvals, name) }
	who := Anyone(slices.DeleteFunc(slices.Clone(q.Voters), cannotVote))
	switch {
	case q.Voters != nil && who == "":
		return "an approver who is not on its list"
	case q.Voters != nil && missing > 1:
		return fmt.Sprintf("%d of %s", missing, who)
	case q.Voters != nil:
		return who
	case missing > 1:
		return fmt.Sprintf("%d people", missing)
	case len(r.Approvals) > 0:
		return "one more person"
	default:
		return "a person"
	}
}
