package services

import (
	"sluice/engine/flow"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/templates"
)

// sessionConfig says where a service runs. A step can have a service act for it, so a service is no less confined than its steps.
func sessionConfig(a *steps.Attempt, service steps.ResolvedService, isServed bool) steps.SessionConfig {
	node := &templates.Node{ID: service.Name, Kind: templates.KindRun}
	config := steps.SessionConfig{Node: node, IsService: true, UsesLauncher: true, Tools: service.Toolset, Image: service.Pulled}
	if service.Scope == flow.NodeScope {
		node.Sandbox = a.Node.Sandbox
		config.MustIsolate = a.Sandboxed
		config.HasOpenNetwork = a.HasOpenNetwork
		config.ReadOnly = a.Node.IsAgent() && !a.Node.Role.Writes()
	} else if limits := service.Limits; limits.IsSandboxed {
		node.Sandbox = &templates.Sandbox{Network: &templates.Network{IsOpen: !limits.HasAllowList, IsClosed: limits.HasNoNetwork}}
		// On a machine with no sandbox, a person has allowed each of the steps to run without one.
		config.MustIsolate = service.Pulled != nil || a.Workspace.CheckSandbox() == nil
		config.ReadOnly = limits.IsReadOnly
	}
	// Only a network of its own keeps the steps of other projects from a service.
	isTurnedOff := node.Sandbox != nil && node.Sandbox.Off
	canHide := isServed && !isTurnedOff && sandbox.CheckNamespaces() == nil && a.Workspace.CheckSandbox() == nil
	if canHide && !config.MustIsolate {
		config.MustIsolate = true
		config.HasOpenNetwork = true
	}
	return config
}
