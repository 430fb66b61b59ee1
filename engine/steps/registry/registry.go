// Package registry is the one table of executors, wrappers and runtimes. To add one of them, write it and name it here.
package registry

import (
	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/agent"
	"sluice/engine/steps/artifacts"
	"sluice/engine/steps/attest"
	"sluice/engine/steps/command"
	"sluice/engine/steps/delivery"
	"sluice/engine/steps/equip"
	"sluice/engine/steps/fetch"
	"sluice/engine/steps/reuse"
	"sluice/engine/steps/runtimes"
	"sluice/engine/steps/services"
	"sluice/templates"
)

// Default is the table that the driver uses. Wrappers are listed from the outermost to the innermost.
var Default = &steps.Registry{
	Executors: map[templates.Kind]steps.Executor{
		templates.KindRun: steps.Wrap(command.Executor{},
			services.Refill,
			equip.Resolve,
			fetch.Secrets,
			artifacts.TrackLeftovers,
			artifacts.Provide,
			attest.SignDeploy,
			artifacts.GuardBinding,
			artifacts.StartClean,
			reuse.OnSources,
			services.Provide,
		),
		templates.KindCheck: steps.Wrap(command.Executor{},
			services.Refill,
			equip.Resolve,
			fetch.Secrets,
			artifacts.NoteOldLeftovers,
			artifacts.Provide,
			attest.SignDeploy,
			artifacts.GuardBinding,
			reuse.OnSources,
			services.Provide,
		),
		templates.KindAgent: steps.Wrap(agent.Executor{},
			services.Refill,
			agent.UseFallback,
			equip.Resolve,
			fetch.Secrets,
			artifacts.KeepThroughMerge,
			artifacts.Provide,
			attest.SignDeploy,
			artifacts.GuardBinding,
			agent.KeepOnlyDiff,
			services.Provide,
		),
		templates.KindMerge:       delivery.Merge{},
		templates.KindPullRequest: delivery.PullRequest{},
	},
	Runtimes: []steps.Runtime{
		runtimes.Container{},
		runtimes.Host{},
		runtimes.Sandbox{},
	},
}

// MayLaunchBeforeCommit reports whether an attempt has no effect before its process starts.
// The driver lets such an attempt get ready while its start is being committed. A new wrapper or runtime that has an effect
// before the process starts must be ruled out here.
func MayLaunchBeforeCommit(launch flow.Launch) bool {
	n := launch.Node
	hasInputFiles := n.Consumes != nil || launch.Action.Consumes != nil || launch.Action.Sources != nil
	touchesFiles := hasInputFiles || launch.Binding != nil || launch.BuildName != "" || launch.TracksLeftovers
	mayStartOthers := n.Secrets != nil || !launch.Action.Equipment.IsZero()
	return n.Kind == templates.KindRun && !touchesFiles && launch.Evidence == nil && !launch.Sandboxed && !mayStartOthers
}
