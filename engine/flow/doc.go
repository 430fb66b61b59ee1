// Package flow is the state machine of a run. It has no clock, disk, network or goroutine.
// It takes facts, and returns events to store and commands to carry out once the events are stored.
//
// # From a fact to events and commands
//
// A [Fact] is something that happened outside: a process exited, a person decided, time passed. The driver gives it to
// [StateMachine.Step] together with a [World], which holds all that the machine cannot find out itself, such as the time
// and the workspace's current git tree. Step then does three things:
//
//  1. It records what has changed in the world, and fires the timers that are due.
//  2. It lets the fact's handle method react.
//  3. It advances every node that this has affected, until nothing more can happen without another fact.
//
// The machine never assigns to its [State]. It emits an [Event], which is applied to the state at once and added to the [Output].
// That is why [Replay] rebuilds the same state from the log. Work for the outside is added to the output as a [Command].
// Most commands are answered by a later fact: [Launch] by [Exited], [Inspect] by [Inspected], [StartChild] by [ChildReport].
//
// # A node's life cycle
//
// One pass of a run through a node is a visit. A visit has one [Task], or with a for_each one for each item.
// A task makes one or more attempts, which are also called steps. A node's [Phase] says where its visit stands:
//
//	Pending ─→ Active ─→ Inspecting ─→ Reviewing ─→ Restoring
//	   │         │           │             │            │
//	   │         └───────────┴──────┬──────┴────────────┘
//	   │                            ↓
//	   │                         Routing ─→ Pending, if it takes a loop
//	   │ skipped or not reached     ↓
//	   └───────────────────────→ Settled ─→ Pending, if a loop or a resume resets it
//
// Pending (schedule.go). The node waits for the nodes before it, under the start rule in templates/start.go.
// If that rule closes the way, the node settles as not reached. If its condition is false, it settles as skipped.
//
// Active (visit.go, attempt.go). The node's expressions are resolved into an [Action] for each task. Before an attempt starts,
// the node needs a free slot, access to the workspace (access.go), a budget (limits.go), the consent of policy (gate.go) and its lock.
// If policy asks, the node opens a [Request] and waits for a [Decision]. An attempt that fails may be retried.
//
// Inspecting, Reviewing and Restoring (review.go). These occur only if a rule may judge what the step did. The driver works out
// the change, a person may be asked about it, and a change that is refused is undone.
//
// Routing (route.go). The visit has its outcome, and the node's transitions decide where the run goes.
// A loop resets its target, and all that follows the target, to Pending.
//
// Settled. The node's [Route] tells the nodes after it whether they may start. The run ends when every node has settled (ending.go).
//
// A rejection, a loop or a cancel can [Abort] a visit. The visit then ends as soon as its running attempts have.
//
// # Files
//
// state*.go, event*.go, facts.go and commands.go hold the types. The JSON of states and events is a stored format.
//
// The files named view_*.go answer questions about a run: which checks have passed, which artifacts a step gets, what a resume
// must run again. Each has one small type, built on runView, that can read the run but cannot emit an event.
//
// The remaining files hold the transitions, which are the methods of [StateMachine]. rewind*.go starts a new run from an old one.
//
// In all of them, n is a node as the workflow defines it, and s is that node's state in the run.
// A tree is a git tree hash, and stands for the exact content of the workspace's files.
package flow
