// Package services runs the processes and containers that steps use, such as a database.
//
// A service starts when the first step of its scope is about to run, and ends with that scope. The driver keeps the services that
// steps share in a [Pool], and stops them when it leaves the run. The next driver starts them again for the next step,
// and [Refill] then runs again the steps that may have filled them.
//
// A service runs under a launcher (package launcher), which ends it if Sluice dies. Wherever it can, a service has a network
// of its own with only a loopback. Steps then reach it through Sluice, at one port number in whichever network they are in:
//
//   - In a sandbox or a container, Sluice listens on the step's own loopback.
//   - On the machine's loopback, Sluice passes on only the connections that a process of the service's steps has made.
package services
