package steps

import (
	"slices"
	"strings"
	"sync"

	"sluice/engine/flow"
	"sluice/templates"
)

// mostHosts bounds each list of hosts in a result.
const mostHosts = 100

// SandboxRecord gathers what happens to a step's processes in the sandbox, for its result. It is safe for concurrent use.
type SandboxRecord struct {
	lock             sync.Mutex
	reached, blocked []string
	// failedBecause says why the latest process was sandboxed, if that process did not succeed.
	failedBecause string
}

// AddHost records a host that a process has reached, or was kept from.
func (r *SandboxRecord) AddHost(host string, isBlocked bool) {
	r.lock.Lock()
	defer r.lock.Unlock()
	list := &r.reached
	if isBlocked {
		list = &r.blocked
	}
	if len(*list) < mostHosts && !slices.Contains(*list, host) {
		*list = append(*list, host)
	}
}

// Blocked lists the hosts that a process was kept from.
func (r *SandboxRecord) Blocked() []string {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.blocked)
}

// EndProcess records how a sandboxed process ended. why says why it was sandboxed.
func (r *SandboxRecord) EndProcess(hasSucceeded bool, why string) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.failedBecause = why
	if hasSucceeded {
		r.failedBecause = ""
	}
}

// reportSandbox puts the hosts in the step's result, and the blocked ones in its log. It returns a note for the reason of a failure.
func (x *Execution) reportSandbox(result *flow.Result) (note string) {
	r := x.Sandbox
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, host := range r.reached {
		result.Hosts = append(result.Hosts, x.Masker.Text(host))
	}
	for _, host := range r.blocked {
		result.BlockedHosts = append(result.BlockedHosts, x.Masker.Text(host))
	}
	if r.failedBecause != "" {
		note = "it ran in the sandbox, because " + r.failedBecause
	}
	if len(r.blocked) == 0 {
		return note
	}
	fix := "give the node " + templates.SandboxLine(result.BlockedHosts)
	if x.StepID.Number == flow.PrepareStep {
		fix = "give the project file " + templates.NetworkLine(result.BlockedHosts)
	}
	blocked := strings.Join(result.BlockedHosts, ", ")
	x.Logf("The sandbox blocked %s. To allow that, %s", blocked, fix)
	if note != "" {
		note += "; the sandbox blocked " + blocked
	}
	return note
}

// explainFailure adds the sandbox's note to the reason of a failure that the sandbox could have caused.
func explainFailure(result *flow.Result, note string) {
	isAboutSpend := result.FailureClass == flow.FailureQuota || result.FailureClass == flow.FailureBudget
	if note != "" && result.Outcome.Failed() && !isAboutSpend {
		result.Reason += " (" + note + ")"
	}
}
