// Command sluice runs the workflows of a git repository.
//
// Each command is in the file of its name. It reads its flags, calls a service, and prints the result. It holds no rules.
//
// A command acts on this machine or on a server, and does not know which. Before it runs, chooseTarget picks a target:
// localTarget opens an engine in this process, and serverTarget calls the API through package remote.
// Either gives the command a backend, whose fields are named after the engine's services: a.backend.Runs.Get.
//
// Package screen words and draws the text that people read. With --json, output prints the same value as JSON.
// A command that sets a run going then shows it with a follower.
package main
