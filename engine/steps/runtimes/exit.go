package runtimes

import (
	"fmt"
	"syscall"

	"sluice/engine/flow"
	"sluice/templates"
)

// A shell exits with this number plus that of the signal which ended its command.
const signalBase = 128

// signalHints explains the signals that end a command without a word in its log.
var signalHints = map[syscall.Signal]string{
	syscall.SIGPIPE: "a command got SIGPIPE, as it does when head or grep -q stops reading from it, " +
		"and under pipefail that fails the script; " +
		"read all of the input, as sed -n 1p and grep >/dev/null do, or start the script with set +o pipefail",
	syscall.SIGKILL: "a command got SIGKILL, as it does when the machine runs out of memory",
	syscall.SIGTERM: "a command got SIGTERM from another process",
	syscall.SIGSEGV: "a command crashed with SIGSEGV",
	syscall.SIGABRT: "a command aborted with SIGABRT",
}

// resultOf says how a process ended.
func resultOf(status syscall.WaitStatus) flow.Result {
	if status.Signaled() {
		code := signalBase + int(status.Signal())
		return flow.Result{Outcome: templates.Failure, Reason: "ended by a signal: " + status.Signal().String(), ExitCode: &code}
	}
	code := status.ExitStatus()
	if code == 0 {
		return flow.Result{Outcome: templates.Success, ExitCode: &code}
	}
	reason := fmt.Sprintf("exit code %d", code)
	if hint, found := signalHints[syscall.Signal(code-signalBase)]; found {
		reason += ": " + hint
	}
	return flow.Result{Outcome: templates.Failure, Reason: reason, ExitCode: &code}
}
