package templates

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// Capability is an action that a project offers to nodes and plans.
// All that makes it safe or dangerous is said here, and not where it is used.
//
//nolint:lll // A struct tag cannot be wrapped.
type Capability struct {
	yamldoc.Origin
	Description string             `json:"description,omitempty" jsonschema:"What it does. An agent that plans reads this."`
	Run         *Command           `json:"run" jsonschema:"A bash script, which gets each input as INPUT_NAME, or a list of arguments."`
	Shell       Words              `json:"shell,omitempty" jsonschema:"The program that runs the script. Default: bash -eo pipefail."`
	Inputs      map[string]*Input  `json:"inputs,omitempty" jsonschema:"Its arguments, with their types."`
	Outputs     map[string]*Output `json:"outputs,omitempty" jsonschema:"The values that it writes to $SLUICE_OUTPUT, with their types."`
	Requires    Names              `json:"requires,omitempty" jsonschema:"Capabilities that must have succeeded before it, with the same values for inputs of the same names."`
	Observes    bool               `json:"observes,omitempty" jsonschema:"It only looks, and changes nothing."`
	Fault       *Condition         `json:"fault,omitempty" jsonschema:"When the outputs of one that observes show that something is wrong."`
	Risk        Risk               `json:"risk,omitempty" jsonschema:"Default: low if it observes, else medium. A high-risk step always asks."`
	Timeout     *Duration          `json:"timeout,omitempty" jsonschema:"The limit for one attempt. Default: 1h."`
	Idempotent  *bool              `json:"idempotent,omitempty" jsonschema:"Whether it may run again after a crash without asking. Default: true if it observes."`
	Secrets     Names              `json:"secrets,omitempty" jsonschema:"Secrets that it gets, each as a variable."`
	Sandbox     *Sandbox           `json:"sandbox,omitempty" jsonschema:"Widens or narrows what it may reach. In a plan it has a sandbox by default."`
	Tags        Names              `json:"tags,omitempty" jsonschema:"Labels that policy rules can match."`

	Name string `json:"-"`
	// signature holds the inputs, which are read and checked as a workflow's are.
	signature *Workflow
}

// Bind checks arguments against the inputs, and fills in the defaults.
func (c *Capability) Bind(given map[string]any) (expr.Values, error) {
	return c.signature.BindInputs(given)
}

// Prompts describes the inputs, in the file's order.
func (c *Capability) Prompts() []Prompt { return c.signature.Prompts() }

// CapabilityNames lists the project's capabilities.
func (p *Project) CapabilityNames() []string { return slices.Sorted(maps.Keys(p.Capabilities)) }

func (p *Project) checkCapabilities(f *yamldoc.File) {
	for _, entry := range p.Source.Get("capabilities").Entries() {
		capability := p.Capabilities[entry.Key.Text]
		capability.Name = entry.Key.Text
		capability.signature = &Workflow{
			Origin: capability.Origin,
			Name:   "capability " + capability.Name,
			File:   f,
			Inputs: capability.Inputs,
		}
		c := &checker{Workflow: capability.signature, loader: &Loader{Project: p}}
		c.checkName(entry.Key, "a capability", validName())
		if entry.Value.CanBeMap() {
			c.checkCapability(entry.Key, capability)
		}
		if capability.Risk == "" && capability.Observes {
			capability.Risk = RiskLow
		}
		capability.Risk = cmp.Or(capability.Risk, RiskMedium)
		capability.Idempotent = cmp.Or(capability.Idempotent, &capability.Observes)
	}
}

func (c *checker) checkCapability(key *yamldoc.Node, capability *Capability) {
	at := capability.Source
	project := c.loader.Project
	if capability.Run == nil {
		c.report(key, "give it run: with a script or a list of arguments", "capability %q does nothing", capability.Name)
	}
	c.checkInputs()
	step := &Node{
		Origin:  capability.Origin,
		Run:     capability.Run,
		Shell:   capability.Shell,
		Timeout: capability.Timeout,
		Outputs: capability.Outputs,
		Kind:    KindRun,
	}
	c.checkStep(step)
	scope := expr.Object("name", map[string]*expr.Type{"inputs": c.inputsType()})
	exprSite{checker: c, scope: scope}.command(capability.Run)
	exprSite{checker: c, scope: scope.With(map[string]*expr.Type{"outputs": step.OutputsType()})}.condition(capability.Fault)
	if capability.Fault != nil && !capability.Observes {
		c.report(at.Key("fault"), "add observes: true, or remove it", "fault does nothing on a capability that does not observe")
	}
	for _, required := range at.Get("requires").Each() {
		if project.Capabilities[required.Text] == nil {
			c.report(required, suggest.Hint(required.Text, project.CapabilityNames()), "there is no capability %q", required.Text)
		} else if project.requires(required.Text, capability.Name, map[string]bool{}) {
			const hint = "remove it from one of them"
			c.report(required, hint, "%q and %q require each other, so neither could ever run", capability.Name, required.Text)
		}
	}
}

// requires reports whether a capability is another, or requires it however indirectly.
func (p *Project) requires(name, other string, seen map[string]bool) bool {
	if name == other || seen[name] || p.Capabilities[name] == nil {
		return name == other
	}
	seen[name] = true
	return slices.ContainsFunc(p.Capabilities[name].Requires, func(next string) bool { return p.requires(next, other, seen) })
}

// adopt makes a node the command of a capability. A node can add to its risk and tags, and choose a timeout.
func (n *Node) adopt(c *Capability) {
	n.Kind = KindRun
	n.Offered = c
	n.Run = cmp.Or(c.Run, &Command{})
	n.Shell = c.Shell
	n.Outputs = c.Outputs
	n.Secrets = c.Secrets
	n.Sandbox = c.Sandbox
	n.Idempotent = c.Idempotent
	n.Timeout = cmp.Or(n.Timeout, c.Timeout)
	n.Tags = slices.Concat(c.Tags, n.Tags)
	if risks := n.Risk.Choices(); slices.Index(risks, string(n.Risk)) < slices.Index(risks, string(c.Risk)) {
		n.Risk = c.Risk
	}
}

// checkCapabilityNode lets a name pass that the project lacks: a run is refused for it, but a workflow can be checked in any project.
func (c *checker) checkCapabilityNode(n *Node) {
	at := n.Source.Get("capability")
	capability := c.loader.Project.Capabilities[n.Capability]
	own := n.Risk
	if !IsValidName(n.Capability) && at.Kind == yamldoc.Scalar {
		c.report(at, "write the name of one of the project's capabilities", "%q is not a valid name for a capability", n.Capability)
	}
	if capability == nil {
		n.Kind = KindRun
		n.Run = &Command{}
		return
	}
	n.adopt(capability)
	if own != "" && own != n.Risk {
		c.report(n.Source.Get("risk"), "remove it", "the risk of %s is %s, and a node can only raise it", n.Capability, n.Risk)
	}
	c.checkWith(n, at, capability.signature, fmt.Sprintf("capability %q", n.Capability))
}

// checkPrerequisites finds those that cannot have been met. Whether they were, and for the same arguments, is known only in a run.
func (c *checker) checkPrerequisites() {
	byCapability := map[string][]*Node{}
	for _, n := range c.Order {
		if n.Offered != nil {
			byCapability[n.Capability] = append(byCapability[n.Capability], n)
		}
	}
	for _, n := range c.Order {
		for i := 0; n.Offered != nil && !c.inCycle[n] && i < len(n.Offered.Requires); i++ {
			required := n.Offered.Requires[i]
			if !slices.ContainsFunc(byCapability[required], func(other *Node) bool { return c.Precedes(other, n) && mayAgree(n, other) }) {
				const advice = "add a step with capability: %s before it, with the same arguments where their names are the same"
				hint := fmt.Sprintf(advice, required)
				c.report(n.Source.Get("capability"), hint,
					"%s requires %s, which does not come before %q", n.Capability, required, n.ID)
			}
		}
	}
}

// mayAgree is false if two nodes give an input of one name different values, as they are written.
func mayAgree(a, b *Node) bool {
	for name, value := range a.With {
		other := b.With[name]
		areLiteral := other != nil && value.IsLiteral() && other.IsLiteral()
		if areLiteral && expr.Text(value.Source.Value()) != expr.Text(other.Source.Value()) {
			return false
		}
	}
	return true
}
