package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// exprView evaluates the expressions of a workflow against a run, and resolves nodes into actions.
type exprView struct {
	*runView
	// undecided is set for a preview. It is the approval whose values have yet to be filled in.
	undecided *templates.Node
}

// maxResolvedBytes bounds the actions of one visit, all items together.
const maxResolvedBytes = 32 << 20

// env returns the values that some expressions read. Of the nodes, it holds only those that the expressions name.
// The results of the expressions may be stored, so the values hold no secret.
func (v exprView) env(programs ...*expr.Program) map[string]any {
	nodes := map[string]any{}
	callbacks := map[string]any{}
	var budget, change map[string]any
	for _, program := range programs {
		for _, read := range program.Reads {
			switch name := read.Path[0]; {
			case name == "nodes" && nodes[read.Path[1]] == nil:
				nodes[read.Path[1]] = v.valuesOfNode(read.Path[1])
			case name == "callbacks":
				callbacks[read.Path[1]] = v.placeholderOf(read.Path[1])
			case name == "budget" && budget == nil:
				budget = v.budgets().values(v.world.Ledger)
			case name == "change" && change == nil:
				change = changeValues(v.masked(v.changeWithPush()))
			}
		}
	}
	outer := v.inherited().Outer
	env := map[string]any{
		"inputs": map[string]any(v.State.Origin.Inputs), "run": v.State.Origin.Values(), "nodes": nodes, "budget": budget,
		"change": change, "item": outer["item"], "matrix": outer["matrix"], "callbacks": callbacks,
	}
	if v.undecided != nil {
		return expr.AllowPending(env)
	}
	return env
}

func changeValues(change policies.Change) map[string]any {
	if change.Files == nil {
		change.Files = []string{}
	}
	return map[string]any{"files": change.Files, "lines": change.Lines}
}

// holds decides a condition on the files' real names, or a secret that is also a folder's name would hide that from it.
func (v exprView) holds(condition *templates.Condition, env map[string]any) (bool, error) {
	env = maps.Clone(env)
	if slices.ContainsFunc(condition.Reads, func(read expr.Read) bool { return read.Path[0] == "change" }) {
		env["change"] = changeValues(v.changeWithPush())
	}
	holds, err := condition.Holds(env)
	if err != nil {
		err = errors.New(v.mask(err.Error()))
	}
	return holds, err
}

func (v exprView) mask(text string) string {
	if v.world.Mask == nil {
		return text
	}
	return v.world.Mask(text)
}

// masked returns a copy of a change with no secret in the names of its files.
func (v exprView) masked(change policies.Change) policies.Change {
	maskAll := func(names []string) []string {
		names = slices.Clone(names)
		for i, name := range names {
			names[i] = v.mask(name)
		}
		return names
	}
	change.Files = maskAll(change.Files)
	change.Deleted = maskAll(change.Deleted)
	change.Protected = maskAll(change.Protected)
	change.DeletedTests = maskAll(change.DeletedTests)
	change.WeakenedTests = maskAll(change.WeakenedTests)
	change.Manifests = maskAll(change.Manifests)
	return change
}

// Values returns what expressions read as run.
func (o *Origin) Values() map[string]any {
	pull := cmp.Or(o.PullRequest, &PullRequest{})
	scheduledAt := ""
	if !o.ScheduledAt.IsZero() {
		scheduledAt = o.ScheduledAt.UTC().Format(time.RFC3339)
	}
	deployment := cmp.Or(o.Deployment, &DeploymentScope{})
	return map[string]any{
		"id":             o.WorkflowRun(),
		"workflow":       o.Workflow,
		"mode":           string(o.Mode),
		"actor":          o.Actor,
		"meta":           o.Meta,
		"commit":         o.Commit,
		"branch":         o.Branch,
		"tracked_branch": o.TrackedBranch,
		"draft":          o.Draft,
		"pull_request":   pull.Number,
		"fork":           pull.IsFork,
		"tag":            o.Tag,
		"base":           o.Base,
		"scheduled_at":   scheduledAt,
		"environment":    deployment.Environment,
		"release":        deployment.Release,
		"redeploy":       string(o.redeployKind()),
	}
}

func (v exprView) nodeValues(n *templates.Node) map[string]any {
	if n == v.undecided {
		return pendingNodeValues()
	}
	s := v.node(n)
	// A nil map is nil to ??, and yet its fields can be read.
	values := map[string]any{"status": string(s.Status()), "visits": s.Finished, "outputs": map[string]any(nil)}
	if n.FansOut() {
		values["outputs"] = nil
	}
	if s.Last != nil {
		values["comment"] = s.Last.Comment
	}
	if s.Finished > 0 {
		bindResult(values, s.Last, OutputsOf(n, s.Last))
		values["log"] = s.Last.Log
		delete(values, "attempt")
	}
	return values
}

// OutputsOf returns the outputs of a visit: an object, or for a for_each a list of them.
func OutputsOf(n *templates.Node, result *Result) any {
	if !n.FansOut() {
		if result.Outputs == nil {
			return map[string]any{}
		}
		return map[string]any(result.Outputs)
	}
	items := make([]any, len(result.Items))
	for i, item := range result.Items {
		items[i] = map[string]any(item)
	}
	return items
}

func bindResult(env map[string]any, result *Result, outputs any) {
	env["outcome"] = string(result.Outcome)
	env["outputs"] = outputs
	env["attempt"] = result.Attempts
	env["exit_code"] = nil
	if result.ExitCode != nil {
		env["exit_code"] = *result.ExitCode
	}
}

// resolve fills in a node's expressions: one action, or one for each item or leg.
func (v exprView) resolve(n *templates.Node) ([]Action, error) {
	if err := v.checkFileNames(n); err != nil {
		return nil, err
	}
	if !n.FansOut() {
		action, err := v.resolveAction(n, Action{})
		return []Action{action}, err
	}
	actions, err := v.fanOut(n)
	if err != nil {
		return nil, err
	}
	actions = v.State.Origin.Redeploy.onlyItsItem(n, actions)
	size := 0
	for i := range actions {
		if actions[i], err = v.resolveAction(n, actions[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", actions[i].Title(), err)
		}
		if size += len(canonical(actions[i])); size > maxResolvedBytes {
			return nil, fmt.Errorf("the commands of all items or legs are together larger than the limit of %d MB", maxResolvedBytes>>20)
		}
	}
	return actions, nil
}

// resolveAction completes an action that holds nothing but its item or leg.
func (v exprView) resolveAction(n *templates.Node, item Action) (action Action, err error) {
	action = item
	if action.Consumes, err = v.artifacts().consumed(n); err != nil {
		return action, err
	}
	envFor := func(programs []*expr.Program) map[string]any {
		if len(programs) == 0 {
			return nil
		}
		env := v.env(programs...)
		bindItem(env, action)
		return env
	}
	render := func(where string, text *templates.Text) string {
		rendered, renderErr := text.Render(envFor(text.Programs))
		if renderErr != nil && err == nil {
			err = fmt.Errorf("%s: %w", where, renderErr)
		}
		return rendered
	}
	if message := cmp.Or(n.Approval, n.Message); message != nil {
		action.Message = render("the message", message)
	}
	if n.Kind.Delivers() && strings.TrimSpace(action.Message) == "" {
		action.Message = v.commitMessage()
	}
	if n.Prompt != nil {
		action.Prompt = render("the prompt", n.Prompt)
	}
	if n.Offered == nil {
		for _, arg := range n.Arguments() {
			action.Args = append(action.Args, render("an argument", arg))
		}
	}
	if n.IsDeployment() {
		action.Environment = render("environment", n.Environment)
	}
	if n.Release != nil {
		action.Release = releaseLabel(render("release", n.Release))
	}
	if n.ComputedLock != nil {
		action.Lock = render("lock", n.ComputedLock)
	}
	if n.Kind.StartsProcess() || n.IsGroup() {
		action.Env = v.variables(n, action, render)
		var folderErr error
		action, folderErr = v.withFolders(n, action, render)
		err = cmp.Or(err, folderErr)
	}
	if err != nil {
		return action, err
	}
	action.Equipment, err = v.equipmentOf(n, func(text *templates.Text) (string, error) { return text.Render(envFor(text.Programs)) })
	if err == nil && n.IsGroup() {
		action.Outer = v.outerValues(n, action)
		action.PassedIn, err = v.artifacts().passedIn(n)
		return action, err
	}
	if err != nil || n.Called == nil && n.Offered == nil {
		return action, err
	}
	return withInputs(n, action, envFor)
}

// withInputs gives an action the inputs of the workflow or the capability that its node runs.
func withInputs(n *templates.Node, action Action, envFor func([]*expr.Program) map[string]any) (_ Action, err error) {
	given := map[string]any{}
	if n.Plan != "" {
		given["request"] = action.Prompt
	}
	for _, name := range slices.Sorted(maps.Keys(n.With)) {
		if given[name], err = n.With[name].Resolve(envFor(n.With[name].Programs())); err != nil {
			return action, fmt.Errorf("with %s: %w", name, err)
		}
	}
	if n.Offered != nil {
		return withArguments(action, n.Offered, given)
	}
	action.With, err = n.Called.BindInputs(given)
	return action, err
}

// withArguments gives an action a capability's inputs, as variables and in its list of arguments.
func withArguments(action Action, capability *templates.Capability, given map[string]any) (_ Action, err error) {
	if action.With, err = capability.Bind(given); err != nil {
		return action, err
	}
	if action.Env == nil {
		action.Env = map[string]string{}
	}
	maps.Copy(action.Env, Action{}.Variables(action.With))
	for _, arg := range capability.Run.Args {
		text, err := arg.Render(expr.AllowPending(map[string]any{"inputs": map[string]any(action.With)}))
		if err != nil {
			return action, fmt.Errorf("an argument: %w", err)
		}
		action.Args = append(action.Args, text)
	}
	return action, nil
}

// canonical returns the one JSON spelling of plain data.
func canonical(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("flow: %T is not plain data: %v", value, err))
	}
	return data
}

// checkFileNames refuses to give a step change.files as data if a secret is in one of the names. It would get the mask instead.
func (v exprView) checkFileNames(n *templates.Node) error {
	if !slices.ContainsFunc(v.dataPrograms(n), readsFileNames) {
		return nil
	}
	for _, name := range v.changeWithPush().Files {
		if masked := v.mask(name); masked != name {
			const hint = "have the step ask git for the names"
			return fmt.Errorf("change.files cannot be passed on, since a secret is in the name of %s; %s", masked, hint)
		}
	}
	return nil
}

// dataPrograms lists the expressions whose values a node's program or called workflow gets.
func (v exprView) dataPrograms(n *templates.Node) (programs []*expr.Program) {
	if n.FansOut() {
		programs = append(programs, n.FanOut().Programs()...)
	}
	for _, arg := range n.Arguments() {
		programs = append(programs, arg.Programs...)
	}
	for _, value := range n.With {
		programs = append(programs, value.Programs()...)
	}
	if !n.Kind.StartsProcess() && !n.IsGroup() {
		return programs
	}
	for _, text := range slices.Concat(v.Workflow.Equipment().Texts(), n.Equipment().Texts()) {
		programs = append(programs, text.Programs...)
	}
	for _, variables := range []map[string]*templates.Text{v.Workflow.Env, n.Env} {
		for _, text := range variables {
			programs = append(programs, text.Programs...)
		}
	}
	return programs
}

func readsFileNames(program *expr.Program) bool {
	return slices.ContainsFunc(program.Reads, func(read expr.Read) bool {
		return read.Path[0] == "change" && (len(read.Path) == 1 || read.Path[1] == "files")
	})
}

// commitMessage makes a commit message of the task that the run was given.
func (v exprView) commitMessage() string {
	const longestSubject, longestBody = 72, 4000
	task := v.task()
	subject, body, _ := strings.Cut(task, "\n")
	if short := fmt.Sprintf("%.*s", longestSubject, subject); short != subject {
		// A subject that is too long is cut, at a space if it has one. The body then holds the whole task.
		wholeWords := short[:max(0, strings.LastIndexByte(short, ' '))]
		subject = cmp.Or(wholeWords, fmt.Sprintf("%.*s", longestSubject-1, short)) + "…"
		body = task
	}
	return strings.TrimSpace(fmt.Sprintf("%s\n\n%.*s", strings.TrimSpace(subject), longestBody, strings.TrimSpace(body)))
}

// task says what the run was asked to do: by its inputs, or else by the first prompt to an agent that is no reviewer,
// or else by the workflow's description.
func (v exprView) task() string {
	origin := &v.State.Origin
	title, _ := origin.Inputs["title"].(string)
	task, _ := origin.Inputs["task"].(string)
	if given := strings.TrimSpace(cmp.Or(title, task)); given != "" {
		return given
	}
	for _, n := range v.Workflow.Order {
		tasks := v.node(n).Tasks
		if n.Kind != templates.KindAgent || hasDuty(n, templates.Reviewer) || len(tasks) == 0 {
			continue
		}
		if prompt := strings.TrimSpace(tasks[0].Action.Prompt); prompt != "" {
			return prompt
		}
	}
	return cmp.Or(strings.TrimSpace(v.Workflow.Description), "Apply the change of "+origin.Workflow)
}

// runOutputs resolves the outputs of a run that has succeeded. It returns nil if the workflow declares none.
func (v exprView) runOutputs() (expr.Values, error) {
	if len(v.Workflow.Outputs) == 0 {
		return nil, nil
	}
	outputs := expr.Values{}
	for _, name := range slices.Sorted(maps.Keys(v.Workflow.Outputs)) {
		declared := v.Workflow.Outputs[name]
		value, err := declared.Resolve(v.env(declared.Programs()...))
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", name, err)
		}
		outputs[name] = value
	}
	return outputs, nil
}
