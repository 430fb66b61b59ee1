package templates

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// RunType describes run, in workflows and in policy rules.
var RunType = expr.Object("field", map[string]*expr.Type{
	"id": expr.String, "workflow": expr.String, "mode": expr.OneOf(Mode("").Choices()...), "actor": expr.String, "meta": expr.String,
	"commit": expr.String, "branch": expr.String, "tracked_branch": expr.String, "draft": expr.Boolean,
	"pull_request": expr.Number, "fork": expr.Boolean, "tag": expr.String, "base": expr.String, "scheduled_at": expr.String,
	"environment": expr.String, "release": expr.String, "redeploy": expr.OneOf("", "promotion", "rollback"),
})

// ChangeType describes change in workflows. Policy rules see more of it.
var ChangeType = expr.Object("field", map[string]*expr.Type{"files": expr.Strings, "lines": expr.Number})

var nodeStatusType = expr.OneOf(
	"pending",
	"running",
	"waiting",
	"succeeded",
	"failed",
	"rejected",
	"skipped",
	"not_reached",
	"interrupted",
	"cancelled",
)

// OutputsType describes what one attempt of a node returns.
func (n *Node) OutputsType() *expr.Type {
	callsUnknownWorkflow := n.Kind.Calls() && n.Called == nil
	runsUnknownCapability := n.Has("capability") && n.Offered == nil
	if n.Kind == "" || callsUnknownWorkflow || runsUnknownCapability {
		return expr.Any
	}
	fields := map[string]*expr.Type{}
	if n.Called != nil {
		for name, value := range n.Called.Outputs {
			fields[name] = &expr.Type{Kind: value.Kind()}
		}
	}
	maps.Copy(fields, n.Kind.spec().outputs)
	if n.Kind == KindAgent && len(n.Outputs) == 0 {
		fields[FreeText] = expr.String
	}
	if n.Composes() {
		fields[PlanValue], fields["unresolved"] = expr.String, expr.String
	}
	for name, output := range n.Outputs {
		fields[name] = &output.Type
	}
	return expr.Object("output", fields)
}

// mayHaveOutputs is false for most nodes. Those share one type, so that a large workflow stays cheap to check.
func (n *Node) mayHaveOutputs() bool {
	takesOutputsFromElsewhere := n.Kind.Calls() || n.Form() == KindCapability
	return n.Outputs != nil || n.FansOut() || n.Kind == "" || takesOutputsFromElsewhere || n.Kind.spec().outputs != nil
}

func (n *Node) visitOutputsType() *expr.Type {
	if n.FansOut() {
		return expr.ListOf(n.OutputsType())
	}
	return n.OutputsType()
}

var (
	outcomeType = expr.OneOf(Outcomes...)
	silentNode  = expr.Object("field", map[string]*expr.Type{
		"status": nodeStatusType, "outcome": outcomeType, "outputs": expr.Object("output", nil),
		"exit_code": expr.Number, "log": expr.String, "comment": expr.String, "visits": expr.Number,
	})
)

func (c *checker) inputsType() *expr.Type {
	inputs := map[string]*expr.Type{}
	for name, input := range c.Inputs {
		inputs[name] = input.exprType()
		if input.Has("type") && input.Type == "" {
			inputs[name] = expr.Any
		}
	}
	return expr.Object("input", inputs)
}

// exprType describes the node to the expressions that read it.
func (n *Node) exprType() *expr.Type {
	if !n.mayHaveOutputs() {
		return silentNode
	}
	return silentNode.With(map[string]*expr.Type{"outputs": n.visitOutputsType()})
}

// envScope returns the names that the workflow's own keys can read, which are evaluated before any of its nodes has run.
func (c *checker) envScope() *expr.Type {
	if c.Group != nil {
		return c.outerScope()
	}
	return expr.Object("name", map[string]*expr.Type{
		"inputs": c.inputsType(),
		"run":    RunType,
		"change": ChangeType,
		"budget": c.loader.Project.BudgetType(),
	})
}

func (c *checker) checkExpressions() {
	nodes := &expr.Type{Kind: expr.KindObject, Noun: "node", ByName: true, Fields: make(map[string]*expr.Type, len(c.Order))}
	if c.Group != nil {
		c.addOuterNodes(nodes)
	}
	for _, n := range c.Order {
		nodes.Fields[n.ID] = n.exprType()
	}
	base := c.envScope()
	for _, text := range c.Env {
		exprSite{checker: c, scope: base, reachesProcess: true}.text(text)
	}
	exprSite{checker: c, scope: base}.equipment(c.Equipment())
	scope := c.withCallbacks(base.With(map[string]*expr.Type{"nodes": nodes}))
	c.scope = scope
	c.checkGroupExpressions(nodes)
	for _, n := range c.Order {
		c.checkNodeExpressions(n, scope)
	}
	for _, entry := range c.Source.Get("outputs").Entries() {
		c.checkName(entry.Key, "an output", validName())
		exprSite{checker: c, scope: scope}.value(c.Outputs[entry.Key.Text])
	}
}

func (c *checker) checkNodeExpressions(n *Node, scope *expr.Type) {
	before := exprSite{checker: c, reader: n, scope: scope}
	before.condition(n.If)
	for _, condition := range n.Preconditions {
		before.condition(condition)
	}
	before.inAction = true
	before.prompt(n)
	before.text(n.Approval)
	before.text(n.Message)
	before.lock(n)
	before.deployment(n)
	if !n.IsGroup() {
		c.checkFanOut(n)
	}
	step := before
	step.scope = n.legScope(scope)
	step.text(n.Dir)
	for _, source := range n.Sources {
		step.text(source)
	}
	process := step
	process.reachesProcess = true
	for _, text := range n.Env {
		process.text(text)
	}
	step.equipment(n.Equipment())
	taker := cmp.Or(n.Called, &Workflow{})
	if n.Offered != nil {
		// Its command has been checked where it stands, and is shared.
		taker = n.Offered.signature
	} else if n.Form() != KindCapability {
		process.command(n.Command())
	}
	if n.Command() == nil {
		for _, argument := range n.Arguments() {
			step.text(argument)
		}
	}
	for name, value := range n.With {
		process.value(value)
		if taker.Inputs[name] != nil {
			c.checkArgument(name, taker.Inputs[name], value)
		}
	}
	if n.Retry != nil && n.Retry.When != nil {
		step.afterAttempt(n.OutputsType()).condition(n.Retry.When)
	}
	for _, t := range n.Transitions {
		if t.When != nil {
			after := before.afterAttempt(n.visitOutputsType())
			after.finished = true
			after.condition(t.When)
		}
	}
}

// checkFanOut checks a node's for_each or matrix. For a group, that comes before its nodes, which read the matrix.
func (c *checker) checkFanOut(n *Node) {
	site := exprSite{checker: c, reader: n, scope: c.scope, inAction: true}
	if n.ForEach != nil {
		site.value(n.ForEach)
		c.checkItems(n.ForEach)
	}
	if n.Matrix != nil {
		site.value(n.Matrix)
		c.checkMatrix(n)
	}
}

// Scope returns the names that an expression can read under a key of a node, or with no node of the workflow.
func (w *Workflow) Scope(n *Node, key string) *expr.Type {
	at := exprSite{scope: cmp.Or(w.scope, expr.Object("name", nil))}
	if n != nil && !slices.Contains([]string{"if", "for_each", "matrix", "lock", "environment", "release", "transitions"}, key) {
		at.scope = n.legScope(at.scope)
	}
	isSetting := slices.Contains([]string{"env", "tools", "image", "services"}, key)
	switch {
	case n == nil && key == "on":
		at.scope = deliveryType
	case n == nil && isSetting && w.Group != nil && w.Outer.scope != nil:
		at.scope = w.Group.legScope(w.Outer.scope)
	case n == nil && isSetting:
		at.scope = at.scope.With(nil)
		delete(at.scope.Fields, "nodes")
		delete(at.scope.Fields, callbacksName)
	case n != nil && key == "retry":
		at = at.afterAttempt(n.OutputsType())
	case n != nil && key == "transitions":
		at = at.afterAttempt(n.visitOutputsType())
	}
	return at.scope
}

func (c *checker) checkItems(list *Value) {
	if kind := list.Kind(); kind != expr.KindList && (kind != expr.KindAny || list.IsLiteral()) {
		c.report(list.Source, "write [a, b], or one ${{ }} that gives a list", "for_each must be a list")
	} else if len(list.Source.Items) > MaxItems {
		c.report(list.Source, "handle several in each item", "for_each has more than %d items", MaxItems)
	}
}

func (c *checker) checkArgument(name string, input *Input, value *Value) {
	hint := "give it a value that fits the input's type and choices"
	switch have, want := value.Kind(), input.kind(); {
	case value.IsLiteral():
		if _, err := input.Accept(value.Source.Value()); err != nil {
			c.report(value.Source, hint, "input %q: %v", name, err)
		}
	case have == want || have == expr.KindAny || have == expr.KindString:
	case want != expr.KindString || have == expr.KindList || have == expr.KindObject:
		c.report(value.Source, hint, "input %q is a %s, but this is of type %s", name, want, have)
	}
}

// exprSite is a place where expressions stand, and what they may read there.
type exprSite struct {
	*checker
	scope  *expr.Type
	reader *Node
	// finished is set where the reader's own visit has ended.
	finished bool
	inAction bool
	// reachesProcess is set where a value goes to a step's process, or to the inputs of a called workflow.
	reachesProcess bool
}

func (s exprSite) afterAttempt(outputs *expr.Type) exprSite {
	s.inAction = false
	s.scope = s.scope.With(map[string]*expr.Type{
		"outputs":   outputs,
		"exit_code": expr.Number,
		"attempt":   expr.Number,
		"outcome":   outcomeType,
	})
	return s
}

func (s exprSite) condition(c *Condition) {
	c.Compile(s.File, s.scope)
	if c != nil && c.Program != nil {
		s.checkReads(c.Source, c.Program)
	}
}

func (s exprSite) text(t *Text) {
	if t != nil {
		t.Template = s.template(t.Source)
	}
}

// prompt compiles an agent's prompt. A mistake in a prompt file is reported in that file.
func (s exprSite) prompt(n *Node) {
	if n.promptFile != nil && len(n.promptFile.Problems) == 0 {
		inFile := *s.checker
		inFile.Workflow = &Workflow{File: n.promptFile, Nodes: s.Nodes, ancestors: s.ancestors, Group: s.Group}
		s.checker = &inFile
		n.Prompt = &Text{Source: n.promptFile.Whole()}
	}
	s.text(n.Prompt)
}

func (s exprSite) template(at *yamldoc.Node) *expr.Template {
	if s.File.Full() {
		return nil
	}
	template, problems := expr.ParseTemplate(at.Text, s.scope)
	s.File.ReportExpr(at, problems)
	if template != nil {
		s.checkReads(at, template.Programs...)
	}
	return template
}

func (s exprSite) value(v *Value) {
	v.templates = map[*yamldoc.Node]*expr.Template{}
	var walk func(*yamldoc.Node)
	walk = func(n *yamldoc.Node) {
		if _, seen := v.templates[n]; !seen && strings.Contains(n.Text, expr.Open) {
			v.templates[n] = s.template(n)
		}
		for _, item := range n.Items {
			walk(item)
		}
		for _, field := range n.Fields {
			walk(field.Value)
		}
	}
	walk(v.Source)
}

// The search for a shell's script stops after this many arguments, so that a long command costs no more than its length.
const argumentsBeforeScript = 32

func (s exprSite) command(command *Command) {
	if command == nil {
		return
	}
	s.refuseSplice(command.Source)
	args := make([]string, len(command.Args))
	for i, arg := range command.Args {
		args[i] = arg.Source.Text
	}
	// The shell may come after a wrapper, such as env, sudo or docker run.
	scripts := map[int]bool{}
	for i := range args {
		if i > 0 && strings.Contains(args[i], expr.Open) {
			continue
		}
		if at := InlineScript(args[i:min(len(args), i+argumentsBeforeScript)]); at >= 0 {
			scripts[i+at] = true
		}
	}
	for i := range scripts {
		s.refuseSplice(command.Args[i].Source)
	}
	for i, arg := range command.Args {
		if !scripts[i] || !strings.Contains(args[i], expr.Open) {
			s.text(arg)
		}
	}
}

// refuseSplice reports each ${{ }} in a script, with the form that keeps the value data.
func (s exprSite) refuseSplice(script *yamldoc.Node) {
	for _, rest := range strings.Split(script.Text, expr.Open)[1:] {
		inner, _, _ := strings.Cut(rest, expr.Close)
		source := strings.TrimSpace(inner)
		name := strings.ToUpper(strings.ReplaceAll(source[strings.LastIndex(source, ".")+1:], "-", "_"))
		if !validVariable().MatchString(name) || slices.Contains([]string{"PATH", "HOME", "ENV", "IFS", "SHELL", "USER", "PWD"}, name) {
			name = "VALUE"
		}
		hint := fmt.Sprintf(`write "$%s" in the script`, name)
		if input, ok := strings.CutPrefix(source, "inputs."); ok && s.Inputs[input] != nil {
			hint += fmt.Sprintf(`, or just "$%s", which is set already`, InputVariable(input))
		}
		s.File.ReportNear(script, expr.Open+inner,
			fmt.Sprintf(`${{ }} inside a script would run its value as code; pass it as env: {%s: %q}`, name, "${{ "+source+" }}"), hint)
	}
}

func (s exprSite) checkReads(at *yamldoc.Node, programs ...*expr.Program) {
	for _, program := range programs {
		for _, read := range program.Reads {
			switch read.Path[0] {
			case "budget":
				s.loader.ReadsBudget = true
			case callbacksName:
				s.checkCallbackRead(at, program, read)
			case "nodes":
				s.checkNodeRead(at, read)
			case "outputs":
				// A capability's condition belongs to no node.
				if s.reader != nil {
					s.reader.addOutputUse(s.reader, read.Path[1:])
				}
			}
		}
	}
}

// checkNodeRead records that an expression reads a node, and reports it if that node cannot have run yet.
func (s exprSite) checkNodeRead(at *yamldoc.Node, read expr.Read) {
	other := s.Nodes[read.Path[1]]
	if other == nil {
		s.checkOuterRead(at, read)
		return
	}
	other.LogIsRead = other.LogIsRead || len(read.Path) == 2 || read.Path[2] == "log"
	if len(read.Path) == 2 || read.Path[2] == "outputs" {
		other.addOutputUse(s.reader, read.Path[min(3, len(read.Path)):])
	}
	if s.inAction && s.Precedes(other, s.reader) {
		s.reader.Uses = append(s.reader.Uses, other)
		if len(read.Path) == 2 || read.Path[2] == "outputs" {
			other.OutputReaders = append(other.OutputReaders, s.reader)
		}
		if len(read.Path) == 2 || read.Path[2] == "comment" {
			other.CommentReaders = append(other.CommentReaders, s.reader)
		}
	}
	if s.reader == nil || other == s.reader && s.finished || s.mayHaveRun(other, s.reader) {
		return
	}
	hint := fmt.Sprintf("add %s to the needs of %s", other.ID, s.reader.ID)
	if other == s.reader || s.Precedes(s.reader, other) {
		hint = "read a node that comes before this one, or one from an earlier round of a loop"
	}
	s.File.ReportNear(at, read.Near, fmt.Sprintf("node %q reads %q, which cannot have run yet", s.reader.ID, other.ID), hint)
}
