package workspace

import (
	"slices"

	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
)

const toolsDir = "tools"

// ToolLayer returns the folder that takes what sandboxed steps write to the user's tool caches. It may not exist yet.
// It lasts for as long as the same code may use it, and no step may reach it by its own path.
func (w *Workspace) ToolLayer() string {
	if w.whole != nil {
		return w.whole.ToolLayer()
	}
	if w.slot == nil {
		return w.home.ToolLayer(w.Owner)
	}
	w.seedingTools.Lock()
	defer w.seedingTools.Unlock()
	if !files.Exists(w.slot.Data(toolsDir)) {
		w.seedToolLayer()
	}
	return w.slot.Data(toolsDir)
}

// seedToolLayer starts the slot's layer from that of another slot with the same scope, or else of the tracked branch.
// A fork gets nothing of the tracked branch's, whose steps may have fetched with a secret.
func (w *Workspace) seedToolLayer() {
	scopes := []pool.Scope{w.slot.Scope}
	if !w.slot.Holder.IsFork {
		scopes = append(scopes, pool.Tracked)
	}
	slots := w.pool().InUse()
	for _, scope := range scopes {
		for _, other := range slices.Backward(slots) {
			if other.Scope != scope || !other.TryLock() {
				continue
			}
			isSeeded := other.Scope == scope && sandbox.ShareLayer(other.Data(toolsDir), w.slot.Data(toolsDir))
			other.Unlock()
			if isSeeded {
				return
			}
		}
	}
}

// HostVariables returns what a step outside the sandbox needs in its environment.
func (w *Workspace) HostVariables() []string {
	if w.slot == nil {
		return nil
	}
	return w.clone().HostVariables()
}
