package flow

import (
	"fmt"
)

// ServiceLimits is the strictest sandbox among the steps that share a service. A step can have a service act for it,
// so the service has that sandbox from its start, whichever step starts it.
type ServiceLimits struct {
	IsSandboxed  bool `json:"sandboxed,omitempty"`
	HasAllowList bool `json:"allow_list,omitempty"`
	HasNoNetwork bool `json:"no_network,omitempty"`
	IsReadOnly   bool `json:"read_only,omitempty"`
}

// placeOwnServices sets the folder and the limits of those of some services that are the workflow's own.
func (v exprView) placeOwnServices(services []Service) (err error) {
	for i, service := range services {
		if service.Scope != WorkflowScope {
			continue
		}
		services[i].Dir = v.inherited().Dir
		services[i].HasNoFiles = service.Image == "" && v.inherited().Sources == nil && v.Workflow.HasOnlySources()
		services[i].Limits, err = v.limitsOfShared(service)
		if err != nil {
			return fmt.Errorf("service %s: %w", service.Name, err)
		}
	}
	return nil
}

// limitsOfShared returns the limits of a service of the run's workflow.
func (v exprView) limitsOfShared(service Service) (limits ServiceLimits, err error) {
	origin := &v.State.Origin
	// An agent that starts anywhere in the run makes every later step a sandboxed one.
	isExposed := origin.Untrusted || origin.AfterAgent || v.rootRun().Workflow.HasAgent
	for _, n := range v.Workflow.StepsInScope() {
		rules := n.Sandbox
		if !n.NeedsSandbox(isExposed) || rules != nil && rules.Off {
			continue
		}
		limits.IsSandboxed = true
		limits.HasAllowList = limits.HasAllowList || !n.Network().IsOpen
		limits.HasNoNetwork = limits.HasNoNetwork || n.Network().IsClosed
		limits.IsReadOnly = limits.IsReadOnly || n.NarrowsWrite()
		// A container has no files of the workspace.
		if n.NarrowsRead() && service.Image == "" {
			return limits, fmt.Errorf("it could read files for %s that the sandbox hides from that step; give each node its own service", n.ID)
		}
	}
	return limits, nil
}
