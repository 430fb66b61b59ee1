// Package agents talks to coding agents: one adapter for each runtime, behind one interface.
// It starts no process itself, and knows nothing of workflows, sandboxes or budgets.
//
// [New] returns the [Runtime] for a role's [Settings]. Its Run gives the agent one prompt, turns the agent's own output into
// [Event] values, and returns a [Result]. The caller's [Env] starts the processes.
package agents

import (
	"context"
	"encoding/json"
	"io"
	"time"
)

// Runtime is one way of reaching an agent. A call is cancelled through its context.
type Runtime interface {
	// Discover finds out what the installed version supports. It calls no model.
	Discover(ctx context.Context, site Env) (Support, error)
	// Run gives the agent one prompt, streams what it does, and returns how it ended.
	Run(ctx context.Context, site Env, call Call) Result
	// Credentials returns the values that prove who the user is to this runtime, so that they can be masked.
	Credentials(environ []string) []string
	// Program returns the name or path of what Run starts, or "".
	Program() string
}

// Settings is a runtime as the project file describes it.
type Settings struct {
	Runtime string
	// Command is the whole command of acp and command. For a CLI it replaces the program's name.
	Command         []string
	Model, Provider string
	// URL and Key are the endpoint of http, and its bearer token if it takes one.
	URL, Key string
}

// Env is where a runtime works.
type Env struct {
	// Environ is Sluice's whole environment. The adapter takes its own variables from it, and finds the user's sign-in by its HOME.
	Environ []string
	// Dir is the workspace. Home is the HOME that the process gets, and Scratch a folder for other files; both last for one attempt.
	Dir, Home, Scratch string
	// Sandboxed says that Exec confines the process.
	Sandboxed bool
	// Gateway is a confined process's way to its model. It is nil if the process is not confined.
	Gateway Gateway
	// Exec runs a process in Dir until it exits or ctx ends, and then ends all that it started.
	// An error says that it could not start, or that ctx ended it.
	Exec func(ctx context.Context, p Process) (exitCode int, err error)
}

// Gateway lets a confined agent reach its model.
type Gateway interface {
	// Allow lets the agent connect to the host of a URL.
	Allow(address string)
	// Relay returns the address that the agent is to use in place of a model's base URL.
	// Requests to it get the real keys in place of their placeholders.
	Relay(baseURL string, keys []Key) (string, error)
}

// Key is a credential that stays outside the sandbox. The agent sends Placeholder in Header, and the model gets Value there.
type Key struct{ Header, Placeholder, Value string }

// Process is a program to run. Env is added to what every step gets, which holds PATH, HOME and TMPDIR.
type Process struct {
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Support is what a runtime was found to offer.
type Support struct {
	Version string `json:"version,omitempty"`
	// Tools says that it can read and change files, and Commands that it can be held to a list of commands.
	Tools    bool `json:"tools"`
	Commands bool `json:"commands"`
	// Schema says that it takes the schema of the answer, and Cost that it reports dollars as well as tokens.
	Schema bool `json:"schema"`
	Cost   bool `json:"cost"`
	// FailureSignIn names the variable or file that it would sign in with, if one was found.
	SignIn string `json:"sign_in,omitempty"`
}

// Call is one prompt.
type Call struct {
	Prompt   string
	ReadOnly bool
	// Commands lists how the shell commands that the agent may run start, such as "go test".
	// Nil allows a writing agent any, and one that only reads none.
	Commands []string
	// Schema is the JSON Schema of the answer, or nil for free text. The caller checks the answer in any case.
	Schema json.RawMessage
	// MaxUSD is what is left to spend, or 0. The caller enforces it and Timeout; a runtime that can is told too.
	MaxUSD  float64
	Timeout time.Duration
	// Emit gets what the agent does, and Spent the usage so far whenever that grows before the end. Calls never overlap.
	Emit  func(Event)
	Spent func(Usage)
}

// EventKind is what an Event is.
type EventKind string

// The kinds of event.
const (
	Message    EventKind = "message"
	ToolCall   EventKind = "tool"
	ToolResult EventKind = "result"
	// Notice is a word from the runtime itself, such as a retry or a line of its standard error.
	Notice EventKind = "notice"
)

// Event is one whole thing that an agent said or did. Parts of a message are joined first, so that a secret is never split.
type Event struct {
	Kind EventKind `json:"kind"`
	Tool string    `json:"tool,omitempty"`
	// Text is the message, the tool's command, path or arguments, or its output.
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

// FailureClass is why a call gave no answer.
type FailureClass string

// The classes of failure.
const (
	FailureSignIn  FailureClass = "sign_in"
	FailureQuota   FailureClass = "quota"
	FailureTimeout FailureClass = "timeout"
	// FailureRefusal is the model's refusal, or a turn that ended without an answer because its tools were denied.
	FailureRefusal FailureClass = "refusal"
	FailureBudget  FailureClass = "budget"
	FailureOther   FailureClass = "failure"
)

// Result is how a call ended. It has an answer, or a failure class and a reason.
type Result struct {
	Answer       string
	FailureClass FailureClass
	Reason       string
	// RetryAfter is when a used-up quota returns, if the runtime says.
	RetryAfter time.Duration
	// ExitCode is set if a process ran to its end.
	ExitCode *int
	// Usage holds what is known, whatever the outcome.
	Usage Usage
}

// Usage is what a call consumed. What was not reported is nil, never zero.
type Usage struct {
	Model  string   `json:"model,omitempty"`
	USD    *float64 `json:"usd,omitempty"`
	Tokens *Tokens  `json:"tokens,omitempty"`
	// Requests counts the requests to the model, where the runtime shows them.
	Requests int `json:"requests,omitempty"`
}

// Tokens counts tokens by price. No token is in two fields.
type Tokens struct {
	Input      int `json:"input,omitempty"`
	Output     int `json:"output,omitempty"`
	CacheRead  int `json:"cache_read,omitempty"`
	CacheWrite int `json:"cache_write,omitempty"`
	// Unsorted tokens were reported only as a sum, and cannot be priced.
	Unsorted int `json:"unsorted,omitempty"`
}

// Total adds them up.
func (t Tokens) Total() int { return t.Input + t.Output + t.CacheRead + t.CacheWrite + t.Unsorted }
