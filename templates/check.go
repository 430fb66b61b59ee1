package templates

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sluice/lazy"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// checker finds the mistakes in one workflow, and fills in what the engine needs as it goes.
type checker struct {
	*Workflow
	loader *Loader
	// sorted holds the nodes so that each follows those before it.
	sorted []*Node
	// inCycle holds the nodes in or after a cycle, about whose order nothing more is said.
	inCycle map[*Node]bool
	loops   []loop
	// planner is set while the workflow of a plan node is checked.
	planner *Planner
	// groups holds the checker of each group in the workflow. In a group's checker, outer leads back.
	groups map[*Node]*checker
	outer  *checker
}

var (
	validName     = lazy.Regexp(`^[\pL\pN_][\pL\pN\pM_-]*$`)
	validInput    = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	validVariable = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// StepVariables are the variables that the engine sets for a step.
var StepVariables = []string{
	"SLUICE_RUN",
	"SLUICE_NODE",
	"SLUICE_ATTEMPT",
	"SLUICE_IDEMPOTENCY_KEY",
	"SLUICE_OUTPUT",
	"SLUICE_ITEM",
	"SLUICE_COMMENT",
	"SLUICE_USAGE",
}

func (c *checker) report(at *yamldoc.Node, hint, format string, args ...any) {
	c.File.Report(at, fmt.Sprintf(format, args...), hint)
}

func (c *checker) check() {
	root := c.File.Root
	if count := countNodes(root); count > MaxNodes {
		const hint = "split it into workflows that call each other"
		c.report(root.Key("nodes"), hint, "the workflow has %d nodes, more than the limit of %d", count, MaxNodes)
		return
	}
	if count := countExpressions(root); count > MaxExpressions {
		const hint = "split it into workflows that call each other"
		c.report(root.Key("nodes"), hint, "the workflow has %d ${{ }} expressions, more than the limit of %d", count, MaxExpressions)
		return
	}
	c.checkStructure(root)
	c.checkReferences()
}

// checkStructure reads a workflow or a group, and checks all that does not depend on the workflow around a group.
func (c *checker) checkStructure(root *yamldoc.Node) {
	noun := "the workflow"
	if c.Group != nil {
		noun = "the group"
	}
	c.groups = map[*Node]*checker{}
	c.File.Decode(noun, root, c.Workflow)
	entries := root.Get("nodes").Entries()
	if len(entries) == 0 && root.CanBeMap() && root.Get("nodes").CanBeMap() {
		c.report(root.Key("nodes"), "add one, as nodes: {hello: {run: echo hello}}", "%s has no nodes", noun)
	}
	if !c.Has("concurrency") {
		c.Concurrency = DefaultConcurrency
	}
	if c.Group != nil {
		c.inheritFromOuter()
	}
	c.checkRange(root, "concurrency", c.Concurrency, 1, MaxConcurrency)
	checkBudget(c.File, root)
	c.checkInputs()
	c.checkTriggers()
	c.checkCache()
	c.checkVariables(root.Get("env"), true)
	c.checkLabels(root)
	c.checkResources(c.Resources)
	c.checkWorkflowEquipment()
	for _, entry := range entries {
		node := c.Nodes[entry.Key.Text]
		node.ID = entry.Key.Text
		node.key = entry.Key
		node.Owner = c.Workflow
		node.Index = len(c.Order)
		c.Order = append(c.Order, node)
		c.checkNode(node)
	}
	c.checkGraph()
	c.markAgentsWork()
	c.checkDelivery()
}

// checkReferences checks what names other nodes, which in a group may be those around it.
func (c *checker) checkReferences() {
	c.checkConsumes()
	c.checkExpressions()
	c.markShipping()
	c.checkRedeploysOnFailure()
	c.checkUndoingOfCalls()
	c.checkStepsOfDeployments()
	c.checkPrerequisites()
	c.checkStacks()
}

// countNodes counts the nodes of a workflow with those of its groups.
func countNodes(workflow *yamldoc.Node) (count int) {
	for _, entry := range workflow.Get("nodes").Entries() {
		count += 1 + countNodes(entry.Value)
	}
	return count
}

// countExpressions counts an aliased value at each use, where it is compiled.
func countExpressions(n *yamldoc.Node) int {
	count := strings.Count(n.Text, expr.Open)
	for _, item := range n.Items {
		count += countExpressions(item)
	}
	for _, field := range n.Fields {
		count += countExpressions(field.Value)
	}
	return count
}

func (c *checker) checkRange(parent *yamldoc.Node, key string, value, least, most int) {
	if at := parent.Get(key); at != nil && at.Kind == yamldoc.Scalar && (value < least || value > most) {
		c.report(at, fmt.Sprintf("choose a number from %d to %d", least, most), "%s cannot be %d", key, value)
	}
}

// IsValidName reports whether text can name a node.
func IsValidName(text string) bool { return len(text) <= 128 && validName().MatchString(text) }

func (c *checker) checkName(key *yamldoc.Node, noun string, valid *regexp.Regexp) {
	if len(key.Text) > 128 || !valid.MatchString(key.Text) {
		c.report(key, "use up to 128 letters, digits, _ and -, starting with a letter", "%q is not a valid name for %s", key.Text, noun)
	}
}

func (c *checker) checkLabels(of *yamldoc.Node) {
	for _, label := range of.Get("runs_on").Each() {
		if label.Kind == yamldoc.Scalar {
			c.checkName(label, "a label", validName())
		}
	}
}

func (c *checker) checkInputs() {
	variables := map[string]string{}
	for _, entry := range c.Source.Get("inputs").Entries() {
		name := entry.Key.Text
		input := c.Inputs[name]
		c.checkName(entry.Key, "an input", validInput())
		if other, taken := variables[InputVariable(name)]; taken {
			c.report(entry.Key, "rename one", "inputs %q and %q would both be %s", other, name, InputVariable(name))
		}
		variables[InputVariable(name)] = name
		if input.Has("type") && input.Type == "" {
			continue
		}
		choices := input.Source.Get("choices")
		if choices != nil && len(choices.Each()) == 0 {
			c.report(input.Source.Key("choices"), "list at least one, or remove the key", "input %q has no choices", name)
		}
		for _, choice := range choices.Each() {
			if _, err := parseAs(input.kind(), choice.Text); err != nil && input.kind() != expr.KindList {
				c.report(choice, "make the choices fit the type", "a choice of input %q: %v", name, err)
			}
		}
		if input.Default == nil {
			continue
		}
		if at := input.Default.Source; strings.Contains(at.Text, expr.Open) {
			c.File.ReportNear(at, expr.Open, "${{ }} does not work in a default", "use ?? where the input is read")
		} else if _, err := input.Accept(at.Value()); err != nil {
			c.report(at, `make the default fit the type and the choices; write "" for empty text`, "the default of input %q: %v", name, err)
		}
	}
}

func (c *checker) checkNode(n *Node) {
	c.checkName(n.key, "a node", validName())
	c.findKind(n)
	c.checkKeys(n)
	c.checkLabels(n.Source)
	c.checkResources(n.Resources)
	c.checkStep(n)
	c.checkRetry(n)
	checkBudget(c.File, n.Source)
	if c.planner != nil {
		c.joinPlanning(n)
	} else if checkKind := n.Kind.spec().check; checkKind != nil {
		checkKind(c, n)
	}
	// This comes last, as only now is a capability a run node, and a plan a call.
	if !n.Has("runs_on") && n.Kind.HasAttempts() {
		n.RunsOn = c.RunsOn
	}
	if n.IsGroup() {
		n.RunsOn = n.Called.RunsOn
	}
	c.checkDeployment(n)
	c.checkSecretEnvironments(n)
	c.checkFolders(n)
	if n.Kind.StartsProcess() {
		n.Resources = n.Resources.over(c.Resources)
	}
	c.checkNodeEquipment(n)
}

// checkKeys reports the keys that do nothing on the node's kind.
func (c *checker) checkKeys(n *Node) {
	if n.Kind == "" {
		return
	}
	for _, field := range n.Source.Fields {
		kinds, isRestricted := kindsByKey[field.Key.Text]
		if isRestricted && !slices.Contains(kinds, n.Kind) {
			c.report(field.Key, "it works on: "+joinKinds(kinds), "%s does nothing on %s node", field.Key.Text, withArticle(n.Kind))
		}
	}
}

// checkStep looks at the keys that say how a process runs.
func (c *checker) checkStep(n *Node) {
	c.checkVariables(n.Source.Get("env"), n.Command() != nil && n.Command().Script != "")
	checkGlobs(c.File, n.Source.Get("artifacts"))
	checkGlobs(c.File, n.Source.Get("report"))
	for _, entry := range n.Source.Get("outputs").Entries() {
		c.checkName(entry.Key, "an output", validName())
	}
	for _, key := range []string{"shell", "tags"} {
		for _, at := range n.Source.Get(key).Each() {
			if strings.Contains(at.Text, expr.Open) || at.Kind == yamldoc.Scalar && strings.TrimSpace(at.Text) == "" {
				c.report(at, "write a fixed name", "%s cannot be empty or hold ${{ }}", key)
			}
		}
	}
	c.checkLock(n)
	if n.Timeout != nil && *n.Timeout == 0 {
		c.report(n.Source.Get("timeout"), "every step is bounded; choose a long one, such as 24h", "timeout cannot be zero")
	}
	if command := n.Command(); command != nil && command.Args != nil && n.Has("shell") {
		c.report(n.Source.Key("shell"), "write the command as a script, or remove shell", "a list of arguments runs without a shell")
	}
	c.checkSecrets(n)
}

// findKind sets the node's kind from its keys. The kind stays empty if the node has no action.
func (c *checker) findKind(n *Node) {
	// An unknown key is most likely the action, misspelt, and has been reported.
	isReported := !n.Source.CanBeMap()
	if n.IsGroup() {
		n.Kind = KindGroup
	}
	for _, field := range n.Source.Fields {
		switch kind := Kind(field.Key.Text); {
		case !kind.hasKey():
			isReported = isReported || !yamldoc.HasKey[Node](field.Key.Text)
		case n.Kind == "":
			n.Kind = kind
		default:
			const hint = "a node does one thing; split it in two and join them with needs"
			c.report(field.Key, hint, "node %q has both %s and %s", n.ID, n.Kind.Key(), kind)
		}
	}
	if n.Kind != "" || isReported {
		return
	}
	if len(n.Transitions) > 0 {
		n.Kind = KindDecision
		return
	}
	kinds := kindsWithKey()
	last := len(kinds) - 1
	const advice = "give it one of %s or %s, nodes to make it a group, or transitions to make it a decision"
	hint := fmt.Sprintf(advice, joinKinds(kinds[:last]), kinds[last])
	c.report(n.key, hint, "node %q has no action", n.ID)
}

func (c *checker) checkRetry(n *Node) {
	retry := n.Retry
	if retry == nil || !retry.Source.CanBeMap() {
		return
	}
	if !retry.Has("max") {
		c.report(n.Source.Key("retry"), "write retry: {max: 2} for two extra attempts", "retry needs max")
	}
	c.checkRange(retry.Source, "max", retry.Max, 0, MaxRepeats)
	if at := retry.Source.Get("backoff"); at != nil && at.Kind == yamldoc.Scalar && retry.Backoff < 1 {
		c.report(at, "it multiplies the delay; 2 doubles it each time", "backoff cannot be less than 1")
	} else if at != nil && !retry.Has("delay") {
		retry.Delay = Duration(defaultBackoffDelay)
	}
}

func (c *checker) checkApproval(n *Node) {
	if n.Optional {
		c.report(n.Source.Key("optional"), "handle a timeout or a rejection with a transition", "an approval cannot be optional")
	}
	if at := n.Approval.Source; at.Kind <= yamldoc.Scalar && strings.TrimSpace(at.Text) == "" {
		c.report(n.Source.Key("approval"), "write what people are to decide", "the approval has no question")
	}
	if n.Has("approvers") && len(n.Approvers) == 0 {
		c.report(n.Source.Key("approvers"), "name people or groups, or remove the key to let anyone decide", "approvers is empty")
	}
	c.loader.Project.Notify.checkChatChannel(c.File, n.Source.Get("channel"))
	c.checkRange(n.Source, "quorum", n.Quorum, 1, MaxRepeats)
	if people := c.loader.Project.knownPeople(n.Approvers); len(people) > 0 && n.Quorum > len(people) {
		const hint = "lower it, or list more people here or in the project file's groups"
		c.report(n.Source.Get("quorum"), hint, "a quorum of %d can never be met by %s", n.Quorum, strings.Join(people, ", "))
	}
}

func (c *checker) checkCall(n *Node) {
	at := n.Source.Get("workflow")
	if at.Kind != yamldoc.Scalar {
		return
	}
	if n.Called = c.loader.call(c.File, at); n.Called == nil {
		return
	}
	c.checkCallDepth(n, at)
	if kind := n.Called.Workspace; n.Workspace == OwnWorkspace && (kind == InPlace || kind == NoWorkspace) {
		c.report(n.Source.Key("workspace"), "remove one of the two", "workflow %q has workspace: %s", n.Workflow, kind)
	}
	c.checkWith(n, at, n.Called, fmt.Sprintf("workflow %q", n.Workflow))
	for _, entry := range n.Source.Get("outputs").Entries() {
		if n.Called.Outputs[entry.Key.Text] == nil {
			c.report(entry.Key, "add it to that workflow's outputs", "workflow %q returns no output %q", n.Workflow, entry.Key.Text)
		}
	}
	if n.Lock != "" {
		c.checkLockOrder(n)
	}
}

func (c *checker) checkCallDepth(n *Node, at *yamldoc.Node) {
	c.callDepth = max(c.callDepth, n.Called.callDepth+1)
	if n.Called.callDepth == MaxCallDepth {
		c.report(at, "flatten some of the calls", "workflows call each other more than %d deep", MaxCallDepth)
	}
}

// checkWith holds the names under a node's with against the inputs of what it runs.
func (c *checker) checkWith(n *Node, at *yamldoc.Node, taker *Workflow, name string) {
	for _, entry := range n.Source.Get("with").Entries() {
		if taker.Inputs[entry.Key.Text] == nil {
			hint := inputHint(entry.Key.Text, slices.Sorted(maps.Keys(taker.Inputs)))
			c.report(entry.Key, hint, "%s has no input %q", name, entry.Key.Text)
		}
	}
	for _, input := range taker.requiredInputs() {
		if n.With[input] == nil {
			c.report(at, fmt.Sprintf("add with: {%s: VALUE}", input), "%s needs the input %q", name, input)
		}
	}
}
