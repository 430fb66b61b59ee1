package templates

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/templates/yamldoc"
)

// Limits and defaults of services.
const (
	MaxServices           = 20
	DefaultServiceTimeout = 2 * time.Minute
)

// ServiceSpec describes a service: a process or a container that runs for as long as its workflow or its node does.
//
//nolint:lll // A struct tag cannot be wrapped.
type ServiceSpec struct {
	yamldoc.Origin
	Run     *Command         `json:"run,omitempty" jsonschema:"A script, or a list of arguments, that listens on $PORT. With image, it replaces the image's own command."`
	Image   *Text            `json:"image,omitempty" jsonschema:"The container image to start."`
	Port    *Text            `json:"port,omitempty" jsonschema:"The port on which the image listens."`
	Env     map[string]*Text `json:"env,omitempty" jsonschema:"Environment variables for the service."`
	Ready   *Command         `json:"ready,omitempty" jsonschema:"A command that runs beside the service, and succeeds once steps may use it. Default: its port answers."`
	Timeout *Duration        `json:"timeout,omitempty" jsonschema:"How long it may take to become ready. Default: 2m."`
}

// Services holds the services of a workflow or a node, by name.
type Services map[string]*ServiceSpec

// InOrder returns the names as the file lists them, which is the order in which the services start.
func (s Services) InOrder(owner *yamldoc.Node) (names []string) {
	for _, entry := range owner.Get("services").Entries() {
		if s[entry.Key.Text] != nil {
			names = append(names, entry.Key.Text)
		}
	}
	return names
}

// ServiceVariable returns the start of the names of the variables that say where a service is, such as SERVICE_DB.
func ServiceVariable(name string) string {
	return "SERVICE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Texts lists the values of a service that may hold expressions.
func (s *ServiceSpec) Texts() []*Text {
	texts := slices.Collect(maps.Values(s.Env))
	texts = append(texts, s.Image, s.Port)
	for _, command := range []*Command{s.Run, s.Ready} {
		if command != nil {
			texts = append(texts, command.Args...)
		}
	}
	return slices.DeleteFunc(texts, func(text *Text) bool { return text == nil })
}

// checkServices checks the services of a workflow or a node.
func (c *checker) checkServices(owner *yamldoc.Node, services Services) {
	entries := owner.Get("services").Entries()
	if len(entries) > MaxServices {
		c.report(owner.Key("services"), "start fewer", "there are more than %d services", MaxServices)
	}
	names := map[string]string{}
	for _, entry := range entries {
		name := entry.Key.Text
		c.checkName(entry.Key, "a service", validInput())
		variable := ServiceVariable(name)
		if other, isTaken := names[variable]; isTaken {
			c.report(entry.Key, "rename one", "services %q and %q would both set %s_PORT", other, name, variable)
		}
		names[variable] = name
		if entry.Value.CanBeMap() {
			c.checkService(entry.Key, services[name])
		}
	}
}

func (c *checker) checkService(key *yamldoc.Node, s *ServiceSpec) {
	switch {
	case s.Run == nil && s.Image == nil:
		c.report(key, "give it run: with a command, or image: and port:", "service %q starts nothing", key.Text)
	case s.Run == nil && s.Port == nil:
		c.report(key, "add the port on which its image listens, as port: 5432", "service %q has no port", key.Text)
	case s.Image == nil && s.Port != nil:
		c.report(s.Source.Key("port"), `remove it, and have the command listen on "$PORT"`, "a service without an image gets a free port")
	case isFixedText(s.Source.Get("port")):
		if _, err := ParsePort(s.Port.Source.Text); err != nil {
			c.File.ReportError(s.Port.Source, err)
		}
	}
	c.checkImage(s.Source.Get("image"))
	c.checkVariables(s.Source.Get("env"), s.Run != nil && s.Run.Script != "")
	if s.Run != nil && s.Env["PORT"] != nil {
		c.report(s.Source.Get("env").Key("PORT"), "remove it", "PORT is set by Sluice")
	}
	if s.Timeout != nil && *s.Timeout == 0 {
		c.report(s.Source.Get("timeout"), "choose how long it may take to become ready, such as 5m", "timeout cannot be zero")
	}
}

// ParsePort reads the number of a TCP port.
func ParsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%.80q is not a port; write a number from 1 to 65535", text)
	}
	return int(port), nil
}

// StepsInScope lists the nodes that share the workflow's services: its own, and those of its groups and plans.
func (w *Workflow) StepsInScope() (steps []*Node) {
	for _, n := range w.Order {
		if n.Kind.StartsProcess() {
			steps = append(steps, n)
		}
		if n.PassesEquipmentOn() && n.Called != nil {
			steps = append(steps, n.Called.StepsInScope()...)
		}
	}
	return steps
}

// NarrowsRead reports whether the node's sandbox hides a part of the workspace.
func (n *Node) NarrowsRead() bool {
	return n.Sandbox != nil && slices.ContainsFunc(n.Sandbox.Read, isInside)
}

// NarrowsWrite reports whether the node, in a sandbox, may not write all of the workspace.
func (n *Node) NarrowsWrite() bool {
	if n.IsAgent() && !n.Role.Writes() {
		return true
	}
	if n.Sandbox == nil || n.Sandbox.Write == nil {
		return false
	}
	return len(n.Sandbox.Write) == 0 || slices.ContainsFunc(n.Sandbox.Write, isInside)
}

func isInside(path string) bool { return !IsOutside(path) }
