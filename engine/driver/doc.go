// Package driver runs the state machines of one root run and the workflows that it calls.
//
// A Driver decides, commits, and only then acts. Each turn of Drive goes like this:
//
//  1. A fact arrives: a step has ended, a timer is due, or a person has sent a signal.
//  2. The driver looks at the workspace, and gives the fact to the run's flow.StateMachine (offer).
//  3. It stores the events that come back, for all its runs in one transaction (flush).
//  4. It carries out the commands that came with them (execute). Steps run in goroutines, and their ends are the next facts.
//
// So a crash never loses a decision that was acted on. The next driver ends the processes that were left, and marks their
// steps as interrupted (recover). A panic ends only the driver, and is treated in the same way.
//
// Two things keep a run to one driver. A file lock covers one machine, and the system frees it when its holder dies.
// A store.Lease covers all machines, and its fence is checked by every commit.
//
// Create returns the driver of a new run. Claim and Open return that of a stored run. Release, Abandon or HandOver ends it.
package driver
