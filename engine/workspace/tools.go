package workspace

import "path/filepath"

// ToolLayer returns the folder that takes what sandboxed steps write to the user's tool caches. It may not exist yet.
// It lasts for as long as the same code may use it, and no step may reach it by its own path.
func (w *Workspace) ToolLayer() string { return filepath.Join(w.home.Run(w.Owner), "tools") }
