// Package launcher starts commands and opens sockets in a place that Sluice cannot reach into: a container, or a service's sandbox.
//
// The launcher is Sluice's own binary, started in that place with [Options.Args]. A [Client] talks to it over a Unix socket,
// which can carry open files. That has three effects:
//
//   - A command's variables and output never pass through a container engine, so no secret is in its command lines or its records.
//   - A socket stays in the network in which it was made. So Sluice can listen and connect in a network that has only loopback.
//   - The launcher ends every command when the socket closes. The system closes it if Sluice dies, so nothing outlives a kill -9.
//
// Each request has a socket of its own, which the client sends over the first one. Requests therefore do not wait for each other.
package launcher

import (
	"encoding/json"
	"syscall"
	"time"

	"sluice/engine/proc"
)

// flag is the first argument of a process that is to be a launcher.
const flag = "--as-launcher"

// Options says how a launcher finds Sluice, and how it ends.
type Options struct {
	// Socket is the path at which Sluice listens. Without one, the launcher's input is the socket.
	Socket string `json:"socket,omitempty"`
	// Signal is sent to the commands when the socket closes. They are killed if they have not ended after Grace.
	Signal syscall.Signal `json:"signal"`
	Grace  time.Duration  `json:"grace"`
	// Mark is set if the launcher has no process namespace that would end with it. It then finds daemons by this mark.
	Mark proc.Mark `json:"mark,omitempty"`
	// TempDir, if it is set, is removed at the end.
	TempDir string `json:"temp_dir,omitempty"`
}

// Args returns the arguments that make Sluice's binary a launcher.
func (o Options) Args() []string {
	text, _ := json.Marshal(o) // Text and numbers always encode.
	return []string{flag, string(text)}
}

// Command is a process to start. It is sent with gob, which unlike JSON keeps bytes that are not UTF-8.
type Command struct {
	Args []string
	// Fallback, if it is set, runs in place of Args if that program is not installed.
	Fallback []string
	// Env is added to the launcher's own environment.
	Env []string
	Dir string
	// HasTerminal makes the command's input its controlling terminal.
	HasTerminal bool
	// StartBy is the latest time at which the command may start, or zero for any time.
	StartBy time.Time
}

// request asks for one thing. Only one of its fields is set.
type request struct {
	Start *Command
	// Listen and Dial are ports of the launcher's loopback.
	Listen, Dial int
	// Open is a path.
	Open string
}

// Exit says how a command ended.
type Exit struct {
	Status syscall.WaitStatus
	// Problem says why the command did not start. Status then holds the code that a shell would have exited with.
	Problem string
}
