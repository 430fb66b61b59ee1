// Package capacity shares one machine between the steps of all the runs that a process drives.
//
// A step needs a slot, and the cores and memory that it declares. It joins the [Queue] and gets a [Ticket], which is granted
// when all three are free. Agents have slots of their own, since they mostly wait for their model.
//
// The queue serves the project with the fewest granted tickets first. Within a project, it serves the oldest run first,
// so that runs finish one after another and few workspaces are in use at once.
//
// Only work that needs nothing more from Sluice holds a ticket. A call, an approval, a wait for a lock and a merge that waits
// for its turn hold none, so the queue cannot deadlock with them. Scripts can still wait for each other: see [Limits.Stretches].
package capacity
