// Package server serves the API, its websockets and the web app. It holds no rules but those of HTTP: it calls the engine.
//
// openapi.yaml describes every operation. The routes and types in package api are generated from it,
// and the server reads from it which role may call what. A request passes through these, in order:
//
//   - observe logs and counts it, and turns an error or a panic into an answer (metrics.go, errors.go).
//   - checkOrigin keeps other websites out (origin.go).
//   - guard authenticates the caller, finds the project or run in the path, and checks the role (guard.go).
//   - idempotent answers a repeated request from the store (idempotency.go).
//   - A method of handlers calls the engine. It is in the file of its resource, such as runs.go.
//
// A websocket on a run follows a feed of the hub, which reads each event once for all viewers (hub.go, watching.go).
// Package tools offers the engine to agents, and package apierror says which status each error gets.
//
// A panic must never end the process, since that would interrupt every run.
// So each goroutine either belongs to Server.tasks or does its work inside Server.safely.
package server
