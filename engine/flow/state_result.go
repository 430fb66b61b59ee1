package flow

import (
	"time"

	"sluice/expr"
	"sluice/templates"
)

// This file holds how an attempt ended.

// Result is how an attempt or a visit ended.
type Result struct {
	Outcome  templates.Outcome `json:"outcome,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	ExitCode *int              `json:"exit_code,omitempty"`
	Outputs  expr.Values       `json:"outputs,omitempty"`
	// Items holds the outputs of each item of a for_each.
	Items    []expr.Values `json:"items,omitempty"`
	Log      string        `json:"log,omitempty"`
	Comment  string        `json:"comment,omitempty"`
	Attempts int           `json:"attempts,omitempty"`
	// Tree is what a check or an approval saw, or a build left. Unsteady says that the result is not about that tree after all.
	Tree    string `json:"tree,omitempty"`
	IsStale bool   `json:"unsteady,omitempty"`

	// OnOldBuild says that a check had artifacts or ignored files that were built from other files or inputs than its own.
	OnOldBuild bool `json:"on_old_build,omitempty"`
	// LeftFiles says that the step changed files outside the tree, and Edited that it changed the tree as well.
	LeftFiles bool `json:"left_files,omitempty"`
	// MayHaveBuilt says that a step which left no file is taken for a build all the same.
	MayHaveBuilt bool `json:"may_have_built,omitempty"`
	// LeftOnlyCaches says that all those files lie in cache paths, which are meant to be used with other trees too.
	LeftOnlyCaches bool `json:"left_only_caches,omitempty"`
	Edited         bool `json:"edited,omitempty"`

	Artifacts []Artifact `json:"artifacts,omitempty"`
	// KeptAt is when the copying of the artifacts began. Of two steps that keep one folder, the later has all that both wrote.
	KeptAt  time.Time `json:"kept_at,omitzero"`
	Tests   *Tests    `json:"tests,omitempty"`
	Receipt *Receipt  `json:"receipt,omitempty"`
	// FailedTests holds the first tests that failed. TestReport is the id under which the store has all the tests.
	FailedTests []TestResult `json:"failed_tests,omitempty"`
	TestReport  string       `json:"test_report,omitempty"`

	// ReusedFrom is the run whose result a step with sources took over. WhyRan says why such a step took none.
	ReusedFrom string `json:"reused_from,omitempty"`
	WhyRan     string `json:"why_ran,omitempty"`

	// Hosts lists what the step reached through the sandbox's proxy, and BlockedHosts what the proxy refused it.
	Hosts        []string `json:"hosts,omitempty"`
	BlockedHosts []string `json:"blocked_hosts,omitempty"`

	// Used holds the exact tools and images that the step ran with.
	Used Used `json:"used,omitzero"`

	Spend Spend  `json:"spend,omitzero"`
	Model string `json:"model,omitempty"`
	// FailureClass is why an agent gave no answer, and RetryAfter when its quota returns, if that is known.
	FailureClass FailureClass  `json:"trouble,omitempty"`
	RetryAfter   time.Duration `json:"retry_after,omitempty"`
	// Fallback is set when no agent ran, and the outputs are the node's fallback.
	Fallback bool `json:"fallback,omitempty"`
	// Dropped lists the files outside the tree that an agent had made or changed, and that were put back as they were.
	Dropped []string `json:"dropped,omitempty"`
	// Rebase is set when a failed merge has left the combined files in the workspace, to be put right.
	Rebase *Rebased `json:"rebase,omitempty"`
}

// WasKilled reports whether a signal ended the step's process.
func (r Result) WasKilled() bool {
	const signalled = 128
	return r.ExitCode != nil && *r.ExitCode > signalled
}

// FailureClass is a reason for failing that the machine treats in its own way.
type FailureClass string

// The troubles that it knows. An agent can report others.
const (
	FailureSignIn FailureClass = "sign_in"
	FailureQuota  FailureClass = "quota"
	FailureBudget FailureClass = "budget"
	// FailureBlocked is a merge's, when it takes a person to let the branch move.
	FailureBlocked FailureClass = "blocked"
	// FailureRebuild is a merge's, when it would have to repeat a build that is not idempotent.
	FailureRebuild FailureClass = "rebuild"
)

// Artifact is a file that was kept after a step.
type Artifact struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Link is the target of a symbolic link. The kept file then holds that text.
	Link string `json:"link,omitempty"`
	// Masked says in words what is masked in the kept copy, if anything. Size and SHA256 are those of the file as the step made it.
	Masked string `json:"masked,omitempty"`
}

// Tests counts the cases in a check's reports.
type Tests struct {
	Total   int `json:"total"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}
