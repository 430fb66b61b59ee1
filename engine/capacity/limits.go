package capacity

import (
	"fmt"
	"runtime"

	"sluice/templates"
)

// Limits is what a machine has to share.
type Limits struct {
	// Machine names the machine in the reasons for waiting.
	Machine string
	// Steps is how many commands run at once. As many agents may run beside them.
	Steps int
	// Stretches lets Steps grow while the running steps leave the processor idle. They may be waiting for a step that is still in line.
	Stretches bool
	// CPU is the number of cores.
	CPU float64
	// Memory is in bytes. It is 0 if it is not known.
	Memory int64
}

// DefaultSteps is how many steps run at once unless someone chooses. A run of the default concurrency fits on any machine.
func DefaultSteps() int { return templates.DefaultConcurrency + 2*runtime.GOMAXPROCS(0) }

// Request asks for room for one step.
type Request struct {
	Project string
	// Rank orders the requests of a project: the lowest goes first.
	Rank int64
	// Node is nil for the making of a workspace.
	Node *templates.Node
}

// First is the rank of a request that goes before the project's others.
const First = 0

// amount is a quantity of each thing that steps share.
type amount struct {
	commands, agents int64
	milliCPU, memory int64
}

func (a amount) plus(b amount) amount {
	a.commands += b.commands
	a.agents += b.agents
	a.milliCPU += b.milliCPU
	a.memory += b.memory
	return a
}

func (a amount) minus(b amount) amount {
	a.commands -= b.commands
	a.agents -= b.agents
	a.milliCPU -= b.milliCPU
	a.memory -= b.memory
	return a
}

// shortage is what keeps a step from starting.
type shortage int

const (
	noShortage shortage = iota
	commandSlots
	agentSlots
	cores
	memory
)

// lacks returns the first thing of which a step needs more than a is.
func (a amount) lacks(need amount) shortage {
	switch {
	case need.milliCPU > max(a.milliCPU, 0):
		return cores
	case need.memory > max(a.memory, 0):
		return memory
	case need.commands > max(a.commands, 0):
		return commandSlots
	case need.agents > max(a.agents, 0):
		return agentSlots
	default:
		return noShortage
	}
}

// total returns all that the machine has.
func (l Limits) total() amount {
	return amount{commands: int64(l.Steps), agents: int64(l.Steps), milliCPU: int64(l.CPU * 1000), memory: l.Memory}
}

// needOf returns what a step takes. A step that declares more than the machine has takes the whole machine, and does not wait for ever.
func (l Limits) needOf(n *templates.Node) amount {
	if n == nil {
		return amount{commands: 1}
	}
	need := amount{milliCPU: int64(min(n.Resources.CPU, l.CPU) * 1000), memory: min(int64(n.Resources.Memory), l.Memory)}
	if n.IsAgent() {
		need.agents = 1
	} else {
		need.commands = 1
	}
	return need
}

// explain says why a step waits. The words stay the same while the queue moves, since each change is stored as an event.
func (l Limits) explain(lacking shortage, n *templates.Node) string {
	switch lacking {
	case commandSlots:
		return fmt.Sprintf("%s is at its limit of steps (--max-steps is %d)", l.Machine, l.Steps)
	case agentSlots:
		return fmt.Sprintf("%s is at its limit of agents (--max-steps is %d)", l.Machine, l.Steps)
	case cores:
		return fmt.Sprintf("it needs cpu: %g, and other steps have reserved the cores of %s", n.Resources.CPU, l.Machine)
	case memory:
		return fmt.Sprintf("it needs memory: %s, and other steps have reserved the memory of %s", n.Resources.Memory, l.Machine)
	case noShortage:
	}
	return ""
}
