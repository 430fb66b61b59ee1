package steps

import (
	"fmt"
	"strings"

	"sluice/engine/proc"
	"sluice/templates"
)

// withholdHostAccess confines a session of a project that has no host access, or says why the step cannot run in such a project.
// Every process of a run starts in a session, so this holds for setup, plans and a merge's checks too, and whatever was approved.
func (x *Execution) withholdHostAccess(config *SessionConfig) error {
	const refusal = "the project has no host access, and %s; an admin of the server can grant it with sluice projects host-access"
	if x.Origin.Workspace.Kind == templates.InPlace {
		return fmt.Errorf(refusal, "the workflow has workspace: inplace")
	}
	if config.Node != nil {
		if why := config.Node.WhyNeedsHostAccess(); why != "" {
			return fmt.Errorf(refusal, why)
		}
	}
	if problem := x.Registry.CheckIsolation(config.Node); problem != nil {
		return fmt.Errorf(refusal, "this machine has no sandbox ("+problem.Error()+")")
	}
	if !config.MustIsolate {
		config.MustIsolate = true
		config.HasOpenNetwork = true
	}
	// A sandbox opens the files that an agent's command names. Here the command gets only what every step gets.
	config.ProgramFiles = nil
	if strings.Contains(config.Program, "/") {
		config.Program = ""
	}
	// This leaves out what inherit_env names.
	x.Inherited = proc.Inherit(x.Environ, nil)
	return nil
}
