package templates

import "strings"

// This file points from the keys of other CI systems to ours.

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Workflow) AdviseKey(key string) (string, bool) {
	switch key {
	case "name":
		return "a workflow is named after its file; use description for a title", false
	case "jobs", "steps", "tasks":
		return `did you mean "nodes"?`, false
	case "schedule", "cron":
		return `write on: {schedule: [{cron: "0 2 * * *"}]}`, false
	}
	return "", strings.HasPrefix(key, "x-") // A place to define anchors.
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Node) AdviseKey(key string) (string, bool) {
	switch key {
	case "runs-on":
		return `did you mean "runs_on"?`, false
	case "depends", "depends_on", "after":
		return `did you mean "needs"?`, false
	case "command", "script", "cmd":
		return `did you mean "run"?`, false
	case "cache":
		return "a cache belongs to the whole workflow; move it beside nodes", false
	case "when":
		return `did you mean "if"?`, false
	case "retries":
		return `did you mean "retry"?`, false
	}
	return "", false
}
