// Package auditlog defines the entries of the audit log, and the links of the hash chain over a run's events.
//
// The store keeps them and package audit checks them. Their JSON is both stored and shown, so its keys must not change.
package auditlog

import "time"

// Entry is a line of the audit log. It holds what people said.
// It holds no input or output, and no action or reason of Sluice's, which may quote them.
type Entry struct {
	ID       int64     `json:"id"`
	Time     time.Time `json:"time"`
	Type     string    `json:"type"`
	Actor    string    `json:"actor"`
	Project  string    `json:"project,omitempty"`
	Run      string    `json:"run,omitempty"`
	Seq      int       `json:"seq,omitempty"`
	Workflow string    `json:"workflow,omitempty"`
	Node     string    `json:"node,omitempty"`
	Version  string    `json:"version,omitempty"`
	Rule     string    `json:"rule,omitempty"`
	// Subject is the request, token or project, and Result what became of it.
	Subject       string `json:"subject,omitempty"`
	Result        string `json:"result,omitempty"`
	Comment       string `json:"comment,omitempty"`
	Digest        string `json:"digest,omitempty"`
	InputsDigest  string `json:"inputs_digest,omitempty"`
	OutputsDigest string `json:"outputs_digest,omitempty"`
}

// Types lists the types of entry.
var Types = []string{
	"run_started", "run_paused", "run_resumed", "run_interrupted", "run_ending", "run_finished",
	"policy_decided", "request_opened", "request_answered", "request_closed", "budget_raised", "deployment_changed", "hold_lifted",
	"signed_in", "token_created", "token_revoked",
	"project_added", "project_changed", "project_removed", "file_committed", "secret_set", "secret_removed",
	"host_access_granted", "host_access_withdrawn", "project_moved",
	"schedule_paused", "schedule_resumed", "schedule_backfilled", "branch_rewritten", "branch_broken", "trigger_refused",
	"goal_added", "goal_changed", "goal_moved", "goal_split", "limit_set", "work_paused", "work_resumed",
}

// NewEntry returns an entry for the audit log that belongs to no run.
func NewEntry(at time.Time, kind, actor, subject, result string) Entry {
	return Entry{Time: at, Type: kind, Actor: actor, Subject: subject, Result: result}
}

// Link is an event's place in the hash chain of its run. Its hash stands for the whole log up to there.
type Link struct {
	Run  string `json:"run"`
	Seq  int    `json:"seq"`
	Hash string `json:"sha256"`
}

// Break is the first place where a log is not as it was written.
type Break struct {
	Run     string `json:"run"`
	Seq     int    `json:"seq"`
	Problem string `json:"problem"`
}
