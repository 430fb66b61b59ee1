package templates

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Triggers says what starts a workflow without a person.
//
//nolint:lll // A struct tag cannot be wrapped.
type Triggers struct {
	yamldoc.Origin
	Schedule    []*Schedule         `json:"schedule,omitempty" jsonschema:"When a server starts it."`
	Push        *PushTrigger        `json:"push,omitempty" jsonschema:"Starts it on each commit that a branch moves to, or on each new tag."`
	PullRequest *PullRequestTrigger `json:"pull_request,omitempty" jsonschema:"Starts it on the merge result of each pull request's new head. It needs forge in the project file."`
	Webhook     *WebhookTrigger     `json:"webhook,omitempty" jsonschema:"Starts it on each signed delivery to its address."`
}

// PushTrigger says which moves of a branch, and which new tags, start a workflow.
//
//nolint:lll // A struct tag cannot be wrapped.
type PushTrigger struct {
	yamldoc.Origin
	Branches Names   `json:"branches,omitempty" jsonschema:"Globs of branches. One that starts with ! leaves out. Default: all, or none if there are tags."`
	Tags     Names   `json:"tags,omitempty" jsonschema:"Globs of tags. A new tag that matches starts a run, whatever paths says. Default: none."`
	Paths    Names   `json:"paths,omitempty" jsonschema:"Globs of files, of which one must have changed. One that starts with ! leaves out, and one that ends in $ matches no folder. Default: any change."`
	Overlap  Overlap `json:"overlap,omitempty" jsonschema:"What a push does while an earlier run of its branch has not ended. Default: allow."`
}

// CoversBranch reports whether a push to a branch can start the workflow.
func (p *PushTrigger) CoversBranch(branch string) bool {
	if p.isOnlyForTags() {
		return false
	}
	return passes(p.Branches, func(glob string) bool { return MatchesBranch(glob, branch) })
}

// CoversTag reports whether a new tag starts the workflow.
func (p *PushTrigger) CoversTag(tag string) bool {
	return len(p.Tags) > 0 && passes(p.Tags, func(glob string) bool { return MatchesBranch(glob, tag) })
}

func (p *PushTrigger) isOnlyForTags() bool { return len(p.Tags) > 0 && len(p.Branches) == 0 }

// CoversFiles reports whether a change to some files starts the workflow.
func (p *PushTrigger) CoversFiles(files []string) bool {
	return len(p.Paths) == 0 || slices.ContainsFunc(files, func(file string) bool {
		return passes(p.Paths, func(glob string) bool { return matchesPath(glob, file) })
	})
}

// matchesPath lets a glob match a folder above the file too, unless the glob ends in $.
func matchesPath(glob, file string) bool {
	if whole, isFilesOnly := strings.CutSuffix(glob, "$"); isFilesOnly {
		return doublestar.MatchUnvalidated(strings.TrimPrefix(whole, "./"), file)
	}
	return MatchesAny([]string{glob}, file)
}

// passes lets the last glob that matches decide. A list that starts by leaving out starts from everything.
func passes(globs []string, matches func(glob string) bool) bool {
	for _, glob := range slices.Backward(globs) {
		if glob, leavesOut := strings.CutPrefix(glob, "!"); matches(glob) {
			return !leavesOut
		}
	}
	return len(globs) == 0 || strings.HasPrefix(globs[0], "!")
}

// PullRequestTrigger says which pull requests start a workflow.
//
//nolint:lll // A struct tag cannot be wrapped.
type PullRequestTrigger struct {
	yamldoc.Origin
	Branches  Names `json:"branches,omitempty" jsonschema:"Globs of the branches that they are to be merged into. One that starts with ! leaves out. Default: all."`
	Paths     Names `json:"paths,omitempty" jsonschema:"Globs of files, of which they must change one. One that starts with ! leaves out, and one that ends in $ matches no folder. Default: any change."`
	Approvers Names `json:"approvers,omitempty" jsonschema:"People or groups who may let a fork's code run. Default: anyone."`
}

// Filter returns its globs, which work as those of a push.
func (p *PullRequestTrigger) Filter() *PushTrigger {
	return &PushTrigger{Origin: p.Origin, Branches: p.Branches, Paths: p.Paths}
}

// WebhookTrigger says which deliveries start a workflow, and with what inputs.
//
//nolint:lll // A struct tag cannot be wrapped.
type WebhookTrigger struct {
	yamldoc.Origin
	Secret string            `json:"secret" jsonschema:"The name of the project's secret that deliveries are signed with."`
	If     *Condition        `json:"if,omitempty" jsonschema:"Which deliveries start a run, by their event and payload. Default: all."`
	Params map[string]*Value `json:"params,omitempty" jsonschema:"Inputs, made of the event and payload. Default: the payload's fields of the same names."`
}

var deliveryType = expr.Object("name", map[string]*expr.Type{"event": expr.String, "payload": {Kind: expr.KindObject}})

// Read returns the inputs that a delivery gives a workflow, or nil if it is to start no run.
func (h *WebhookTrigger) Read(w *Workflow, event string, payload map[string]any) (map[string]any, error) {
	env := map[string]any{"event": event, "payload": payload}
	if h.If != nil {
		if holds, err := h.If.Holds(env); !holds {
			return nil, err
		}
	}
	var problems []error
	given := map[string]any{}
	for _, input := range w.Prompts() {
		value := payload[input.Name]
		err := error(nil)
		// Whoever names the fields to take does not expect the sender to choose the other inputs.
		if param := h.Params[input.Name]; param != nil {
			value, err = param.Resolve(env)
		} else if h.Has("params") {
			value = nil
		}
		switch {
		case err != nil:
			problems = append(problems, fmt.Errorf("input %q: %w", input.Name, err))
		case value != nil:
			given[input.Name] = value
		case input.Required:
			problems = append(problems, fmt.Errorf("the payload has no value for the input %q", input.Name))
		}
	}
	return given, errors.Join(problems...)
}

func (c *checker) checkTriggers() {
	c.checkSchedules()
	if push := c.On.Push; push != nil {
		c.checkPush(push)
	}
	if pull := c.On.PullRequest; pull != nil {
		c.checkCommitTrigger("pull_request", "a pull request runs on its merge result", pull.Filter())
		if pull.Has("approvers") && len(pull.Approvers) == 0 {
			c.report(pull.Source.Key("approvers"), "name people or groups, or remove the key to let anyone decide", "approvers is empty")
		}
	}
	if hook := c.On.Webhook; hook != nil && hook.Source.CanBeMap() {
		c.checkWebhook(hook)
	}
}

func (c *checker) checkPush(push *PushTrigger) {
	c.checkCommitTrigger("push", "a push runs on the pushed commit", push)
	checkGlobs(c.File, push.Source.Get("tags"))
	push.Overlap = cmp.Or(push.Overlap, Allow)
	if push.Has("tags") && len(push.Tags) == 0 {
		c.report(push.Source.Key("tags"), `write tags: ["**"] for every tag, or remove the key`, "tags is empty")
	}
	if push.isOnlyForTags() && push.Has("paths") {
		const hint = "add branches, or remove paths"
		c.report(push.Source.Key("paths"), hint, "paths does nothing here: it filters pushes to branches, and only tags start this workflow")
	}
}

func (c *checker) checkCommitTrigger(key, runsOn string, filter *PushTrigger) {
	at := c.On.Source.Key(key)
	checkGlobs(c.File, filter.Source.Get("branches"))
	checkGlobs(c.File, filter.Source.Get("paths"))
	if c.Workspace == InPlace {
		c.report(at, "remove workspace: inplace", "%s, which takes a worktree", runsOn)
	}
	for _, name := range c.requiredInputs() {
		c.report(at, "give it a default", "a %s gives no inputs, and %q is required", strings.ReplaceAll(key, "_", " "), name)
	}
}

func (c *checker) checkWebhook(hook *WebhookTrigger) {
	if !hook.Has("secret") {
		const hint = "write secret: NAME, and store its value with sluice secrets set NAME"
		c.report(c.On.Source.Key("webhook"), hint, "a webhook needs the secret that its deliveries are signed with")
	} else {
		checkSecretName(c.File, hook.Source.Get("secret"))
	}
	at := exprSite{checker: c, scope: deliveryType}
	at.condition(hook.If)
	for _, value := range hook.Params {
		at.value(value)
	}
	c.checkParams(hook.Source, hook.Params)
	for _, name := range c.requiredInputs() {
		if hook.Has("params") && hook.Params[name] == nil {
			const hint = "give it a value under params, or a default"
			c.report(hook.Source.Key("params"), hint, "the webhook leaves out the input %q, which is required", name)
		}
	}
}

// checkParams holds what a trigger gives against the workflow's inputs.
func (c *checker) checkParams(trigger *yamldoc.Node, params map[string]*Value) {
	for _, entry := range trigger.Get("params").Entries() {
		name := entry.Key.Text
		if input := c.Inputs[name]; input != nil {
			c.checkArgument(name, input, params[name])
		} else {
			c.report(entry.Key, inputHint(name, slices.Sorted(maps.Keys(c.Inputs))), "the workflow has no input %q", name)
		}
	}
}
