package actions

import (
	"slices"
	"strings"

	"sluice/templates/convert"
)

// chain strings the nodes of one leg of a job together.
type chain struct {
	*reader
	name string
	// hasOneStep lets that step go by the job's name.
	hasOneStep bool
	// system is what runner.os gives, or "".
	system string
	// items is the for_each of its one script, if the matrix is written so.
	items *node
	steps map[string]*step
	// paths holds the folders that steps have added to PATH.
	paths []value
	// asked holds the values that a capability has been asked for.
	asked map[string]value

	// next holds what the next node needs. A node that outlasts failures opens the way whatever came before it,
	// so the last of the others stays among them.
	next []string
	// lastOutlasting is the last such node, which may still be at work when next is settled.
	lastOutlasting string
	// decision leads to the next node if when holds.
	decision *node
	when     string
	// hasStarted tells a node that outlasts failures whether the job got past its gates. It is unknown until a node is added after them.
	hasStarted value
	// work holds the nodes whose failure is the job's.
	work []string
}

// add appends a node that runs if all before it went well, and returns its id.
func (c *chain) add(name string, n *node) string {
	id := c.names.Name(name)
	if c.decision != nil {
		convert.Append(c.decision, "transitions", convert.Transition(c.decision, c.when, id))
	}
	if c.hasStarted.kind == unknown {
		c.hasStarted = value{kind: boolean, code: convert.Member("nodes", id) + `.status != "not_reached"`, isLoose: true}
		if c.decision == nil && len(c.next) == 0 {
			c.hasStarted = known(true)
		}
	}
	c.put(id, n, c.next)
	c.next, c.decision = []string{id}, nil
	return id
}

// addOutlasting appends a node that runs whatever became of those before it, if the job has started and a condition holds.
func (c *chain) addOutlasting(name string, n *node, holds value) string {
	c.start(n)
	id := c.names.Name(name)
	setCondition(convert.Set(n, "always", convert.Plain(n, "true")), both(c.hasStarted, holds))
	c.put(id, n, c.settled())
	c.next, c.lastOutlasting = append(slices.Clip(c.next), id), id
	return id
}

func (c *chain) put(id string, n *node, needs []string) {
	c.place(id, convert.Set(n, "needs", convert.Names(n, needs...)))
	if n.Get("optional") == nil && n.Get("wait") == nil {
		c.work = append(c.work, id)
	}
}

// settled returns the nodes that are all settled only once the chain is at rest.
func (c *chain) settled() []string {
	if c.lastOutlasting == "" {
		return c.next
	}
	return append(slices.Clip(c.next), c.lastOutlasting)
}

// start makes sure that there is a node past the job's gates.
func (c *chain) start(at *node) {
	if c.hasStarted.kind == unknown {
		c.add(c.name, convert.DoNothing(convert.Map(at)))
	}
}

// addGate appends a node without whose success nothing of the job runs.
func (c *chain) addGate(name string, n *node) string {
	id := c.add(name, n)
	c.hasStarted = value{kind: boolean, code: convert.Member("nodes", id) + `.status == "succeeded"`, isLoose: true}
	return id
}

// addDecision appends a job's condition. A skipped node would open the way, and a job that is passed over must not.
func (c *chain) addDecision(name string, at *node, holds value) {
	decision := convert.Map(at)
	c.add(name, decision)
	c.next = nil
	c.decision = decision
	c.when = holds.expression()
	c.hasStarted = value{}
}

func setCondition(n *node, holds value) *node {
	if holds.is(true) {
		return n
	}
	// One that has grown past the limits is empty here, which validation refuses.
	return convert.Set(n, "if", convert.Text(n, holds.expression()))
}

// status returns what success(), failure() and cancelled() give at the end of the chain.
func (c *chain) status() map[string]value {
	return map[string]value{
		"success":   not(anyIs(c.work, "failed", "rejected", "cancelled", "not_reached")),
		"failure":   anyIs(c.work, "failed"),
		"cancelled": anyIs(c.work, "cancelled"),
	}
}

// capability returns a node that leaves work to the project.
func capability(at *node, name string, with ...string) *node {
	arguments := convert.Map(at)
	for pair := range slices.Chunk(with, 2) {
		convert.Add(arguments, pair[0], convert.Text(at, convert.Literal(pair[1])))
	}
	return convert.Set(convert.Set(convert.Map(at), "capability", convert.Text(at, name)), "with", arguments)
}

// judge returns a node that decides a condition which has no translation.
func (c *chain) judge(at *node) *node {
	condition := strings.Join(strings.Fields(bare(at.Text)), " ")
	c.Warn(at, "the condition cannot be translated; write it in Sluice's words, or define the capability github_condition, "+
		"with the input condition and the output holds (boolean)")
	return capability(at, "github_condition", "condition", condition)
}

func verdictOf(id string) value {
	return value{kind: boolean, code: convert.Member("nodes", id) + ".outputs.holds == true", isLoose: true}
}
