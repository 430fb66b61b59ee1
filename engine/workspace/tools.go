package workspace

const toolsDir = "tools"

// ToolLayer returns the folder that takes what sandboxed steps write to the user's tool caches. It may not exist yet.
// It lasts for as long as the same code may use it, and no step may reach it by its own path.
func (w *Workspace) ToolLayer() string {
	if w.slot != nil {
		return w.slot.Data(toolsDir)
	}
	return w.home.ToolLayer(w.Owner)
}

// HostVariables returns what a step outside the sandbox needs in its environment.
func (w *Workspace) HostVariables() []string {
	if w.slot == nil {
		return nil
	}
	return w.clone().HostVariables()
}
