// Package store keeps all of Sluice's records in SQLite or PostgreSQL. No other package has SQL.
//
// # Runs
//
// A run is a log of events, chained by hashes. Beside the log, the tables runs and nodes hold the state that the events
// lead to, and a few more tables hold what is searched across runs, such as requests, locks and spending.
// Commit writes all of them in one transaction. The rows of nodes may lag a little behind the log: see UnappliedEvents.
//
// Only the holder of a root run's Lease may write it. Every commit checks the lease's fence, so a driver that has
// lost the run gets ErrFenced. LeaseState lists the stages of a lease. Others leave a Signal for the driver.
//
// # Transactions
//
// Methods go through these helpers, each of which may call its function more than once:
//
//   - with runs single statements, and tries again while PostgreSQL is away.
//   - read gives one consistent view.
//   - write is a durable transaction. On SQLite, the writes that arrive during one commit share the next.
//   - repeatable is write for a change that is safe to make again when a commit got no answer.
//
// GORM builds most queries. The statements that every step costs bypass it: see statements.go.
//
// # Several machines
//
// On PostgreSQL, each machine renews a lease of its own with Beat. A run that needs a driver gets a job, which River
// delivers to an Inbox. The row of the run is the truth, so a job that is lost is made again, and a second one does nothing.
//
// # Stored names
//
// Package migrations builds the tables. Some keep older names than their types: sightings (ObservedRefs), pull_sightings
// (ObservedPulls), standings (LastValidVersion) and fleet (the settings of goals). So do the columns wants (Requirements),
// arrears (UnappliedEvents), sound (ObservedRefs.LastValidCommit) and fate (TriggerStatus).
package store
