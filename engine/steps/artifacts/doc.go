// Package artifacts keeps the files that a step makes, and gives later steps exactly those bytes.
//
// An executor calls [Collect] to read its reports and keep its artifacts. The rest are wrappers around an executor:
//
//   - [Provide] puts earlier artifacts in the workspace, and refuses to ship a file that no step kept.
//   - [GuardBinding] fails a step that changes an artifact on its way to being shipped.
//   - [StartClean] removes what a build made in its last visit.
//   - [TrackLeftovers] and [KeepThroughMerge] tell a later merge what a step left outside the tree.
package artifacts

import (
	"sluice/engine/steps"
)

// attempt adds this package's methods to an attempt.
type attempt struct{ *steps.Attempt }
