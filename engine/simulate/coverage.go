package simulate

import (
	"fmt"
	"strings"
	"sync"

	"sluice/engine/flow"
	"sluice/policies"
	"sluice/templates"
)

// Coverage is how much of one thing the cases have used.
type Coverage struct {
	Total     int      `json:"total"`
	Uncovered []string `json:"uncovered"`
}

func (c *Coverage) count(name string, isCovered bool) {
	c.Total++
	if !isCovered {
		c.Uncovered = append(c.Uncovered, name)
	}
}

// WorkflowCoverage is which nodes of a workflow have started, and which transitions were taken.
type WorkflowCoverage struct {
	Workflow    string   `json:"workflow"`
	Nodes       Coverage `json:"nodes"`
	Transitions Coverage `json:"transitions"`
}

// place is a node, or with via one of its transitions. It goes by the text, since a case can put another in a file's place.
type place struct {
	file *string
	node string
	via  int
}

// usage is what the cases have used.
type usage struct {
	mutex  sync.Mutex
	places map[place]bool
	rules  map[string]bool
	// texts holds one copy of each workflow's text, and known which that is for a workflow.
	texts map[[2]string]*string
	known map[*templates.Workflow]*string
}

func newUsage() *usage {
	return &usage{places: map[place]bool{}, rules: map[string]bool{}, texts: map[[2]string]*string{}, known: map[*templates.Workflow]*string{}}
}

func (u *usage) fileOf(w *templates.Workflow) *string {
	if u.known[w] == nil {
		key := [2]string{w.Path(), w.File.Text}
		if u.texts[key] == nil {
			u.texts[key] = new(w.File.Text)
		}
		u.known[w] = u.texts[key]
	}
	return u.known[w]
}

func (u *usage) add(entries []Entry) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for _, entry := range entries {
		switch event := entry.Data.(type) {
		case flow.NodeStarted:
			u.places[place{u.fileOf(entry.Workflow), entry.Node, 0}] = true
		case flow.NodeSettled:
			if event.Route.Via > 0 {
				u.places[place{u.fileOf(entry.Workflow), entry.Node, event.Route.Via}] = true
			}
		case flow.LoopTaken:
			u.places[place{u.fileOf(entry.Workflow), entry.Node, event.Transition + 1}] = true
		case flow.PolicyDecided:
			for _, match := range event.Matches {
				u.rules[match.Rule] = true
			}
		}
	}
}

func (u *usage) ofWorkflow(w *templates.Workflow) WorkflowCoverage {
	c := WorkflowCoverage{w.Name, Coverage{Uncovered: []string{}}, Coverage{Uncovered: []string{}}}
	u.countNodes(&c, w, "")
	return c
}

// countNodes counts the nodes and transitions of a workflow and of its groups. prefix is the path of a group.
func (u *usage) countNodes(c *WorkflowCoverage, w *templates.Workflow, prefix string) {
	for _, n := range w.Order {
		c.Nodes.count(prefix+n.ID, u.places[place{u.fileOf(w), n.ID, 0}])
		if n.IsGroup() {
			u.countNodes(c, n.Called, prefix+n.ID+"/")
		}
		for i, t := range n.Transitions {
			name := fmt.Sprintf("%s → %s", prefix+n.ID, strings.Join(t.To, ", "))
			if len(t.On) > 0 {
				name += " on " + listed(t.On, " or ")
			}
			if t.When != nil {
				name += " when " + t.When.String()
			}
			c.Transitions.count(name, u.places[place{u.fileOf(w), n.ID, i + 1}])
		}
	}
}

// ofRules counts a rule as covered once it has decided a step.
func (u *usage) ofRules(set *policies.Set) Coverage {
	c := Coverage{Uncovered: []string{}}
	for _, name := range set.Names() {
		c.count(name, u.rules[name])
	}
	return c
}
