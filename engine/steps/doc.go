// Package steps carries out one attempt of a node. It defines three seams, which its sub-packages fill.
//
//   - An [Executor] does the work of one kind of node. See the packages command, agent and delivery.
//   - A [Wrapper] does something before and after an executor. See the packages artifacts and attest.
//   - A [Runtime] starts and stops processes, and finds them again after a crash. See package runtimes.
//
// Package registry holds the one table that puts them together. The driver passes that table in an [Env], and calls [Env.Run].
// Run gives the attempt a masked log and a time limit, calls the kind's executor through its wrappers, and masks the result.
// An executor that needs a process opens a [Session] on the runtime that accepts the step.
// The project's setup is no node: package setup gets its log and time limit from [Env.Execute].
//
// Everywhere in these packages, a result and an error mean different things. A step that fails has a result with that outcome.
// A step that was stopped has a result with no outcome. An error means that Sluice itself could not go on,
// so nobody knows the step's result, and the run is interrupted.
package steps
